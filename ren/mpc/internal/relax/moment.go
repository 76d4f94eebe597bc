package relax

import (
	"math"
	"slices"

	"github.com/reins/reins/internal/dense"
	"github.com/reins/reins/modeling"
	"github.com/reins/reins/ren/internal/ball"
	"github.com/reins/reins/ren/internal/enclosure"
	"github.com/reins/reins/ren/mpc/internal/ocp"
	"github.com/reins/reins/ren/mpc/internal/reach"
)

// Moment returns the moment relaxation of the tube's bounded stages. Unlike
// [Semidefinite], it puts the second moments of each stage in the cost and passes them
// to the next. Cuts that do not fit the activation are left out.
func Moment(scope Scope, cuts []Cut) *Relaxation {
	r, p := newRelaxation("moment", scope), scope.Problem
	f := pointFrame(p.X0)
	byStage := make([][]Cut, len(p.Stages))
	for _, cut := range cuts {
		byStage[cut.stage] = append(byStage[cut.stage], cut)
	}
	var last *block
	for k := range scope.Tube.Steps {
		if r.Deadline.Passed() {
			break
		}
		b := r.newBlock(k, f)
		r.blocks = append(r.blocks, b)
		if f.link.Rows > 0 {
			b.addDynamics(f, last)
		}
		b.addIntervals()
		b.addPenalties()
		b.addNeurons(byStage[k])
		r.inputs = append(r.inputs, affine(b.point.Slice(p.NX, p.NS(), 0, b.point.Cols), b.w.Vec))
		var ok bool
		f, ok = nextFrame(b.out.Slice(0, p.NX, 0, b.out.Cols), b.outDoubts, b.section.Out)
		if !ok {
			break
		}
		last = b
	}
	return r
}

// block is one stage. It lifts w = (ξ, ũ, e) and a distance for each penalty that
// is not quadratic, all in the unit box. Signals are rows of coefficients of (1, ξ, ũ, e).
type block struct {
	*Relaxation
	stage   *ocp.Stage
	section *reach.Section
	w       modeling.Lifted

	prices []float64 // of each loose neuron: the sum of the multipliers of its rows

	point, out             dense.Matrix
	pointDoubts, outDoubts []float64   // how far a real run can be from those, because of rounding
	distances              [][]ocp.Row // the rows of each
}

func (r *Relaxation) newBlock(k int, f frame) *block {
	p, section := r.Problem, &r.Tube.Sections[k]
	b := &block{Relaxation: r, stage: &p.Stages[k], section: section}
	form := &section.Form
	b.prices = make([]float64, len(form.Loose))
	cols := f.state.Cols + p.NU + len(form.Loose)
	b.point = dense.New(p.NS(), cols)
	b.point.Slice(0, p.NX, 0, f.state.Cols).CopyFrom(f.state)
	for j := range p.NU {
		centre, radius := section.S.Around(p.NX + j)
		b.point.Set(p.NX+j, 0, centre)
		b.point.Set(p.NX+j, f.state.Cols+j, radius)
	}
	b.pointDoubts = slices.Concat(f.stateDoubts, make([]float64, p.NU))
	b.out = dense.New(p.NOut, cols)
	for i := range p.NOut {
		b.outDoubts = append(b.outDoubts, b.rewrite(b.out.Row(i), form.Out.Row(i)))
	}
	for _, penalty := range b.stage.Penalties {
		for _, group := range groups(penalty.Kind, b.stage.Rows[penalty.From:penalty.To]) {
			if penalty.Kind != ocp.Hard && penalty.Kind != ocp.Linear && !group[0].Quadratic() && r.farthest(section, group) > 0 {
				b.distances = append(b.distances, group)
			}
		}
	}
	b.w = r.lift(ball.Cube(cols-1+len(b.distances), 1))
	squares, firstError := b.w.Times(b.w.Vec, b.w.Vec), cols-1-len(form.Loose)
	r.model.Require("box", modeling.Stack(squares.Slice(0, firstError), squares.Slice(cols-1, squares.Len())).AtMost(1))
	b.require("strip", squares.Slice(firstError, cols-1).AtMost(1), b.everyNeuron()...)
	return b
}

// addDynamics equates the moments of ξ with those that the last block leads to.
func (b *block) addDynamics(f frame, last *block) {
	now, before := b.w.Slice(0, f.link.Rows), affine(f.link, last.w.Vec)
	b.equate("dynamics", now.Sub(before), f.linkDoubts)
	var doubts []float64
	for i, first := range f.linkDoubts {
		for _, second := range f.linkDoubts[i:] {
			doubts = append(doubts, first+second+first*second)
		}
	}
	b.equate("dynamics", b.w.Outer(now).Sub(last.w.Outer(before)).Triangle(), doubts)
}

// everyNeuron returns the numbers of the loose neurons.
func (b *block) everyNeuron() []int {
	all := make([]int, len(b.prices))
	for e := range all {
		all[e] = e
	}
	return all
}

// rewrite sets dst to a row of the section's form in the block's coordinates.
// It returns how far the real signal can be from that.
func (b *block) rewrite(dst []float64, row enclosure.Affine) (doubt float64) {
	constant, byPoint, byError := b.section.Form.Split(row)
	dense.MulVec(dense.Trans, 1, b.point, byPoint, 0, dst)
	dst[0] += constant
	copy(dst[len(dst)-len(byError):], byError)
	magnitude := math.Abs(constant)
	for j, c := range byPoint {
		doubt += math.Abs(c) * b.pointDoubts[j]
		magnitude += math.Abs(c) * ball.Spread(b.point.Row(j))
	}
	return row.Slop() + doubt + ball.SumError(len(byPoint), magnitude)
}

// signal is rewrite for a row of the stage.
func (b *block) signal(row *ocp.Row) (signal []float64, doubt float64) {
	signal = make([]float64, b.point.Cols)
	return signal, b.rewrite(signal, b.section.Form.Signal(nil, row.S, row.Out))
}

func (b *block) expression(rows ...[]float64) modeling.Vec {
	cols := b.point.Cols
	return affine(dense.Shaped(slices.Concat(rows...), len(rows), cols), b.w.Vec)
}

// normalise scales a row to unit length and returns its old length.
func normalise(row []float64) float64 {
	length := math.Sqrt(dense.Dot(row, row)) + 1e-100
	dense.Scale(1/length, row)
	return length
}

// interval returns the part of [lo, hi] ± doubt that a signal can reach in the unit box, as
// |t - mid| ≤ radius for t the signal without its constant. A negative radius
// means that there is none. It reports false if the unit box implies the interval.
func interval(signal []float64, doubt, lo, hi float64) (mid, radius float64, binds bool) {
	spread, constant := ball.Spread(signal[1:]), ball.Of(-signal[0])
	lo, hi = max(constant.Add(lo).Add(-doubt).Lower(), -spread), min(constant.Add(hi).Add(doubt).Upper(), spread)
	return (lo + hi) / 2, (hi - lo) / 2, hi-lo < 2*spread*(1-1e-6)
}

// addIntervals adds (t - mid)² ≤ radius² for the states and the hard limits.
func (b *block) addIntervals() {
	var rows [][]float64
	var limits []float64
	add := func(signal []float64, doubt, lo, hi float64) {
		if mid, radius, binds := interval(signal, doubt, lo, hi); binds {
			row := append([]float64{-mid}, signal[1:]...)
			radius /= normalise(row)
			rows, limits = append(rows, row), append(limits, radius*math.Abs(radius))
		}
	}
	for i := range b.Problem.NX {
		add(b.point.Row(i), b.pointDoubts[i], b.section.S.Lo[i], b.section.S.Hi[i])
	}
	for _, row := range b.stage.Rows {
		if row.Kind == ocp.Hard {
			signal, doubt := b.signal(&row)
			add(signal, doubt, row.Lo, row.Hi)
		}
	}
	if len(rows) > 0 {
		t := b.expression(rows...)
		b.model.Require("intervals", b.w.Times(t, t).Leq(modeling.ConstVec(limits)))
	}
}

func (b *block) addPenalties() {
	product := func(x, y modeling.Scalar) modeling.Scalar { return b.w.Times(x.Vec(), y.Vec()).At(0) }
	for _, row := range b.stage.Rows {
		if row.Kind != ocp.Linear && !row.Quadratic() {
			continue
		}
		signal, doubt := b.signal(&row)
		signal[0] -= row.Lo
		cost := b.expression(signal).At(0)
		if row.Quadratic() {
			cost, doubt = product(cost, cost).Scale(0.5), doubt*ball.Spread(signal)
		}
		b.objective = append(b.objective, cost.Shift(-doubt))
	}
	for n, group := range b.distances {
		farthest := b.farthest(b.section, group)
		distance := b.w.At(b.point.Cols - 1 + n).Shift(1).Scale(farthest / 2)
		for _, row := range group {
			signal, doubt := b.signal(&row)
			above, below := gaps(&row, b.expression(signal).At(0), distance.Shift(doubt+ball.FormulaError(signal[0])))
			above, below = above.Scale(1/farthest), below.Scale(1/farthest)
			b.model.Require("cost", above.Nonneg(), below.Nonneg(), product(above, below).Nonneg())
		}
		if group[0].Kind == ocp.Square {
			distance = product(distance, distance).Scale(0.5)
		}
		b.objective = append(b.objective, distance)
	}
}
