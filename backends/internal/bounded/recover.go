package bounded

import (
	"math"
	"slices"

	"github.com/reins/reins/backends/conic"
)

// Recovered is a program found in a canonical LP or QP: rows with one variable
// are bounds again, and opposite neighbours are one ranged row. It has no names.
type Recovered struct {
	Program
	First []int32 // for each row of the program, the first canonical row that it stands for

	problem      *conic.Problem
	rows, bounds []sides
	byRows       conic.Columns // the transpose of the canonical A
}

// Keep exempts rows from recovery. The zero value exempts none.
type Keep struct {
	Row   func(row int, coefficient float64) bool // a row with one variable is not a bound
	Apart func(row int) bool                      // a row and the next are not one ranged row
}

// Recover returns the program of p, which has only zero and nonnegative cones.
// A row with one variable becomes a bound unless that would lose or cross another.
func Recover(p *conic.Problem, keep Keep) *Recovered {
	n, m := len(p.Q), len(p.B)
	entries := p.A.Entries()
	for k, e := range entries {
		entries[k].Row, entries[k].Col = e.Col, e.Row
	}
	r := &Recovered{
		Program: Program{
			P: p.P, Q: p.Q, Constant: p.Constant, Maximize: p.Maximize, Name: p.Names.Problem,
			Bounds: slices.Repeat([]Interval{Free()}, n),
		},
		problem: p,
		bounds:  slices.Repeat([]sides{{-1, -1}}, n),
		byRows:  conic.NewColumns(n, m, entries),
	}
	entries = entries[:0]
	for i := 0; i < m; i++ {
		columns, values := r.byRows.Column(i)
		if len(columns) == 1 && (keep.Row == nil || !keep.Row(i, values[0])) && r.takeBound(i, columns[0], values[0]) {
			continue
		}
		r.First = append(r.First, int32(i))
		v, s, sign := r.row(i, keep)
		for k, j := range columns {
			entries = append(entries, conic.Entry{Row: int32(len(r.Rows)), Col: j, Value: sign * values[k]})
		}
		r.Rows, r.rows = append(r.Rows, v), append(r.rows, s)
		i = int(max(s.lower, s.upper))
	}
	r.A = conic.NewColumns(len(r.Rows), n, entries)
	return r
}

// row returns the interval of the program's row that starts at canonical row i,
// and the sign of its coefficients relative to that row's.
func (r *Recovered) row(i int, keep Keep) (v Interval, s sides, sign float64) {
	b, at := r.problem.B, int32(i)
	if i < r.problem.Cones.Zero {
		return Interval{b[i], b[i]}, sides{at, at}, 1
	}
	if i+1 < len(b) && -b[i] < b[i+1] && r.opposite(i, i+1) && (keep.Apart == nil || !keep.Apart(i)) {
		return Interval{0 - b[i], b[i+1]}, sides{at, at + 1}, -1
	}
	// The canonical form does not keep the direction of an inequality. The one
	// with a positive first coefficient is the likelier.
	if _, values := r.byRows.Column(i); len(values) > 0 && values[0] < 0 {
		return Interval{0 - b[i], math.Inf(1)}, sides{at, -1}, -1
	}
	return Interval{math.Inf(-1), b[i]}, sides{-1, at}, 1
}

func (r *Recovered) opposite(i, k int) bool {
	columns, values := r.byRows.Column(i)
	otherColumns, otherValues := r.byRows.Column(k)
	return len(columns) > 0 && slices.Equal(columns, otherColumns) &&
		slices.EqualFunc(values, otherValues, func(a, b float64) bool { return a == -b })
}

// takeBound records row i, which says a·x[j] ≤ b or a·x[j] = b, if it can.
func (r *Recovered) takeBound(i int, j int32, a float64) bool {
	v, s := r.Bounds[j], r.bounds[j]
	equality, limit := i < r.problem.Cones.Zero, r.problem.B[i]/a+0
	if equality || a < 0 {
		if s.lower >= 0 {
			return false
		}
		v.Lower, s.lower = limit, int32(i)
	}
	if equality || a > 0 {
		if s.upper >= 0 {
			return false
		}
		v.Upper, s.upper = limit, int32(i)
	}
	if v.Lower > v.Upper || math.Abs(limit) >= Infinity {
		return false
	}
	r.Bounds[j], r.bounds[j] = v, s
	return true
}

// Multipliers returns the canonical y, given the gradient of the cost and the
// prices of the program's rows, which are positive at a lower end. What the
// prices leave of the gradient falls on the bounds. A nil gradient is zero, as
// in a certificate of infeasibility.
func (r *Recovered) Multipliers(gradient, prices []float64) []float64 {
	p := r.problem
	y := make([]float64, len(p.B))
	charge := func(s sides, price float64) (row int32) {
		switch {
		case s.lower == s.upper && s.lower >= 0:
			y[s.lower] = 0 - price
			return s.lower
		case price > 0 && s.lower >= 0:
			y[s.lower] = price
			return s.lower
		case price < 0 && s.upper >= 0:
			y[s.upper] = -price
			return s.upper
		}
		return -1
	}
	for i, s := range r.rows {
		charge(s, prices[i])
	}
	reduced := make([]float64, len(p.Q))
	copy(reduced, gradient)
	p.A.AddMulTrans(reduced, y)
	for j, s := range r.bounds {
		if row := charge(s, reduced[j]); row >= 0 {
			_, a := r.byRows.Column(int(row))
			if s.lower != s.upper {
				y[row] /= math.Abs(a[0])
			} else {
				y[row] /= a[0]
			}
		}
	}
	return y
}
