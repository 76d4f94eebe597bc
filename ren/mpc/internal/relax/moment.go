package relax

import (
	"math"
	"slices"

	"github.com/reins/reins/internal/dense"
	"github.com/reins/reins/modeling"
	"github.com/reins/reins/ren/mpc/internal/ocp"
	"github.com/reins/reins/ren/mpc/internal/reach"
	"github.com/reins/reins/ren/qc"
)

// Moment returns the moment relaxation of the tube's bounded stages. Unlike (27)
// and (31) it prices the second moments of each stage and passes them to the
// next. A smooth neuron gets a cut against each sample.
func Moment(p *ocp.Problem, tube *reach.Tube, ceiling float64, samples []*ocp.Trajectory) *Relaxation {
	r := newRelaxation("moment", p, tube, ceiling)
	f := pointFrame(p.X0)
	var last *block
	for k := range tube.Steps {
		b := r.newBlock(k, f)
		if rank := f.link.Rows; rank > 0 {
			now, before := b.w.Slice(0, rank), affine(f.link, last.w.Vec)
			r.model.Require("dynamics", now.Eq(before), b.w.Outer(now).Eq(last.w.Outer(before)))
		}
		b.addIntervals()
		b.addPenalties()
		if p.Model.Activation.PiecewiseLinear() {
			b.addKinks()
		} else {
			for _, sample := range samples {
				b.addChords(sample.Points[k].V)
			}
		}
		r.inputs = append(r.inputs, affine(b.point.Slice(p.NX, p.NS(), 0, b.point.Cols), b.w.Vec))
		var ok bool
		if f, ok = nextFrame(b.out.Slice(0, p.NX, 0, b.out.Cols), b.section.Out); !ok {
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

	point, out dense.Matrix
	v, z       dense.Matrix // of the loose neurons
	distances  [][]ocp.Row  // the rows of each
}

func (r *Relaxation) newBlock(k int, f frame) *block {
	p, section := r.problem, &r.tube.Sections[k]
	b := &block{Relaxation: r, stage: &p.Stages[k], section: section}
	form, firstError := &section.Form, f.state.Cols+p.NU
	cols := firstError + len(form.Loose)
	b.point = dense.New(p.NS(), cols)
	b.point.Slice(0, p.NX, 0, f.state.Cols).CopyFrom(f.state)
	for j := range p.NU {
		b.point.Set(p.NX+j, 0, section.S.Mid(p.NX+j))
		b.point.Set(p.NX+j, f.state.Cols+j, section.S.Radius(p.NX+j))
	}
	b.out, b.v, b.z = dense.New(p.NOut, cols), dense.New(len(form.Loose), cols), dense.New(len(form.Loose), cols)
	for i := range p.NOut {
		b.rewrite(b.out.Row(i), form.Out.Row(i))
	}
	for e, i := range form.Loose {
		strip, z := form.Strips[i], b.z.Row(e)
		b.rewrite(b.v.Row(e), form.V.Row(i))
		dense.Axpy(strip.Slope, b.v.Row(e), z)
		z[0] += strip.Centre
		z[firstError+e] += strip.Radius
	}
	for _, penalty := range b.stage.Penalties {
		for _, group := range groups(penalty.Kind, b.stage.Rows[penalty.From:penalty.To]) {
			if penalty.Kind != ocp.Hard && !group[0].Quadratic() && r.farthest(section, group) > 0 {
				b.distances = append(b.distances, group)
			}
		}
	}
	b.w = r.lift(cube(cols-1+len(b.distances), 1))
	r.model.Require("box", b.w.Times(b.w.Vec, b.w.Vec).AtMost(1))
	return b
}

// rewrite sets dst to a row of the section's form in the block's coordinates.
func (b *block) rewrite(dst, row []float64) {
	constant, byPoint, byError := b.section.Form.Split(row)
	dense.MulVec(dense.Trans, 1, b.point, byPoint, 0, dst)
	dst[0] += constant
	copy(dst[len(dst)-len(byError):], byError)
}

func (b *block) signal(row *ocp.Row) []float64 {
	dst := make([]float64, b.point.Cols)
	b.rewrite(dst, b.section.Form.Signal(nil, row))
	return dst
}

func (b *block) expression(rows ...[]float64) modeling.Vec {
	cols := b.point.Cols
	return affine(dense.Matrix{Rows: len(rows), Cols: cols, Stride: cols, Data: slices.Concat(rows...)}, b.w.Vec)
}

// normalise scales a row to unit length and returns its old length.
func normalise(row []float64) float64 {
	length := math.Sqrt(dense.Dot(row, row)) + 1e-100
	dense.Scale(1/length, row)
	return length
}

// addIntervals adds (t - lo)(hi - t) ≥ 0 for the states, the loose neurons and
// the hard limits, where the unit box does not imply it. It is written as
// (t - mid)² ≤ radius², which needs one vector.
func (b *block) addIntervals() {
	var rows [][]float64
	var limits []float64
	add := func(row []float64, lo, hi float64) {
		spread, pad := reach.Spread(row[1:]), ocp.Rounding*math.Abs(row[0])
		lo, hi = max(lo-row[0]-pad, -spread), min(hi-row[0]+pad, spread)
		if hi-lo < 2*spread*(1-1e-6) {
			row = append([]float64{-(lo + hi) / 2}, row[1:]...)
			radius := (hi - lo) / 2 / normalise(row)
			rows, limits = append(rows, row), append(limits, radius*math.Abs(radius))
		}
	}
	for i := range b.problem.NX {
		add(b.point.Row(i), b.section.S.Lo[i], b.section.S.Hi[i])
	}
	for e, i := range b.section.Form.Loose {
		add(b.v.Row(e), b.section.V.Lo[i], b.section.V.Hi[i])
	}
	for _, row := range b.stage.Rows {
		if row.Kind == ocp.Hard {
			add(b.signal(&row), row.Lo, row.Hi)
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
		if row.Quadratic() {
			difference := b.expression(b.signal(&row)).At(0).Shift(-row.Lo)
			b.objective = append(b.objective, product(difference, difference).Scale(0.5))
		}
	}
	for n, group := range b.distances {
		farthest := b.farthest(b.section, group)
		distance := b.w.At(b.point.Cols - 1 + n).Shift(1).Scale(farthest / 2)
		for _, row := range group {
			above, below := gaps(&row, b.expression(b.signal(&row)).At(0), distance)
			above, below = above.Scale(1/farthest), below.Scale(1/farthest)
			b.model.Require("cost", above.Nonneg(), below.Nonneg(), product(above, below).Nonneg())
		}
		if group[0].Kind == ocp.Square {
			distance = product(distance, distance).Scale(0.5)
		}
		b.objective = append(b.objective, distance)
	}
}

// factorRow returns a factor of loose neuron e, relative to the point (v, z) of its
// graph, as a row of unit length.
func (b *block) factorRow(f qc.Factor, e int, v, z float64) []float64 {
	row := make([]float64, b.v.Cols)
	dense.Combine2(row, f.V, b.v.Row(e), f.W, b.z.Row(e))
	row[0] -= f.V*v + f.W*z
	normalise(row)
	return row
}

// addChords keeps the chord of each neuron to a known value among those that σ
// has on its interval.
func (b *block) addChords(known []float64) {
	act := b.problem.Model.Activation
	var below, above [][]float64
	for e, i := range b.section.Form.Loose {
		least, greatest := qc.Chords(act, known[i], b.section.V.Lo[i], b.section.V.Hi[i])
		first, second := qc.SlopeFactors(least, greatest)
		z := act.Value(known[i])
		if greatest-least > 1e-6 { // or else the rows are mostly rounding
			below, above = append(below, b.factorRow(first, e, known[i], z)), append(above, b.factorRow(second, e, known[i], z))
		}
	}
	if len(below) > 0 {
		b.model.Require("sample", b.w.Times(b.expression(below...), b.expression(above...)).Nonneg())
	}
}

// addKinks adds p ≥ 0, q ≥ 0 and pq = 0 for the ReLUs of unknown sign.
func (b *block) addKinks() {
	n := b.v.Rows
	if n == 0 {
		return
	}
	first, second, _ := qc.Complements(b.problem.Model.Activation)
	rows := make([][]float64, 2*n)
	for e := range n {
		rows[e], rows[n+e] = b.factorRow(first, e, 0, 0), b.factorRow(second, e, 0, 0)
	}
	factors := b.expression(rows...)
	b.model.Require("relu", factors.Nonneg(), b.w.Times(factors.Slice(0, n), factors.Slice(n, 2*n)).Zero())
	b.kinks = append(b.kinks, kinks{b.w, factors, rows})
}
