package lipschitz

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/reins/reins/internal/dense"
	"github.com/reins/reins/ren"
	"github.com/reins/reins/ren/internal/ball"
	"github.com/reins/reins/ren/network"
)

// chain is a network reduced to what its Lipschitz bounds depend on: hidden
// layers that each end with an activation, then a linear output layer.
type chain struct {
	layers []layer
	// exponents has, for each layer of the network, the power of two that its
	// weights were divided by. That keeps all figures near 1, whatever the units.
	exponents []int
	onBox     []slopes // of each layer of the network, if they are those on a box
	// narrow says that some slopes may be known almost exactly, as on a box or in a skip connection.
	narrow bool
	host   dense.Runner
}

type layer struct {
	weights ball.Mat
	w       dense.Matrix // their midpoints
	slopes

	// block is how many neurons in a row share a multiplier. A Householder block
	// does not lengthen differences, which reads as slopes in [-1, 1] for its sum.
	block      int
	reflection ren.Activation // if the layer is a Householder one
	kinks      slopes         // and then the slopes of the ReLU in each block
}

// with returns l with other weights.
func (l layer) with(weights ball.Mat) layer {
	l.weights, l.w = weights, midpoints(weights)
	return l
}

func linearLayer(weights ball.Mat) layer {
	return layer{slopes: uniformSlopes(weights.Rows(), 1, 1), block: 1}.with(weights)
}

func midpoints(m ball.Mat) dense.Matrix {
	if m.Rows() == 0 || m.Cols() == 0 {
		return dense.New(m.Rows(), m.Cols())
	}
	return dense.Matrix(m.Mid().RawMatrix())
}

// newChain reduces a valid network with the given slopes. It chooses the exponents
// if they are nil.
//
// Linear layers are multiplied into the next one, and diagonal layers join the
// slopes before them. At the input and the output, slopes count as their steepest,
// which loses nothing.
func newChain(n *network.Network, all []slopes, exponents []int, host dense.Runner) chain {
	if exponents == nil {
		exponents = balance(n, all)
	}
	c := chain{exponents: slices.Clone(exponents), narrow: n.Skips(), host: host}
	inputs, _ := n.Dims()
	open, bends := layer{slopes: uniformSlopes(inputs, 1, 1), block: 1}, false // with no weights at first
	for k, l := range n.Layers {
		if diagonal := l.Diagonal(); diagonal != nil {
			open.slopes, c.exponents[k] = open.then(slopes{diagonal, diagonal}).then(all[k]), 0
			bends = bends || l.Activation.Kind != ren.Linear
			continue
		}
		weights := scaledWeights(l, exponents[k])
		switch {
		case open.w.Rows == 0:
			weights = scaledColumns(weights, open.steepest)
		case bends:
			c.layers = append(c.layers, open)
		default:
			weights = ball.On(host).Mul(weights, open.weights.ScaleRows(func(i int) ball.Num { return ball.Between(open.least[i], open.greatest[i]) }))
		}
		open, bends = layer{slopes: all[k], block: l.Activation.Block()}.with(weights), l.Activation.Kind != ren.Linear
		if l.Activation.Kind == ren.Householder {
			open.reflection, open.kinks, open.slopes = l.Activation, all[k], uniformSlopes(l.Width(), -1, 1)
		}
	}
	if open.w.Rows == 0 {
		c.layers = []layer{linearLayer(ball.Column([]float64{open.steepestOfAll()}))}
		return c
	}
	c.layers = append(c.layers, linearLayer(open.steepened()))
	return c
}

// balance returns exponents with which the layers so far neither grow nor shrink a
// typical input.
func balance(n *network.Network, all []slopes) []int {
	exponents, excess := make([]int, len(n.Layers)), 0.0
	for k, l := range n.Layers {
		gain := all[k].steepestOfAll()
		if l.Activation.Kind == ren.Householder {
			gain = 1
		}
		rows, cols := l.W.Dims()
		gain *= frobenius(l) / math.Sqrt(float64(min(rows, cols)))
		if gain > 0 && !math.IsInf(gain, 1) {
			excess += math.Log2(gain)
		}
		if l.Diagonal() == nil {
			exponents[k] = int(math.Round(excess))
			excess -= float64(exponents[k])
		}
	}
	return exponents
}

func frobenius(l network.Layer) float64 {
	if diagonal := l.Diagonal(); diagonal != nil {
		return floats.Norm(diagonal, 2)
	}
	return l.Dense().Norm(2)
}

// scaledWeights returns those of a dense layer, divided by 2 to the exponent.
func scaledWeights(l network.Layer, exponent int) ball.Mat {
	w := dense.Matrix(l.Dense().RawMatrix())
	half, rest := math.Ldexp(1, -exponent/2), math.Ldexp(1, exponent/2-exponent) // as the whole may overflow
	return ball.New(w.Rows, w.Cols, func(i, j int) ball.Num {
		if w.At(i, j) == 0 {
			return ball.Num{}
		}
		return ball.Exact(awayFromZero(w.At(i, j) * half * rest))
	})
}

// awayFromZero stands for a number that is not zero but may have underflowed.
func awayFromZero(x float64) float64 {
	const smallestNormal = 0x1p-1022
	return math.Copysign(max(math.Abs(x), smallestNormal), x)
}

// scaledColumns returns m with column j multiplied by factor(j).
func scaledColumns(m ball.Mat, factor func(j int) float64) ball.Mat {
	if allOnes(m.Cols(), factor) {
		return m
	}
	return ball.New(m.Rows(), m.Cols(), func(i, j int) ball.Num { return m.At(i, j).Mul(ball.Exact(factor(j))) })
}

// steepened returns the weights with each row multiplied by its steepest slope.
func (l layer) steepened() ball.Mat {
	if allOnes(l.w.Rows, l.steepest) {
		return l.weights
	}
	return l.weights.ScaleRows(func(i int) ball.Num { return ball.Exact(l.steepest(i)) })
}

func allOnes(n int, factor func(int) float64) bool {
	for i := range n {
		if factor(i) != 1 {
			return false
		}
	}
	return true
}

// exponent returns the power of two by which the chain's bounds are below the network's.
func (c chain) exponent() (sum int) {
	for _, exponent := range c.exponents {
		sum += exponent
	}
	return sum
}

// unscaled turns a bound on the chain into one on the network.
func (c chain) unscaled(bound float64) float64 {
	if bound == 0 {
		return 0
	}
	return awayFromZero(math.Ldexp(bound, c.exponent()))
}

func (c chain) hidden() []layer { return c.layers[:len(c.layers)-1] }
func (c chain) output() layer   { return c.layers[len(c.layers)-1] }
func (c chain) inputs() int     { return c.layers[0].w.Cols }

// neurons counts the hidden neurons.
func (c chain) neurons() (count int) {
	for _, l := range c.hidden() {
		count += l.w.Rows
	}
	return count
}

// newLocalChain is newChain for slopes on a box, where dead neurons should not count
// toward the chain's size.
func newLocalChain(n *network.Network, all []slopes, exponents []int, host dense.Runner) chain {
	c := newChain(n, all, exponents, host)
	c.onBox, c.narrow = all, true
	if live, connected := c.pruned(); connected {
		return live
	}
	return c
}

// narrowed returns a chain with the same bounds, but for rounding on the safe
// side, and no more inputs or outputs than the layers beside them have neurons.
func (c chain) narrowed() chain {
	host := ball.On(c.host)
	c.layers = slices.Clone(c.layers)
	c.layers[0] = c.layers[0].with(host.CoveringRoot(c.layers[0].weights))
	if out := c.output(); out.w.Rows > out.w.Cols {
		c.layers[len(c.layers)-1] = linearLayer(host.CoveringRoot(out.weights.T()).T())
	}
	return c
}

// widened returns a chain in which no slope is known so well that its multiplier,
// which grows as 1/radius, would be lost to rounding. The steepest slopes stay.
func (c chain) widened() chain {
	c.layers = slices.Clone(c.layers)
	for k, l := range c.hidden() {
		share := 8 * math.Sqrt(c.margin(k, searching)) // which about balances the two losses
		s := slopes{slices.Clone(l.least), slices.Clone(l.greatest)}
		for i := range s.least {
			if s.centre(i) > 0 {
				s.least[i] = min(s.least[i], s.greatest[i]*(1-share))
			} else {
				s.greatest[i] = max(s.greatest[i], s.least[i]*(1-share))
			}
		}
		c.layers[k].slopes = s
	}
	return c
}

// product returns the product of the layers' norms, with their steepest slopes.
func (c chain) product() float64 {
	norms := make([]float64, len(c.layers))
	c.host.Team().For(len(norms), func(_, k int) { norms[k] = ball.On(c.host).Norm(c.layers[k].steepened()) })
	bound := ball.Exact(1)
	for _, norm := range norms {
		bound = bound.Mul(ball.Exact(norm))
	}
	return bound.Upper()
}
