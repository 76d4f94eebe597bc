// Package relax writes convex relaxations of a control problem with package
// modeling, and turns any backend's multipliers into a bound that is proved here.
//
// Every relaxation rests on a tube, and so bounds the contenders in it.
package relax

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/reins/reins/backends"
	"github.com/reins/reins/backends/conic"
	"github.com/reins/reins/internal/dense"
	"github.com/reins/reins/modeling"
	"github.com/reins/reins/ren/internal/ball"
	"github.com/reins/reins/ren/internal/enclosure"
	"github.com/reins/reins/ren/mpc/internal/ocp"
	"github.com/reins/reins/ren/mpc/internal/reach"
)

// Scope is what a relaxation bounds: the contenders in a tube, under a ceiling. If
// the deadline passes while it is being written, it covers only the leading stages.
type Scope struct {
	Problem  *ocp.Problem
	Tube     *reach.Tube
	Ceiling  float64
	Deadline ocp.Deadline
}

// Relaxation is a convex problem in which every contender is a feasible point of
// no greater cost.
type Relaxation struct {
	Scope
	budget float64 // the most that a contender spends on one penalty

	model     *modeling.Model
	objective []modeling.Function
	inputs    []modeling.Vec // of the leading stages
	sizes     sizes
	blocks    []*block              // of a moment relaxation
	neurons   []*neurons            // of those blocks that have loose ones
	owners    map[string][]*float64 // the price that each row of a named constraint counts towards
	doubts    map[string][]float64  // how far a contender can be from each row of a named equation

	began    time.Time // if it has not been compiled yet
	building time.Duration
	compiled *modeling.Compiled // nil until it is needed
	solution *modeling.Solution
}

func newRelaxation(name string, s Scope) *Relaxation {
	r := &Relaxation{
		Scope: s, budget: s.Tube.Budget(s.Ceiling),
		model: modeling.New(), owners: map[string][]*float64{}, doubts: map[string][]float64{}, began: time.Now(),
	}
	r.model.Name, r.sizes.team = name, s.Tube.Team
	return r
}

// relativeSlop returns the greatest slop of a form's row, as a share of its terms.
func relativeSlop(tube *reach.Tube) (share float64) {
	for k := range tube.Steps {
		form := &tube.Sections[k].Form
		for _, rows := range []dense.Matrix{form.V, form.Out} {
			for i := range rows.Rows {
				if row := enclosure.Affine(rows.Row(i)); form.Magnitude(row) > 0 {
					share = max(share, row.Slop()/form.Magnitude(row))
				}
			}
		}
	}
	return share
}

// equate requires rows to be zero, which a contender's are only to within their doubts.
func (r *Relaxation) equate(name string, rows modeling.Vec, doubts []float64) {
	r.model.Require(name, rows.Zero())
	r.doubts[name] = append(r.doubts[name], doubts...)
}

// doubtLoss returns what the doubts of the equations take from a bound, at the last multipliers.
func (r *Relaxation) doubtLoss() (loss float64) {
	for _, name := range slices.Sorted(maps.Keys(r.doubts)) {
		for i, multiplier := range r.solution.Dual(name) {
			loss += math.Abs(multiplier) * r.doubts[name][i]
		}
	}
	if math.IsNaN(loss) { // there are no multipliers
		return math.Inf(1)
	}
	return ball.Up(loss)
}

// vector declares free variables that a contender keeps in the box.
func (r *Relaxation) vector(name string, box ball.Box) modeling.Vec {
	r.sizes.free = append(r.sizes.free, magnitudes(box)...)
	return r.model.Vector(name, len(box.Lo))
}

// lift declares a lifted vector that a contender keeps in the box.
func (r *Relaxation) lift(box ball.Box) modeling.Lifted {
	r.sizes.lifted = append(r.sizes.lifted, append([]float64{1}, magnitudes(box)...))
	return r.model.Lift("stage", len(box.Lo))
}

func magnitudes(box ball.Box) []float64 {
	sizes := make([]float64, len(box.Lo))
	for i := range sizes {
		sizes[i] = box.Magnitude(i)
	}
	return sizes
}

// affine returns the rows [c A] applied to (1, w).
func affine(rows dense.Matrix, w modeling.Vec) modeling.Vec {
	if rows.Rows == 0 {
		return modeling.Vec{}
	}
	constants := make([]float64, rows.Rows)
	for i := range constants {
		constants[i] = rows.At(i, 0)
	}
	return w.Slice(0, rows.Cols-1).Map(rows.Slice(0, rows.Rows, 1, rows.Cols).Dense()).Add(modeling.ConstVec(constants))
}

// Steps returns the number of leading stages that the relaxation covers.
func (r *Relaxation) Steps() int { return len(r.inputs) }

// Compile returns the relaxation as a conic problem.
func (r *Relaxation) Compile() (_ *modeling.Compiled, err error) {
	if r.compiled == nil {
		began := cmp.Or(r.began, time.Now())
		r.model.Minimize(r.objective...)
		r.compiled, err = r.model.Compile()
		r.building, r.began = time.Since(began), time.Time{}
	}
	return r.compiled, err
}

// Answer is what a solve established.
type Answer struct {
	// Bound is proved for the contenders, whatever the backend did. It is +Inf if
	// there are none, and -Inf if nothing could be proved.
	Bound float64
	// Inputs are those of the leading stages at the backend's point, if it has one.
	Inputs [][]float64
	Result *backends.Result
	// Building is the time that went into writing and compiling the problem.
	Building time.Duration
	// Rows is the size of the problem.
	Rows int
}

// costExponent is that of the ceiling as a solver sees it, whatever the user's units.
const costExponent = 4

// scaleCost returns p with its objective multiplied by a power of two.
func scaleCost(p *conic.Problem, factor float64) *conic.Problem {
	scaled := *p
	scaled.Constant *= factor
	scaled.Q, scaled.P.Value, scaled.PSD = slices.Clone(p.Q), slices.Clone(p.P.Value), slices.Clone(p.PSD)
	dense.Scale(factor, scaled.Q)
	dense.Scale(factor, scaled.P.Value)
	for k := range scaled.PSD {
		terms := slices.Clone(p.PSD[k].Const)
		for i := range terms {
			terms[i].Coef *= factor
		}
		scaled.PSD[k].Const = terms
	}
	return &scaled
}

// Solve solves the relaxation on session.
func (r *Relaxation) Solve(ctx context.Context, session backends.Session, o backends.Options) (Answer, error) {
	compiled, err := r.Compile()
	if err != nil {
		return Answer{}, err
	}
	unit, size := 1.0, r.Problem.Size(r.Ceiling)
	if session.Features().Solves && ocp.Finite(size) && size > 0 {
		unit = math.Ldexp(1, math.Ilogb(size)-costExponent)
	}
	scaled := *compiled
	scaled.Problem = scaleCost(compiled.Problem, 1/unit)
	r.solution, err = scaled.Solve(ctx, session, o)
	if err != nil {
		return Answer{}, err
	}
	result := r.solution.Result
	loss := r.doubtLoss()
	bound := ball.Of(unit * r.sizes.bound(scaled.Problem, 1, result.X, result.Y)).Add(-unit * loss).Add(r.Tube.FloorFrom(r.Steps()))
	answer := Answer{Result: result, Building: r.building, Rows: len(compiled.Problem.B), Bound: bound.Lower()}
	result.Objective *= unit
	if result.Status != conic.Optimal && r.sizes.bound(compiled.Problem, 0, nil, result.Y) > loss {
		answer.Bound = math.Inf(1)
	}
	for _, u := range r.inputs {
		row := r.solution.Vec(u)
		if !ocp.Finite(ball.Spread(row)) {
			break
		}
		r.Problem.Stages[len(answer.Inputs)].Inputs.Clamp(row)
		answer.Inputs = append(answer.Inputs, row)
	}
	return answer, nil
}
