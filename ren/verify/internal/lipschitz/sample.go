package lipschitz

import (
	"context"
	"math"
	"math/rand/v2"

	"github.com/reins/reins/internal/dense"
	"github.com/reins/reins/ren/network"
)

// pairSearch moves pairs of points x ± width·d apart in the output, while their
// width shrinks. A wide pair sees past kinks, and a narrow one follows the Jacobian.
type pairSearch struct {
	layers []network.Layer
	x, d   dense.Matrix // a row for each pair
	scale  []float64    // its first width

	// A row for each point: the input and each layer's values, which the gradients
	// overwrite, and each layer's arguments.
	h, v []dense.Matrix
}

// Sample returns the largest slope that a search finds in a valid network, at
// actual inputs and with its biases. The Lipschitz constant is no less.
func Sample(ctx context.Context, n *network.Network, random *rand.Rand) float64 {
	const (
		steps     = 48
		narrowing = 1e-3 // of the width, over all steps
		stepWork  = 2e5  // pairs times weights, where the limits on pairs allow
	)
	weights := 0
	for _, l := range n.Layers {
		weights += l.W.RawMatrix().Rows * (l.W.RawMatrix().Cols + 16)
	}
	s, best := newPairSearch(n, max(8, min(stepWork/weights, 64)), random), 0.0
	for step := 0; step < steps && ctx.Err() == nil; step++ {
		progress := float64(step) / steps
		best = max(best, s.step(math.Pow(narrowing, progress*progress)))
	}
	return best
}

func newPairSearch(n *network.Network, pairs int, random *rand.Rand) *pairSearch {
	inputs, _ := n.Dims()
	s := &pairSearch{layers: n.Layers, x: dense.New(pairs, inputs), d: dense.New(pairs, inputs)}
	s.h = append(s.h, dense.New(2*pairs, inputs))
	for _, l := range n.Layers {
		width := l.W.RawMatrix().Rows
		s.h, s.v = append(s.h, dense.New(2*pairs, width)), append(s.v, dense.New(2*pairs, width))
	}
	// At this length, an input moves the first layer as much as its biases do, or by 1.
	first, mass := n.Layers[0], 0.0
	for i := range first.W.RawMatrix().Rows {
		mass += dense.Dot(first.W.RawRowView(i), first.W.RawRowView(i))
	}
	typical := math.Sqrt(float64(inputs) * max(dense.Dot(first.B, first.B), float64(first.W.RawMatrix().Rows)) / mass)
	for p := range pairs {
		s.scale = append(s.scale, typical*math.Pow(10, 3*(float64(p)+0.5)/float64(pairs)-2))
		for j := range inputs {
			s.x.Set(p, j, random.NormFloat64())
			s.d.Set(p, j, random.NormFloat64())
		}
		normalize(s.d.Row(p))
		dense.Scale(s.scale[p]/norm(s.x.Row(p)), s.x.Row(p))
	}
	return s
}

// step moves every pair once, and returns the largest slope that it meets.
func (s *pairSearch) step(narrowing float64) (best float64) {
	points, outputs := s.h[0], s.h[len(s.layers)]
	for p, scale := range s.scale {
		dense.Combine2(points.Row(2*p), 1, s.x.Row(p), narrowing*scale, s.d.Row(p))
		dense.Combine2(points.Row(2*p+1), 1, s.x.Row(p), -narrowing*scale, s.d.Row(p))
	}
	s.forward()
	for p := range s.scale {
		u := outputs.Row(2 * p)
		dense.Axpy(-1, outputs.Row(2*p+1), u)
		normalize(u)
		copy(outputs.Row(2*p+1), u)
	}
	s.backward()
	for p, scale := range s.scale {
		ahead, behind := points.Row(2*p), points.Row(2*p+1) // gradients of u'output
		if slope := max(norm(ahead), norm(behind)); slope > best && !math.IsInf(slope, 1) {
			best = slope
		}
		dense.Axpy(1, ahead, behind)
		dense.Combine2(ahead, 2, ahead, -1, behind)
		if normalize(behind) > 0 {
			copy(s.d.Row(p), behind)
		}
		normalize(ahead)
		dense.Axpy(0.5*narrowing*scale, ahead, s.x.Row(p))
	}
	return best
}

func (s *pairSearch) forward() {
	for k, l := range s.layers {
		v := s.v[k]
		v.Zero()
		for p := range v.Rows {
			copy(v.Row(p), l.B)
		}
		dense.Gemm(dense.NoTrans, dense.Trans, 1, s.h[k], dense.Matrix(l.W.RawMatrix()), 1, v)
		l.Activation.Apply(s.h[k+1].Data, v.Data)
	}
}

func (s *pairSearch) backward() {
	for k := len(s.layers) - 1; k >= 0; k-- {
		l := s.layers[k]
		l.Activation.Differentiate(s.h[k+1].Data, s.v[k].Data)
		dense.Gemm(dense.NoTrans, dense.NoTrans, 1, s.h[k+1], dense.Matrix(l.W.RawMatrix()), 0, s.h[k])
	}
}
