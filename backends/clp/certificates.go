//go:build clp

package clp

import (
	"math"
	"slices"

	"github.com/reins/reins/backends/conic"
	"github.com/reins/reins/backends/internal/bounded"
)

// CLP's own rays can be missing or wrong, and it has none for a QP. The LPs
// here always have an optimum, from which a certificate is read.

// seekInfeasibility minimises the rows' total violation. If that is positive,
// its prices are a Farkas ray; if it is zero, the result is true.
func (j *job) seekInfeasibility() (feasible bool) {
	g := j.program.Program
	g.Q, g.Bounds = make([]float64, len(g.Q)), slices.Clone(g.Bounds)
	g.A = conic.NewColumns(len(g.Rows), len(g.Q), g.A.Entries())
	for i := range int32(len(g.Rows)) {
		for _, sign := range []float64{1, -1} {
			g.A.Append([]int32{i}, []float64{sign})
			g.Q, g.Bounds = append(g.Q, 1), append(g.Bounds, bounded.Interval{Upper: math.Inf(1)})
		}
	}
	return j.auxiliary(&g, "least violation", func(m *model) { j.offerFarkas(m.prices()) })
}

// seekRay minimises q'd over the directions d in the unit box that no
// constraint blocks and that have Pd = 0.
func (j *job) seekRay() {
	if j.settled() {
		return
	}
	source := j.program
	g := bounded.Program{Q: source.Q}
	falls := false
	for k, v := range source.Bounds {
		v = directions(v, 1)
		g.Bounds = append(g.Bounds, v)
		falls = falls || g.Q[k]*v.Lower < 0 || g.Q[k]*v.Upper < 0
	}
	if !falls {
		return
	}
	for _, v := range source.Rows {
		g.Rows = append(g.Rows, directions(v, math.Inf(1)))
	}
	entries := append(source.A.Entries(), symmetricEntries(&source.P, int32(len(g.Rows)))...)
	g.Rows = append(g.Rows, make([]bounded.Interval, source.P.Cols())...)
	g.A = conic.NewColumns(len(g.Rows), len(g.Q), entries)
	j.auxiliary(&g, "steepest ray", func(m *model) { j.offer(&conic.Solution{Claim: conic.Unbounded, X: m.x()}) })
}

// directions returns the steps, up to the given length, that never leave v.
func directions(v bounded.Interval, length float64) (steps bounded.Interval) {
	if math.IsInf(v.Lower, 0) {
		steps.Lower = -length
	}
	if math.IsInf(v.Upper, 0) {
		steps.Upper = length
	}
	return steps
}

// auxiliary solves g and calls use on its optimum, polishing that if it settles
// nothing. It reports whether the optimum is zero, so that there is no certificate.
func (j *job) auxiliary(g *bounded.Program, name string, use func(*model)) (none bool) {
	m := j.load(g)
	defer m.free()
	for _, method := range []func(){m.presolved, m.primalUnscaled} {
		if !j.run(m, name, method) {
			break
		}
		if m.status() == optimal && math.Abs(m.objective()) <= j.options.Tolerance {
			return true
		}
		use(m)
	}
	return false
}
