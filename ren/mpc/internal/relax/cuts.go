package relax

import (
	"cmp"
	"math"
	"slices"

	"github.com/reins/reins/ren/internal/enclosure"
	"github.com/reins/reins/ren/mpc/internal/ocp"
	"github.com/reins/reins/ren/qc"
)

// Cut names a constraint on the neurons of a stage that every run obeys. What it
// says depends on the neurons' intervals, so it is the stronger in a narrower tube.
type Cut struct {
	kind          cutKind
	stage, neuron int
	at            float64 // the point of a smooth neuron's graph that the cut touches
	factors       [2]int  // the names of those of a product, of which the first is the neuron's
}

type cutKind int

const (
	// chord keeps the slope from the point among those that σ has on the interval.
	chord cutKind = iota
	// These keep the neuron above or below a parabola that touches σ at the point.
	// Unlike a chord cut they bound what a small move from there can gain.
	aboveParabola
	belowParabola
	// product keeps the product of a ReLU's factor and any other factor nonnegative.
	product
)

// Chords returns the chord cut of each smooth neuron at each of the runs.
func Chords(runs ...*ocp.Trajectory) (cuts []Cut) {
	for _, run := range runs {
		cuts = append(cuts, along(run, chord)...)
	}
	return cuts
}

// Touching returns every cut that touches a smooth neuron where the run has it.
func Touching(run *ocp.Trajectory) []Cut { return along(run, chord, aboveParabola, belowParabola) }

func along(run *ocp.Trajectory, kinds ...cutKind) (cuts []Cut) {
	for k, at := range run.Points {
		for _, kind := range kinds {
			for i, v := range at.V {
				cuts = append(cuts, Cut{kind: kind, stage: k, neuron: i, at: v})
			}
		}
	}
	return cuts
}

// addCuts requires those of the cuts that say something in this block, and notes
// which they were.
func (n *neurons) addCuts(cuts []Cut) {
	var rows []quadratic
	var first, second, owners []int
	for _, cut := range cuts {
		e, loose := slices.BinarySearch(n.section.Form.Loose, cut.neuron)
		if !loose || (cut.kind == product) != n.kinked() {
			continue
		}
		if cut.kind == product {
			other, known := slices.BinarySearch(n.names, cut.factors[1])
			if !known {
				continue
			}
			first, second = append(first, slices.Index(n.names, cut.factors[0])), append(second, other)
		} else {
			row, ok := n.curveCut(cut.kind, e, cut.at)
			if !ok {
				continue
			}
			rows = append(rows, row)
		}
		n.cuts, owners = append(n.cuts, cut), append(owners, e)
	}
	switch {
	case len(n.cuts) == 0:
		return
	case n.kinked():
		n.cutValues = n.w.Times(n.factors.Pick(first...), n.factors.Pick(second...))
	default:
		n.cutValues = n.moments(rows)
	}
	n.require("cuts", n.cutValues.Nonneg(), owners...)
}

// curveCut returns the row of a cut on smooth loose neuron e, unless that would be mostly rounding.
func (n *neurons) curveCut(kind cutKind, e int, at float64) (row quadratic, ok bool) {
	const leastSpread = 1e-6 // of the slopes of the chords
	act, i := n.Problem.Model.Activation, n.section.Form.Loose[e]
	lo, hi, z := n.section.V.Lo[i], n.section.V.Hi[i], act.Value(at)
	if kind == chord {
		least, greatest := act.Chords(at, lo, hi)
		first, second := qc.SlopeFactors(least, greatest)
		f, g := n.factor(first, e, at, z), n.factor(second, e, at, z)
		return f.unit().times(g.unit()).loosened(), greatest-least > leastSpread
	}
	move := n.factor(qc.Factor{V: 1}, e, at, z)
	remainder := n.factor(qc.Factor{V: -act.Derivative(at), W: 1}, e, at, z).times(linear{neuron: e, c: 1, size: 1})
	if least, greatest := enclosure.Curvatures(act, at, lo, hi); kind == aboveParabola {
		row = remainder.combine(1, -least, move.times(move))
	} else {
		row = remainder.combine(-1, greatest, move.times(move))
	}
	row = row.loosened()
	normalise(row.terms[:])
	return row, true
}

// NextCuts returns the cuts for a moment relaxation of this tube, or of a part of it:
// those that the last solution presses against, and those that it violates most.
func (r *Relaxation) NextCuts() (cuts []Cut) {
	const pressing = 0.1 // the least ratio of a multiplier to its slack
	multipliers := r.solution.Dual("cuts")
	for _, n := range r.neurons {
		if len(n.cuts) > 0 {
			for i, slack := range r.solution.Vec(n.cutValues) {
				if math.Abs(multipliers[i]) > pressing*slack {
					cuts = append(cuts, n.cuts[i])
				}
			}
			multipliers = multipliers[len(n.cuts):]
		}
		if n.kinked() {
			cuts = append(cuts, n.violatedProducts()...)
		} else {
			cuts = append(cuts, n.violatedCurves()...)
		}
	}
	return cuts
}

// worthAdding is the least violation for which a cut of unit size is added.
const worthAdding = 1e-4

// violatedCurves returns for each neuron the cut that is violated most, of those at
// some points along its interval.
func (n *neurons) violatedCurves() (cuts []Cut) {
	const points = 9
	var values [][]float64
	for _, term := range n.terms() {
		values = append(values, n.solution.Vec(term))
	}
	for e, i := range n.section.Form.Loose {
		worst, least := Cut{}, 0.0
		for point := range points {
			at := n.section.V.Lo[i] + n.section.V.Radius(i)*float64(2*point+1)/points
			for _, kind := range []cutKind{chord, aboveParabola, belowParabola} {
				row, ok := n.curveCut(kind, e, at)
				value := row.terms[constantTerm]
				for term, of := range values {
					value += row.terms[term] * of[e]
				}
				if ok && value < least {
					worst, least = Cut{kind: kind, stage: n.step, neuron: i, at: at}, value
				}
			}
		}
		if least < -worthAdding {
			cuts = append(cuts, worst)
		}
	}
	return cuts
}

// violatedProducts returns the most negative products of two factors, up to two for each neuron.
func (n *neurons) violatedProducts() (cuts []Cut) {
	products, loose := n.solution.Sym(n.w.Outer(n.factors)), n.section.Form.Loose
	var pairs [][2]int
	for a := range 2 * len(loose) {
		for b := a + 1; b < len(n.names); b++ {
			if products.At(a, b) < -worthAdding {
				pairs = append(pairs, [2]int{a, b})
			}
		}
	}
	slices.SortStableFunc(pairs, func(x, y [2]int) int { return cmp.Compare(products.At(x[0], x[1]), products.At(y[0], y[1])) })
	for _, pair := range pairs[:min(len(pairs), 2*len(loose))] {
		a, b := pair[0], pair[1]
		cuts = append(cuts, Cut{kind: product, stage: n.step, neuron: loose[a%len(loose)], factors: [2]int{n.names[a], n.names[b]}})
	}
	return cuts
}
