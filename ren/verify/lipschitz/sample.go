package lipschitz

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/reins/reins/internal/dense"
	"github.com/reins/reins/ren/network"
)

// pairSearch moves pairs of points x ± width·d apart in the output, while their
// width shrinks. A wide pair sees past kinks, and a narrow one follows the Jacobian.
type pairSearch struct {
	host   dense.Runner
	layers []network.Layer
	box    *Box         // that the points stay in, or nil
	x, d   dense.Matrix // a row for each pair
	scale  []float64    // its first width

	// A row for each point: the input and each layer's values, which the gradients
	// overwrite, and each layer's arguments.
	h, v []dense.Matrix
}

// sample returns the largest slope that a search finds in a valid problem, at
// actual inputs and with the biases. The Lipschitz constant is no less.
func sample(ctx context.Context, host dense.Runner, p *Problem, random *rand.Rand) float64 {
	const (
		steps      = 48
		narrowing  = 1e-3    // of the width, over all steps
		stepWork   = 2e5     // pairs times weights, where the limits on pairs allow
		mostValues = 1 << 19 // pairs times neurons, if there is more than one pair
	)
	weights, neurons := 0, 0
	for _, l := range p.Layers {
		rows, cols := l.W.Dims()
		weights, neurons = weights+rows*(cols+16), neurons+rows
	}
	pairs := min(max(8, stepWork/weights), 64, 1+mostValues/neurons)
	s, best := newPairSearch(host, p, pairs, random), 0.0
	for step := 0; step < steps && ctx.Err() == nil; step++ {
		progress := float64(step) / steps
		best = max(best, s.step(math.Pow(narrowing, progress*progress)))
	}
	// On a small box, differences of outputs are mostly rounding, and point the wrong way.
	for step := 0; step < steps && p.Box != nil && ctx.Err() == nil; step++ {
		best = max(best, s.powerStep())
	}
	return best
}

func newPairSearch(host dense.Runner, p *Problem, pairs int, random *rand.Rand) *pairSearch {
	inputs, _ := p.Dims()
	s := &pairSearch{host: host, layers: p.Layers, box: p.Box, x: dense.New(pairs, inputs), d: dense.New(pairs, inputs)}
	s.h = append(s.h, dense.New(2*pairs, inputs))
	for _, l := range p.Layers {
		s.h, s.v = append(s.h, dense.New(2*pairs, l.Width())), append(s.v, dense.New(2*pairs, l.Width()))
	}
	// At this length, an input moves the first layer as much as its biases do, or by 1.
	first := p.Layers[0]
	mass := frobenius(first)
	typical := math.Sqrt(float64(inputs)*max(dense.Dot(first.B, first.B), float64(first.Width()))) / mass
	if p.Box != nil {
		typical = norm(p.Box.Radius) / 5
	}
	for pair := range pairs {
		s.scale = append(s.scale, typical*math.Pow(10, 3*(float64(pair)+0.5)/float64(pairs)-2))
		x, d := s.x.Row(pair), s.d.Row(pair)
		for j := range inputs {
			x[j], d[j] = random.NormFloat64(), random.NormFloat64()
		}
		normalize(d)
		if p.Box == nil {
			dense.Scale(s.scale[pair]/norm(x), x)
			continue
		}
		for j := range x {
			x[j] = p.Box.Centre[j] + p.Box.Radius[j]*math.Erf(x[j]/math.Sqrt2)
		}
	}
	return s
}

// confine moves a point into the box, and off its faces, where kinks tend to lie.
func (s *pairSearch) confine(x []float64) {
	const inside = 1 - 1e-6
	for j := 0; s.box != nil && j < len(x); j++ {
		reach := inside * s.box.Radius[j]
		x[j] = s.box.Centre[j] + min(max(x[j]-s.box.Centre[j], -reach), reach)
	}
}

// largestGradient returns the greatest length of a row of the input, after a pass backward.
func (s *pairSearch) largestGradient() (best float64) {
	for i := range s.h[0].Rows {
		if slope := norm(s.h[0].Row(i)); slope > best && !math.IsInf(slope, 1) && !s.host.Stopped() {
			best = slope
		}
	}
	return best
}

// powerStep leaves the points where they are, and turns their gradients toward the
// steepest direction there.
func (s *pairSearch) powerStep() float64 {
	for k, l := range s.layers {
		s.multiply(l, dense.Trans, s.h[k], s.h[k+1])
		s.onNeurons(k, l.Activation.Differentiate)
	}
	outputs := s.h[len(s.layers)]
	for i := range outputs.Rows {
		normalize(outputs.Row(i))
	}
	s.backward()
	return s.largestGradient()
}

// step moves every pair once, and returns the largest slope that it meets.
func (s *pairSearch) step(narrowing float64) float64 {
	points, outputs := s.h[0], s.h[len(s.layers)]
	for p, scale := range s.scale {
		dense.Combine2(points.Row(2*p), 1, s.x.Row(p), narrowing*scale, s.d.Row(p))
		dense.Combine2(points.Row(2*p+1), 1, s.x.Row(p), -narrowing*scale, s.d.Row(p))
		s.confine(points.Row(2 * p))
		s.confine(points.Row(2*p + 1))
	}
	s.forward()
	for p := range s.scale {
		u := outputs.Row(2 * p)
		dense.Axpy(-1, outputs.Row(2*p+1), u)
		if normalize(u) == 0 {
			u[p%len(u)] = 1
		}
		copy(outputs.Row(2*p+1), u)
	}
	s.backward()
	best := s.largestGradient()
	for p, scale := range s.scale {
		ahead, behind := points.Row(2*p), points.Row(2*p+1) // gradients of u'output
		dense.Axpy(1, ahead, behind)
		dense.Combine2(ahead, 2, ahead, -1, behind)
		if normalize(behind) > 0 {
			copy(s.d.Row(p), behind)
		}
		normalize(ahead)
		dense.Axpy(0.5*narrowing*scale, ahead, s.x.Row(p))
		s.confine(s.x.Row(p))
	}
	return best
}

// multiply sets to = from·op(W).
func (s *pairSearch) multiply(l network.Layer, op dense.Op, from, to dense.Matrix) {
	diagonal := l.Diagonal()
	if diagonal == nil {
		s.host.Gemm(dense.NoTrans, op, 1, from, dense.Matrix(l.Dense().RawMatrix()), 0, to)
		return
	}
	for i := range to.Rows {
		floats.MulTo(to.Row(i), from.Row(i), diagonal)
	}
}

// onNeurons calls f with the values and the arguments of layer k, but for those that it passes.
func (s *pairSearch) onNeurons(k int, f func(h, v []float64)) {
	h, v := s.h[k+1], s.v[k]
	neurons := s.layers[k].Neurons()
	for i := range v.Rows {
		f(h.Row(i)[:neurons], v.Row(i)[:neurons])
	}
}

func (s *pairSearch) forward() {
	for k, l := range s.layers {
		v := s.v[k]
		s.multiply(l, dense.Trans, s.h[k], v)
		for p := 0; p < v.Rows && l.B != nil; p++ {
			floats.Add(v.Row(p), l.B)
		}
		copy(s.h[k+1].Data, v.Data)
		s.onNeurons(k, l.Activation.Apply)
	}
}

func (s *pairSearch) backward() {
	for k, l := range slices.Backward(s.layers) {
		s.onNeurons(k, l.Activation.Differentiate)
		s.multiply(l, dense.NoTrans, s.h[k+1], s.h[k])
	}
}
