package ipm

import (
	"math"

	"github.com/reins/reins/backends/conic"
)

// substitution removes variables that merely name an expression. Modeling tools
// write "v = a'x + b, v in a cone" for "a'x + b in a cone", which doubles the
// length of every vector.
type substitution struct {
	original *conic.Problem
	pivots   []pivotEntry
	// The place of each variable and row in the reduced problem, or -1.
	columns, rows []int32
	byRows        conic.Columns
}

// pivotEntry is a variable and the equality that defines it.
type pivotEntry struct {
	row, column int32
	value       float64
}

// substitute returns the reduced problem and its units. If there is little to
// gain, it returns p itself and a nil substitution.
func substitute(p *conic.Problem, units *conic.Units) (*substitution, *conic.Problem, *conic.Units) {
	const leastGain = 0.05 // of the variables and rows
	if len(p.LMIs)+len(p.PSD) > 0 || p.Cones.Zero == 0 || len(p.A.Value) == 0 {
		return nil, p, units
	}
	s := &substitution{original: p}
	s.choosePivots(units)
	if float64(2*len(s.pivots)) < leastGain*float64(len(p.Q)+len(p.B)) {
		return nil, p, units
	}
	s.columns, s.rows, s.byRows = make([]int32, len(p.Q)), make([]int32, len(p.B)), p.A.Transpose()
	for _, e := range s.pivots {
		s.columns[e.column], s.rows[e.row] = -1, -1
	}
	number(s.columns)
	number(s.rows)
	return s, s.reduce(), &conic.Units{Even: units.Even, Objective: units.Objective, X: keep(units.X, s.columns), Rows: keep(units.Rows, s.rows)}
}

// choosePivots takes, for each equality, a variable that is in no other and not in
// the objective, if its coefficient is not small and A gains no entries.
func (s *substitution) choosePivots(units *conic.Units) {
	const leastPivot = 0.01 // of the largest term of its row
	p := s.original
	counts, largest := make([]int, p.Cones.Zero), make([]float64, p.Cones.Zero)
	for j, unit := range units.X {
		rows, values := p.A.Column(j)
		for k := 0; k < len(rows) && int(rows[k]) < p.Cones.Zero; k++ {
			counts[rows[k]]++
			raise(&largest[rows[k]], values[k]*unit)
		}
	}
	curved := make([]bool, len(p.Q))
	for j := range p.P.Cols() {
		curved[j] = p.P.Start[j] < p.P.Start[j+1] // a convex cost has the diagonal of every row that it uses
	}
	best := make([]int32, p.Cones.Zero) // 1 + the place in pivots
	length := func(j int32) int32 { return p.A.Start[j+1] - p.A.Start[j] }
	for j, unit := range units.X {
		rows, values := p.A.Column(j)
		if curved[j] || p.Q[j] != 0 || len(rows) == 0 || int(rows[0]) >= p.Cones.Zero || len(rows) > 1 && int(rows[1]) < p.Cones.Zero {
			continue
		}
		e, width := pivotEntry{rows[0], int32(j), values[0]}, counts[rows[0]]
		if (len(rows)-1)*(width-1) >= len(rows)+width || !(math.Abs(e.value)*unit >= leastPivot*largest[e.row]) {
			continue
		}
		if best[e.row] == 0 {
			s.pivots = append(s.pivots, e)
			best[e.row] = int32(len(s.pivots))
		} else if rival := &s.pivots[best[e.row]-1]; length(e.column) < length(rival.column) {
			*rival = e
		}
	}
}

// number replaces each zero by its place among the zeros.
func number(places []int32) {
	next := int32(0)
	for i, place := range places {
		if place == 0 {
			places[i] = next
			next++
		}
	}
}

// keep returns the values that have a place.
func keep(values []float64, places []int32) []float64 {
	kept := make([]float64, 0, len(values))
	for i, place := range places {
		if place >= 0 {
			kept = append(kept, values[i])
		}
	}
	return kept
}

func (s *substitution) reduce() *conic.Problem {
	p := s.original
	reduced := &conic.Problem{Q: keep(p.Q, s.columns), B: keep(p.B, s.rows), Constant: p.Constant, Cones: p.Cones, Maximize: p.Maximize}
	reduced.Cones.Zero -= len(s.pivots)
	entries := s.keptEntries(&p.A, s.rows)
	for _, e := range s.pivots {
		columns, coefs := s.byRows.Column(int(e.row))
		rows, values := p.A.Column(int(e.column))
		price := p.Q[e.column] / e.value
		reduced.Constant += price * p.B[e.row]
		for k, j := range columns {
			if j != e.column {
				reduced.Q[s.columns[j]] -= price * coefs[k]
			}
		}
		for l, i := range rows[1:] {
			factor := values[l+1] / e.value
			reduced.B[s.rows[i]] -= factor * p.B[e.row]
			for k, j := range columns {
				if j != e.column {
					entries = append(entries, conic.Entry{Row: s.rows[i], Col: s.columns[j], Value: -factor * coefs[k]})
				}
			}
		}
	}
	reduced.A = conic.NewColumns(len(reduced.B), len(reduced.Q), entries)
	reduced.P = conic.NewColumns(len(reduced.Q), len(reduced.Q), s.keptEntries(&p.P, s.columns))
	return reduced
}

// keptEntries returns the entries of c whose row and variable stay, renumbered.
func (s *substitution) keptEntries(c *conic.Columns, rowPlaces []int32) []conic.Entry {
	entries := make([]conic.Entry, 0, len(c.Value))
	for j, column := range s.columns[:c.Cols()] {
		rows, values := c.Column(j)
		for k := 0; k < len(rows) && column >= 0; k++ {
			if row := rowPlaces[rows[k]]; row >= 0 {
				entries = append(entries, conic.Entry{Row: row, Col: column, Value: values[k]})
			}
		}
	}
	return entries
}

// restore turns a solution of the reduced problem into one of the original.
func (s *substitution) restore(solution *conic.Solution) {
	if s == nil {
		return
	}
	p, constant := s.original, 1.0
	if solution.Claim == conic.Infeasible || solution.Claim == conic.Unbounded {
		constant = 0
	}
	if solution.Claim != conic.Infeasible {
		x := spreadOut(solution.X, s.columns)
		for _, e := range s.pivots {
			x[e.column] = (constant*p.B[e.row] - columnDot(&s.byRows, e.row, x)) / e.value
		}
		solution.X = x
	}
	if solution.Claim != conic.Unbounded {
		y := spreadOut(solution.Y, s.rows)
		for _, e := range s.pivots {
			y[e.row] = -(constant*p.Q[e.column] + columnDot(&p.A, e.column, y)) / e.value
		}
		solution.Y = y
	}
}

// spreadOut undoes keep, with zeros for what had no place.
func spreadOut(kept []float64, places []int32) []float64 {
	values := make([]float64, len(places))
	for i, place := range places {
		if place >= 0 {
			values[i] = kept[place]
		}
	}
	return values
}

func columnDot(c *conic.Columns, j int32, x []float64) (sum float64) {
	rows, values := c.Column(int(j))
	for k, i := range rows {
		sum += values[k] * x[i]
	}
	return sum
}
