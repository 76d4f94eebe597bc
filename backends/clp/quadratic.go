//go:build clp

package clp

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/reins/reins/backends/conic"
	"github.com/reins/reins/backends/internal/bounded"
)

const (
	// largestBarrierPoint is the size of a feasible point beyond which the
	// barrier is not tried: it fails an assertion near 1e15.
	largestBarrierPoint = 1e12
	// crossoverRounds limits the LPs spent on sharpening one QP's answer.
	crossoverRounds = 8
	// cheapCrossover is the number of variables and rows up to which those LPs
	// are cheap. Above it, an answer that passes the check stands.
	cheapCrossover = 1000
)

// solveQP settles feasibility and boundedness by LPs first: on a QP that lacks
// either, the barrier reports an optimum or aborts.
func (j *job) solveQP() {
	g := j.program.Program
	g.Q = make([]float64, len(g.Q))
	m := j.load(&g)
	defer m.free()
	if !j.run(m, "feasibility", m.presolved) {
		return
	}
	// With free variables, the dual simplex also calls feasible problems infeasible.
	if m.status() != optimal && !j.seekInfeasibility() {
		return
	}
	j.seekRay()
	if !j.settled() {
		j.offerPoint(m.x(), m.prices()) // the answer if the barrier is stopped
	}
	if floats.Norm(m.x(), math.Inf(1)) > largestBarrierPoint {
		j.crossover()
		return
	}

	qp := j.load(&j.program.Program)
	defer qp.free()
	qp.setQuadratic(&j.program.P)
	if j.run(qp, "barrier", qp.barrier) {
		j.offerPoint(qp.x(), qp.prices())
		j.crossover()
	}
}

// crossover sharpens the barrier's answer, which often stops near 1e-6. The
// optima are the feasible pairs (x, y) whose gap x'Px + q'x + b'y is zero, so it
// takes Frank-Wolfe steps on that gap: an LP each, which ends on an exact
// optimum once the gradient shows which inequalities are active.
func (j *job) crossover() {
	p, n := j.problem, len(j.problem.Q)
	if j.settled() || j.point == nil || j.report.Status == conic.Optimal && n+len(p.B) > cheapCrossover {
		return
	}
	pairs := feasiblePairs(p)
	m := j.load(pairs)
	defer m.free()
	at, method := slices.Concat(j.point.X, j.point.Y), m.presolved
	for round := range crossoverRounds {
		px := make([]float64, n)
		p.P.AddMulSym(px, at[:n])
		gradient := slices.Concat(p.Q, p.B)
		floats.AddScaled(gradient[:n], 2, px)
		m.setCost(gradient)
		if !j.run(m, "crossover", method) || m.status() != optimal {
			return
		}
		vertex := m.x()
		j.offer(&conic.Solution{Claim: conic.Optimal, X: vertex[:n:n], Y: vertex[n:]})

		step := floats.SubTo(make([]float64, len(at)), vertex, at)
		clear(px)
		p.P.AddMulSym(px, step[:n])
		slope, curvature := floats.Dot(gradient, step), 2*floats.Dot(px, step[:n])
		length := 1.0
		if round > 0 && -slope < curvature {
			length = max(-slope/curvature, 0)
		}
		floats.AddScaled(at, length, step)
		method = m.primal
	}
}

// feasiblePairs returns the constraints on (x, y) of p and of its dual.
func feasiblePairs(p *conic.Problem) *bounded.Program {
	n, m := int32(len(p.Q)), int32(len(p.B))
	g := &bounded.Program{Q: make([]float64, n+m), Bounds: slices.Repeat([]bounded.Interval{bounded.Free()}, int(n+m))}
	for i, b := range p.B {
		v := bounded.Interval{Lower: b, Upper: b}
		if i >= p.Cones.Zero {
			v.Lower, g.Bounds[int(n)+i].Lower = bounded.Free().Lower, 0
		}
		g.Rows = append(g.Rows, v)
	}
	for _, q := range p.Q {
		g.Rows = append(g.Rows, bounded.Interval{Lower: -q, Upper: -q})
	}
	entries := symmetricEntries(&p.P, m)
	for _, e := range p.A.Entries() {
		entries = append(entries, e, conic.Entry{Row: m + e.Col, Col: n + e.Row, Value: e.Value})
	}
	g.A = conic.NewColumns(int(m+n), int(n+m), entries)
	return g
}

// symmetricEntries returns both triangles of a matrix, moved down by some rows.
func symmetricEntries(lower *conic.Columns, down int32) (entries []conic.Entry) {
	for _, e := range lower.Entries() {
		entries = append(entries, conic.Entry{Row: down + e.Row, Col: e.Col, Value: e.Value})
		if e.Row != e.Col {
			entries = append(entries, conic.Entry{Row: down + e.Col, Col: e.Row, Value: e.Value})
		}
	}
	return entries
}
