package relax

import (
	"math"
	"slices"

	"github.com/reins/reins/internal/dense"
	"github.com/reins/reins/modeling"
	"github.com/reins/reins/ren/internal/ball"
	"github.com/reins/reins/ren/qc"
)

// neurons writes the constraints of a block's loose neurons. With v = centre +
// length·t for a signal t of unit length, each is a product of two affine
// functions of (t, e). Expanded, all of a neuron's rows share the one dense vector
// t, and a solver's work grows with the square of the number of those.
type neurons struct {
	*block
	step             int
	centres, lengths []float64
	spreads, doubts  []float64 // of t, and of v
	t, e, tt, te, ee modeling.Vec

	// factors are affine functions that no contender makes negative: the p of every loose
	// ReLU, then every q, and then the distances of the point from the faces of its box.
	factors modeling.Vec
	names   []int // of the factors: rising numbers that mean the same in any tube

	cuts      []Cut
	cutValues modeling.Vec
}

// addNeurons adds the interval of each loose neuron, the complementarity of a
// ReLU, and the cuts.
func (b *block) addNeurons(cuts []Cut) {
	form, cols := &b.section.Form, b.point.Cols
	count := len(form.Loose)
	if count == 0 {
		return
	}
	n := &neurons{block: b, step: len(b.inputs), centres: make([]float64, count), lengths: make([]float64, count)}
	signals := dense.New(count, cols)
	var intervals []quadratic
	var confined []int
	for e, i := range form.Loose {
		signal := signals.Row(e)
		doubt := b.rewrite(signal, form.V.Row(i))
		mid, radius, binds := interval(signal, doubt, b.section.V.Lo[i], b.section.V.Hi[i])
		n.centres[e], signal[0] = signal[0], 0
		n.lengths[e] = normalise(signal)
		n.spreads, n.doubts = append(n.spreads, ball.Spread(signal)), append(n.doubts, doubt)
		if binds {
			aboveLo, belowHi := linear{neuron: e, t: n.lengths[e], c: radius - mid}, linear{neuron: e, t: -n.lengths[e], c: radius + mid}
			intervals = append(intervals, aboveLo.unit().times(belowHi.unit()))
			confined = append(confined, e)
		}
	}
	n.t, n.e = affine(signals, b.w.Vec), b.w.Slice(cols-1-count, cols-1)
	n.tt, n.te, n.ee = b.w.Times(n.t, n.t), b.w.Times(n.t, n.e), b.w.Times(n.e, n.e)
	n.require("arguments", n.moments(intervals).Nonneg(), confined...)
	if n.kinked() {
		n.addKinks()
		n.addFaces()
	}
	n.addCuts(cuts)
	b.neurons = append(b.neurons, n)
}

func (n *neurons) kinked() bool { return n.Problem.Model.Activation.PiecewiseLinear() }

// factor returns a factor of loose neuron e, relative to the point (v, z) of its graph.
func (n *neurons) factor(f qc.Factor, e int, v, z float64) linear {
	strip := n.section.Form.Strips[n.section.Form.Loose[e]]
	l := linear{
		neuron: e, t: (f.V + f.W*strip.Slope) * n.lengths[e], e: f.W * strip.Radius,
		c: f.V*(n.centres[e]-v) + f.W*(strip.Slope*n.centres[e]+strip.Centre-z),
	}
	l.size = math.Abs(l.t)*n.spreads[e] + math.Abs(l.e) + math.Abs(l.c)
	rounding := ball.FormulaError(math.Abs(v) + math.Abs(z) + math.Abs(n.centres[e]) + math.Abs(strip.Centre) + n.lengths[e]*n.spreads[e])
	l.doubt = (math.Abs(f.V) + math.Abs(f.W)) * (n.doubts[e] + rounding)
	return l
}

// moments returns the lifted values of the quadratics.
func (n *neurons) moments(rows []quadratic) modeling.Vec {
	picked := make([]int, len(rows))
	var weights [len(quadratic{}.terms)][]float64
	for i, row := range rows {
		picked[i] = row.neuron
		for term, weight := range row.terms {
			weights[term] = append(weights[term], weight)
		}
	}
	total := modeling.ConstVec(weights[constantTerm])
	for term, moment := range n.terms() {
		total = total.Add(moment.Pick(picked...).MulElem(weights[term]))
	}
	return total
}

// terms returns what the coefficients of a quadratic multiply, but for the constant.
func (n *neurons) terms() []modeling.Vec { return []modeling.Vec{n.tt, n.te, n.ee, n.t, n.e} }

// values returns the factors themselves, raised by their doubts, one for each neuron in order.
func (n *neurons) values(factors []linear) modeling.Vec {
	var byT, byE, constants []float64
	for _, f := range factors {
		f = f.unit()
		byT, byE, constants = append(byT, f.t), append(byE, f.e), append(constants, f.c+f.doubt)
	}
	return modeling.Sum(n.t.MulElem(byT), n.e.MulElem(byE), modeling.ConstVec(constants))
}

// addKinks adds p ≥ 0, q ≥ 0 and pq = 0.
func (n *neurons) addKinks() {
	first, second, _ := qc.Complements(n.Problem.Model.Activation)
	var p, q []linear
	var products []quadratic
	var doubts []float64
	for e := range n.centres {
		p, q = append(p, n.factor(first, e, 0, 0)), append(q, n.factor(second, e, 0, 0))
		products = append(products, p[e].unit().times(q[e].unit()))
		doubts = append(doubts, products[e].doubt)
	}
	n.factors = modeling.Stack(n.values(p), n.values(q))
	for side := range 2 {
		for _, i := range n.section.Form.Loose {
			n.names = append(n.names, side*n.Problem.NZ+i)
		}
	}
	all := n.everyNeuron()
	n.require("relu", n.factors.Nonneg(), slices.Concat(all, all)...)
	n.equate("complements", n.moments(products), doubts)
	n.own("complements", all)
}

// addFaces adds the factors of the faces. Their products with p and q tie each
// neuron to the limits of the inputs, and to the splits of a tree.
func (n *neurons) addFaces() {
	box := n.section.S
	for j := range box.Lo {
		signal := n.point.Row(j)
		mid, radius, _ := interval(signal, n.pointDoubts[j], box.Lo[j], box.Hi[j])
		if !(radius > 0) {
			continue
		}
		for side, sign := range []float64{1, -1} {
			face := slices.Clone(signal)
			dense.Scale(sign, face)
			face[0] = radius - sign*mid
			normalise(face)
			n.factors = modeling.Stack(n.factors, n.expression(face))
			n.names = append(n.names, 2*(n.Problem.NZ+j)+side)
		}
	}
}
