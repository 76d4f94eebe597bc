package relax

import (
	"math"
	"slices"

	"github.com/reins/reins/internal/dense"
	"github.com/reins/reins/modeling"
	"github.com/reins/reins/ren"
	"github.com/reins/reins/ren/internal/ball"
	"github.com/reins/reins/ren/mpc/internal/ocp"
	"github.com/reins/reins/ren/mpc/internal/reach"
	"github.com/reins/reins/ren/qc"
)

// Strips returns the relaxation that keeps each neuron in its strip. It is a QP, or
// an LP if the cost is a norm, and is exact for a linear model.
func Strips(scope Scope) *Relaxation {
	r := newRelaxation("linear", scope)
	r.sizes.slop = relativeSlop(scope.Tube)
	r.chain(scope.Tube.Steps, func(section *reach.Section) (s, out modeling.Vec) {
		form := &section.Form
		s = r.vector("xu", section.S)
		e := r.vector("e", ball.Cube(len(form.Loose), 1))
		r.model.Require("strip", e.Between(-1, 1))
		return s, affine(form.Out.Slice(0, form.Out.Rows, 0, form.Out.Cols-1), modeling.Stack(s, e))
	})
	return r
}

// Linear returns the relaxation z ≥ 0, z ≥ v of a ReLU model, and [Strips] of any other.
func Linear(scope Scope) *Relaxation {
	first, second, kinked := qc.Complements(scope.Problem.Model.Activation)
	if !kinked {
		return Strips(scope)
	}
	r, p := newRelaxation("linear", scope), scope.Problem
	r.chain(len(p.Stages), func(section *reach.Section) (s, out modeling.Vec) {
		s = r.vector("xu", section.S)
		z := r.vector("z", activated(p.Model.Activation, section.V))
		v := apply(p.Drive, z, s)
		r.model.Require("relu", factor(first, v, z).Nonneg(), factor(second, v, z).Nonneg())
		r.limitNeurons(z, section.V)
		return s, apply(p.Out, z, s)
	})
	return r
}

// Semidefinite returns the relaxation whose second moments obey the given sectors or,
// if there are none, the complementarity of a ReLU. Each sample adds a cut for every
// neuron: its chord to the sample has a slope that σ can have.
func Semidefinite(scope Scope, sectors []qc.Sector, samples []*ocp.Trajectory) *Relaxation {
	r, p := newRelaxation("semidefinite", scope), scope.Problem
	act := p.Model.Activation
	r.chain(len(p.Stages), func(section *reach.Section) (s, out modeling.Vec) {
		values := activated(act, section.V)
		w := r.lift(ball.Box{Lo: slices.Concat(values.Lo, section.S.Lo), Hi: slices.Concat(values.Hi, section.S.Hi)})
		z, s := w.Slice(0, p.NZ), w.Slice(p.NZ, p.NZ+p.NS())
		v := apply(p.Drive, z, s)
		if first, second, kinked := qc.Complements(act); kinked && len(sectors) == 0 {
			a, b := factor(first, v, z), factor(second, v, z)
			r.model.Require("relu", a.Nonneg(), b.Nonneg(), w.Times(a, b).Zero())
			r.limitNeurons(z, section.V)
		}
		size := max(dense.MaxNorm(section.V.Lo), dense.MaxNorm(section.V.Hi))
		for _, sector := range sectors {
			line := func(l qc.Line) modeling.Vec { return v.Scale(l.Slope).Shift(l.Offset) }
			r.model.Require("sector", w.Times(z.Sub(line(sector.A)), line(sector.B).Sub(z)).AtLeast(sector.Least(act, size)))
		}
		below, above := qc.SlopeFactors(act.Slopes(math.Inf(-1), math.Inf(1)))
		for _, sample := range samples {
			known, value := sample.Points[len(r.inputs)].V, make([]float64, p.NZ)
			act.Apply(value, known)
			dv, dz := v.Sub(modeling.ConstVec(known)), z.Sub(modeling.ConstVec(value))
			r.model.Require("sample", w.Times(factor(below, dv, dz), factor(above, dv, dz)).Nonneg())
		}
		return s, apply(p.Out, z, s)
	})
	return r
}

// limitNeurons keeps z below ten times the most that a contender has.
// Without that, [Linear] steers by weights of 1e-9 and values of 1e7, and its optimum
// depends on the solver's tolerance.
func (r *Relaxation) limitNeurons(z modeling.Vec, v ball.Box) {
	if limit := 10 * (1 + max(slices.Max(v.Hi), 0)); limit < 1e9 {
		r.model.Require("range", z.Scale(1/limit).AtMost(1))
	}
}

// activated returns a box around σ(v).
func activated(act ren.Activation, v ball.Box) ball.Box {
	z := ball.Everything(len(v.Lo))
	for i := range v.Lo {
		z.Narrow(i, act.Value(v.Lo[i]), act.Value(v.Hi[i]))
	}
	return z
}

func apply(m ocp.Map, z, s modeling.Vec) modeling.Vec {
	return modeling.Sum(z.Map(m.Z.Dense()), s.Map(m.S.Dense()), modeling.ConstVec(m.C))
}

func factor(f qc.Factor, v, z modeling.Vec) modeling.Vec { return v.Scale(f.V).Add(z.Scale(f.W)) }

// chain joins the given number of stages by their means, which also carry the
// cost and the limits. It calls layer for the variables of each.
func (r *Relaxation) chain(steps int, layer func(*reach.Section) (s, out modeling.Vec)) {
	p := r.Problem
	x := modeling.ConstVec(p.X0)
	for k := range steps {
		if r.Deadline.Passed() {
			break
		}
		section, stage := &r.Tube.Sections[k], &p.Stages[k]
		s, out := layer(section)
		u := s.Slice(p.NX, p.NS())
		r.model.Require("dynamics", s.Slice(0, p.NX).Eq(x))
		r.model.Require("inputs", u.Within(stage.Inputs.Lo, stage.Inputs.Hi))
		for _, penalty := range stage.Penalties {
			r.penalise(section, penalty.Kind, stage.Rows[penalty.From:penalty.To], s, out)
		}
		r.inputs, x = append(r.inputs, u), out.Slice(0, p.NX)
	}
}

// penalise adds a penalty on the means, with a variable for each distance.
func (r *Relaxation) penalise(section *reach.Section, kind ocp.Kind, rows []ocp.Row, s, out modeling.Vec) {
	if kind == ocp.Linear {
		r.objective = append(r.objective, s.Dot(rows[0].S))
		return
	}
	for _, group := range groups(kind, rows) {
		var distance modeling.Scalar
		if kind != ocp.Hard {
			distance = r.vector("distance", ball.Cube(1, r.farthest(section, group))).At(0)
		}
		for _, row := range group {
			t := s.Dot(row.S)
			if row.Out != nil {
				t = t.Add(out.Dot(row.Out))
			}
			if row.Quadratic() {
				r.model.Require("cost", distance.Eq(t.Shift(-row.Lo)))
				continue
			}
			above, below := gaps(&row, t, distance)
			r.model.Require(rowName(kind), above.Nonneg(), below.Nonneg())
			if kind != ocp.Hard && row.Lo < row.Hi {
				r.model.Require("cost", distance.Nonneg())
			}
		}
		if kind == ocp.Square {
			r.objective = append(r.objective, distance.Square().Scale(0.5))
		} else {
			r.objective = append(r.objective, distance)
		}
	}
}

func rowName(kind ocp.Kind) string {
	if kind == ocp.Hard {
		return "limits"
	}
	return "cost"
}

// groups splits the rows of a penalty into those that share one distance.
func groups(kind ocp.Kind, rows []ocp.Row) [][]ocp.Row {
	if kind == ocp.Peak {
		return [][]ocp.Row{rows}
	}
	return slices.Collect(slices.Chunk(rows, 1))
}

// gaps returns two expressions that are nonnegative when the signal t is within
// the distance of the row's interval. For an infinite end it is the distance itself.
func gaps(row *ocp.Row, t, distance modeling.Scalar) (above, below modeling.Scalar) {
	above, below = distance, distance
	if ocp.Finite(row.Hi) {
		above = distance.Sub(t).Shift(row.Hi)
	}
	if ocp.Finite(row.Lo) {
		below = distance.Add(t).Shift(-row.Lo)
	}
	return above, below
}

// farthest bounds the distance of a contender's rows from their intervals.
func (r *Relaxation) farthest(section *reach.Section, rows []ocp.Row) float64 {
	distance := 0.0
	for _, row := range rows {
		lo, hi := section.S.Range(row.S)
		outLo, outHi := section.Out.Range(row.Out)
		if ocp.Finite(row.Hi) {
			distance = max(distance, hi+outHi-row.Hi)
		}
		if ocp.Finite(row.Lo) {
			distance = max(distance, row.Lo-lo-outLo)
		}
	}
	return min(distance, rows[0].Leeway(r.budget))
}
