package ocp

import (
	"math"

	"github.com/reins/reins/ren/internal/ball"
)

// Kind is how a penalty prices the distances d of its rows from their intervals.
type Kind int

// The kinds of penalty.
const (
	Square Kind = iota // ½ Σ d²
	Sum                // Σ d
	Peak               // max d
	Hard               // no d may be positive
	Linear             // the signal itself, with its sign; its one row has only inputs, and the interval [0, 0]
)

// Tolerance is how far a hard limit, scaled to about 1, may be passed. It is part of
// the interval of a Hard row, so that plans and bounds agree on which runs count.
const Tolerance = 1e-9

// Stage holds the costs and limits of one step.
type Stage struct {
	Rows      []Row
	Penalties []Penalty
	Inputs    Box // the limits on u
	// Rates limits the change of u since the stage before. The local solver keeps
	// it exactly, and Exact rows repeat it for the bounds.
	Rates Box
}

// Penalty prices rows [From, To) of its stage.
type Penalty struct {
	Kind     Kind
	From, To int
}

// Row is the signal S's + Out'out with the interval where it costs nothing. Out
// is nil if the row depends on s alone. A row that tracks a reference has Lo = Hi.
type Row struct {
	Kind   Kind // of its penalty
	S, Out []float64
	Lo, Hi float64

	// Exact marks a Hard row that repeats the stage's Rates, which spares the local solver work.
	Exact bool
}

// Add appends a penalty on the given rows, which are of one kind, if there are any.
func (s *Stage) Add(rows []Row) {
	if len(rows) > 0 {
		s.Penalties = append(s.Penalties, Penalty{rows[0].Kind, len(s.Rows), len(s.Rows) + len(rows)})
		s.Rows = append(s.Rows, rows...)
	}
}

// Price returns the cost, and the total violation of the hard limits, when the
// rows are at the given signed distances from their intervals.
func (s *Stage) Price(excess []float64) (cost, violation float64) {
	for _, penalty := range s.Penalties {
		peak := 0.0
		for _, d := range excess[penalty.From:penalty.To] {
			switch penalty.Kind {
			case Square:
				cost += d * d / 2
			case Sum:
				cost += math.Abs(d)
			case Linear:
				cost += d
			case Peak:
				peak = max(peak, math.Abs(d))
			case Hard:
				violation += math.Abs(d)
			}
		}
		cost += peak
	}
	return cost, violation
}

// PriceAt is Price at a point, with excess as workspace.
func (s *Stage) PriceAt(at *Point, excess []float64) (cost, violation float64) {
	for j := range s.Rows {
		excess[j] = s.Rows[j].Excess(s.Rows[j].At(at))
	}
	return s.Price(excess)
}

// At returns the signal at a point.
func (r *Row) At(at *Point) float64 {
	t := 0.0
	for i, c := range r.S {
		t += c * at.S[i]
	}
	for i, c := range r.Out {
		t += c * at.Out[i]
	}
	return t
}

// Excess returns how far t is above the interval, or minus how far below.
func (r *Row) Excess(t float64) float64 { return t - min(max(t, r.Lo), r.Hi) }

// Cost returns the magnitude of what the row alone would cost at the signal t.
func (r *Row) Cost(t float64) float64 {
	switch d := math.Abs(r.Excess(t)); r.Kind {
	case Square:
		return d * d / 2
	case Hard:
		return 0
	default:
		return d
	}
}

// Distance returns the distance between [lo, hi] and the interval.
func (r *Row) Distance(lo, hi float64) float64 { return max(0, lo-r.Hi, r.Lo-hi) }

// Quadratic reports whether the row costs ½ (t - Lo)².
func (r *Row) Quadratic() bool { return r.Kind == Square && r.Lo == r.Hi }

// Minorant returns the value at t of the greatest line of the given slope that
// lies under the row's cost. Slopes must be at most 1 in magnitude for a Sum,
// and in total for a Peak, and 1 for a Linear row. The lines of a penalty then add
// up to a lower bound.
func (r *Row) Minorant(slope, t float64) float64 {
	value := 0.0
	if slope > 0 {
		value = slope * (t - r.Hi)
	} else if slope < 0 {
		value = slope * (t - r.Lo)
	}
	if r.Kind == Square {
		value -= slope * slope / 2
	}
	return value
}

// Leeway returns the greatest distance from its interval that the row can have
// at no more than the given cost.
func (r *Row) Leeway(cost float64) float64 {
	switch r.Kind {
	case Hard:
		return 0
	case Square:
		return ball.Up(math.Sqrt(2 * cost))
	}
	return cost
}
