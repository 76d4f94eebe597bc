//go:build clp

package clp

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/reins/reins/backends/conic"
	"github.com/reins/reins/backends/internal/bounded"
)

// scaled is a program with equilibrated rows and columns. CLP scales an LP
// itself, but its barrier can diverge on a badly scaled QP, and then aborts.
type scaled struct {
	bounded.Program
	rowFactors, columnFactors []float64 // from its prices and x to the original's
}

// equilibrate applies Ruiz's method to [P A'; A 0], by powers of two.
func equilibrate(g *bounded.Program) *scaled {
	const passes = 8
	s := &scaled{*g, slices.Repeat([]float64{1}, len(g.Rows)), slices.Repeat([]float64{1}, len(g.Q))}
	s.A.Value, s.P.Value, s.Q = slices.Clone(g.A.Value), slices.Clone(g.P.Value), slices.Clone(g.Q)
	for range passes {
		rows, columns := make([]float64, len(g.Rows)), make([]float64, len(g.Q))
		raiseNorms(&s.A, rows, columns)
		raiseNorms(&s.P, columns, columns)
		toFactors(rows)
		toFactors(columns)
		rescale(&s.A, rows, columns)
		rescale(&s.P, columns, columns)
		floats.Mul(s.rowFactors, rows)
		floats.Mul(s.columnFactors, columns)
	}
	floats.Mul(s.Q, s.columnFactors)
	s.Rows, s.Bounds = slices.Clone(g.Rows), slices.Clone(g.Bounds)
	for i, f := range s.rowFactors {
		s.Rows[i] = bounded.Interval{Lower: g.Rows[i].Lower * f, Upper: g.Rows[i].Upper * f}
	}
	for j, f := range s.columnFactors {
		s.Bounds[j] = bounded.Interval{Lower: g.Bounds[j].Lower / f, Upper: g.Bounds[j].Upper / f}
	}
	return s
}

// raiseNorms raises each norm to the largest entry in its row or column of a.
func raiseNorms(a *conic.Columns, rows, columns []float64) {
	for j := range a.Cols() {
		index, values := a.Column(j)
		for k, i := range index {
			size := math.Abs(values[k])
			rows[i], columns[j] = max(rows[i], size), max(columns[j], size)
		}
	}
}

// toFactors replaces each norm by a power of two near its inverse square root.
func toFactors(norms []float64) {
	for i, norm := range norms {
		_, exponent := math.Frexp(norm)
		norms[i] = math.Ldexp(1, -exponent/2)
	}
}

func rescale(a *conic.Columns, rows, columns []float64) {
	for j := range a.Cols() {
		index, values := a.Column(j)
		for k, i := range index {
			values[k] *= rows[i] * columns[j]
		}
	}
}

// x returns the original program's x from a model of the scaled one.
func (s *scaled) x(m *model) []float64 {
	x := m.x()[:len(s.columnFactors)]
	floats.Mul(x, s.columnFactors)
	return x
}

// prices is like x.
func (s *scaled) prices(m *model) []float64 {
	prices := m.prices()[:len(s.rowFactors)]
	floats.Mul(prices, s.rowFactors)
	return prices
}
