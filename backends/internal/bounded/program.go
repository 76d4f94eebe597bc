// Package bounded converts between the canonical problem and the form that MPS
// files and simplex codes use, in which rows and variables lie in intervals.
package bounded

import (
	"math"

	"github.com/reins/reins/backends/conic"
)

// Infinity is the magnitude from which solvers take the end of an interval to
// be infinite.
const Infinity = 1e20

// Interval is the values from Lower to Upper, either of which may be infinite.
type Interval struct{ Lower, Upper float64 }

// Free returns the interval of all values.
func Free() Interval { return Interval{math.Inf(-1), math.Inf(1)} }

// Program minimises ½x'Px + Q'x + Constant subject to Ax ∈ Rows and x ∈ Bounds.
type Program struct {
	P        conic.Columns // the lower triangle
	Q        []float64
	Constant float64
	A        conic.Columns
	Rows     []Interval
	Bounds   []Interval

	Maximize              bool // as in [conic.Problem]
	Name                  string
	RowNames, ColumnNames []string
}

// sides holds the canonical rows that state the ends of an interval, or -1. An
// equality is the row of both.
type sides struct{ lower, upper int32 }

// Problem returns g in canonical form, where each finite end is a row.
func (g *Program) Problem() *conic.Problem {
	p := &conic.Problem{P: g.P, Q: g.Q, Constant: g.Constant, Maximize: g.Maximize}
	p.Names.Problem = g.Name
	p.Names.Variables = make([]conic.Span, len(g.ColumnNames))
	for j, name := range g.ColumnNames {
		p.Names.Variables[j] = conic.Span{Name: name, Start: j, Len: 1}
	}
	m := len(g.Rows)
	placed := make([]sides, m+len(g.Bounds))
	p.B, p.Names.Rows = make([]float64, 0, len(placed)), make([]conic.Span, 0, m)
	for _, equalities := range []bool{true, false} {
		for i := range placed {
			v := g.interval(i)
			if (v.Lower == v.Upper) != equalities {
				continue
			}
			start := len(p.B)
			placed[i] = place(p, v)
			if i < m && len(p.B) > start {
				p.Names.Rows = append(p.Names.Rows, conic.Span{Name: g.RowNames[i], Start: start, Len: len(p.B) - start})
			}
		}
	}
	p.A = g.constraints(placed, len(p.B))
	return p
}

// interval returns the ith of the rows and then the bounds.
func (g *Program) interval(i int) Interval {
	if i < len(g.Rows) {
		return g.Rows[i]
	}
	return g.Bounds[i-len(g.Rows)]
}

// constraints returns the canonical A, given where each row and bound went.
func (g *Program) constraints(placed []sides, rows int) conic.Columns {
	size := len(g.A.Value) + rows
	a := conic.Columns{Rows: rows, Start: make([]int32, len(g.Q)+1), Index: make([]int32, 0, size), Value: make([]float64, 0, size)}
	add := func(row int32, v float64) {
		if row < 0 {
			return
		}
		a.Index, a.Value = append(a.Index, row), append(a.Value, v)
	}
	for j := range g.Q {
		index, values := g.A.Column(j)
		bound := placed[len(g.Rows)+j]
		// Equalities and inequalities each keep their order, so rows ascend.
		for k, i := range index {
			if s := placed[i]; s.lower == s.upper {
				add(s.upper, values[k])
			}
		}
		if bound.lower == bound.upper {
			add(bound.upper, 1)
		}
		for k, i := range index {
			if s := placed[i]; s.lower != s.upper {
				add(s.lower, -values[k])
				add(s.upper, values[k])
			}
		}
		if bound.lower != bound.upper {
			add(bound.lower, -1)
			add(bound.upper, 1)
		}
		a.Start[j+1] = int32(len(a.Index))
	}
	return a
}

// place appends the rows that state v to p.
func place(p *conic.Problem, v Interval) sides {
	add := func(count *int, b float64) int32 {
		*count++
		p.B = append(p.B, b)
		return int32(len(p.B) - 1)
	}
	if v.Lower == v.Upper {
		row := add(&p.Cones.Zero, v.Upper)
		return sides{row, row}
	}
	s := sides{-1, -1}
	if !math.IsInf(v.Lower, 0) {
		s.lower = add(&p.Cones.Nonneg, 0-v.Lower)
	}
	if !math.IsInf(v.Upper, 0) {
		s.upper = add(&p.Cones.Nonneg, v.Upper)
	}
	return s
}
