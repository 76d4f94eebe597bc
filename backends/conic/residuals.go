package conic

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/reins/reins/internal/dense"
)

// The weight of the constraints' constants: a ray ignores them.
const (
	point = 1.0
	ray   = 0.0
)

// meter measures the residuals of solutions to one problem.
type meter struct {
	*Problem
	work                workspace
	lmis, psd           []expanded
	rowNorm, columnNorm []float64 // the largest coefficient in each row, and of each variable
	curvature           []float64 // the diagonal of P
}

func newMeter(p *Problem) *meter {
	m := &meter{Problem: p, rowNorm: make([]float64, len(p.B)), columnNorm: make([]float64, len(p.Q))}
	m.curvature = make([]float64, len(p.Q))
	eachEntry(&p.A, func(i, j int, v float64) {
		if v = math.Abs(v); v > m.rowNorm[i] {
			m.rowNorm[i] = v
		}
		if v > m.columnNorm[j] {
			m.columnNorm[j] = v
		}
	})
	eachEntry(&p.P, func(i, j int, v float64) {
		if i == j {
			m.curvature[j], m.columnNorm[j] = v, max(m.columnNorm[j], v)
		}
	})
	m.lmis, m.psd = expandAll(p.LMIs, m.columnNorm), expandAll(p.PSD, m.rowNorm)
	return m
}

// expandAll also raises norms to the size of each term.
func expandAll(blocks []Block, norms []float64) []expanded {
	all := make([]expanded, len(blocks))
	for k := range blocks {
		all[k] = blocks[k].expand()
		for _, t := range blocks[k].Terms {
			norms[t.Index] = max(norms[t.Index], all[k].size(t))
		}
	}
	return all
}

func eachEntry(c *Columns, visit func(i, j int, v float64)) {
	for j := range c.Cols() {
		rows, values := c.Column(j)
		for k, i := range rows {
			visit(int(i), j, values[k])
		}
	}
}

// quadratic returns ½ x'Px.
func (m *meter) quadratic(x []float64) float64 {
	px := make([]float64, len(x))
	m.P.AddMulSym(px, x)
	return floats.Dot(x, px) / 2
}

// sums is a vector of sums that remembers how large their summands were.
type sums struct{ value, activity []float64 }

func newSums(weight float64, constant []float64) sums {
	s := sums{make([]float64, len(constant)), make([]float64, len(constant))}
	for i, v := range constant {
		s.add(i, weight*v)
	}
	return s
}

func (s sums) add(i int, v float64) {
	s.value[i] += v
	s.activity[i] += math.Abs(v)
}

// addQuadratic adds Px.
func (s sums) addQuadratic(p *Columns, x []float64) {
	eachEntry(p, func(i, j int, v float64) {
		s.add(i, v*x[j])
		if i != j {
			s.add(j, v*x[i])
		}
	})
}

// primal measures b - Ax - Σ Fj(Xj) ∈ K and the LMIs.
func (m *meter) primal(s *Solution, constant float64) *side {
	out := newSide(&m.work, constant, m.B, m.lmis)
	rows := newSums(constant, m.B)
	eachEntry(&m.A, func(i, j int, v float64) { rows.add(i, -v*s.X[j]) })
	out.addCost(m.Q, s.X)
	out.subtractBlocks(rows, m.psd, s.PSD)

	out.addEquations(rows, m.rowNorm, m.Cones.Zero)
	next := m.Cones.Zero + m.Cones.Nonneg
	for i := m.Cones.Zero; i < next; i++ {
		out.addCone(-rows.value[i], m.rowNorm[i], rows.activity[i])
	}
	for _, size := range m.Cones.SOC {
		from, to := next, next+size
		out.addCone(coneDeficit(rows.value[from:to]), dense.MaxNorm(m.rowNorm[from:to]), dense.MaxNorm(rows.activity[from:to]))
		next = to
	}
	for _, b := range m.lmis {
		out.addInequality(b, s.X)
	}
	if constant == ray && len(m.P.Value) > 0 {
		px := newSums(0, m.Q)
		px.addQuadratic(&m.P, s.X)
		out.addEquations(px, m.curvature, len(m.Q))
	}
	return out
}

// dual measures Px + q + A'y - Σ Fk(Zk) = 0 and the dual slacks.
func (m *meter) dual(s *Solution, constant float64) *side {
	out := newSide(&m.work, constant, m.Q, m.psd)
	y := slices.Clone(s.Y)
	next := m.Cones.Zero + m.Cones.Nonneg
	for i := m.Cones.Zero; i < next; i++ {
		y[i] = max(y[i], 0)
	}
	for _, size := range m.Cones.SOC {
		y[next] += max(coneDeficit(y[next:next+size]), 0)
		next += size
	}
	columns := newSums(0, m.Q)
	if constant == point {
		columns.addQuadratic(&m.P, s.X)
		for j, px := range columns.value {
			// Where Px vanishes at the optimum, P itself sets the scale.
			out.gradientNorm = max(out.gradientNorm, math.Abs(px), min(m.curvature[j], 1))
		}
		for j, q := range m.Q {
			columns.add(j, q)
		}
	}
	eachEntry(&m.A, func(i, j int, v float64) { columns.add(j, v*y[i]) })
	out.addCost(m.B, y)
	out.subtractBlocks(columns, m.lmis, s.Z)

	out.addEquations(columns, m.columnNorm, len(m.Q))
	for _, b := range m.psd {
		out.addInequality(b, y)
	}
	return out
}

// coneDeficit returns |v| - t for (t, v), positive outside the second-order cone.
func coneDeficit(tv []float64) float64 { return floats.Norm(tv[1:], 2) - tv[0] }

// subtractBlocks subtracts F(X) from dst and adds <Const, X> to the cost, for
// each X moved into the PSD cone.
func (s *side) subtractBlocks(dst sums, blocks []expanded, matrices []*mat.SymDense) {
	for k, b := range blocks {
		x := s.work.matrix(b.Order)
		intoCone(x, matrices[k])
		for _, t := range b.Terms {
			dst.add(int(t.Index), -b.inner(t, x))
		}
		for _, t := range b.Const {
			v := b.inner(t, x)
			s.cost += v
			s.costActivity += math.Abs(v)
		}
	}
}
