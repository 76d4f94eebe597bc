package network

import (
	"slices"

	"github.com/reins/reins/internal/dense"
)

// signal is a tensor that is an affine function of h, the output of the layers
// so far. Affine operators are folded into it, and an activation closes a layer.
//
// Entry k is scale·(Wh)[source] + bias, so that operators which act entry by
// entry need no matrix.
type signal struct {
	shape   []int
	entries []signalEntry
	w       dense.Matrix // with no rows, the identity
	inputs  int          // the length of h

	layers  []Layer
	weights int // in those layers
}

type signalEntry struct {
	source      int
	scale, bias float64
}

// reset makes the signal h itself.
func (s *signal) reset(shape []int) error {
	n, err := count(shape...)
	if err != nil || n > MaxWidth {
		return errTooManyWeights
	}
	s.shape, s.entries, s.w, s.inputs = shape, make([]signalEntry, n), dense.Matrix{}, n
	for k := range s.entries {
		s.entries[k] = signalEntry{k, 1, 0}
	}
	return nil
}

func (s *signal) rearrange(shape, places []int) {
	if s.shape = shape; places != nil {
		s.entries = pick(s.entries, places)
	}
}

// newMatrix returns a zero matrix for [signal.multiply], if it is within the limits.
func (s *signal) newMatrix(rows int) (dense.Matrix, error) {
	if n, err := count(rows, max(len(s.entries), s.inputs)); err != nil || s.weights+n > MaxWeights {
		return dense.Matrix{}, errTooManyWeights
	}
	if rows == 0 {
		return dense.Matrix{}, errTruncated
	}
	return dense.New(rows, len(s.entries)), nil
}

// multiply replaces the signal by a·signal, in the given shape. It keeps a.
func (s *signal) multiply(a dense.Matrix, shape []int) {
	entries, row := make([]signalEntry, a.Rows), make([]float64, a.Cols)
	for i := range entries {
		entries[i] = signalEntry{source: i, scale: 1}
		for k, weight := range a.Row(i) {
			e := s.entries[k]
			row[e.source] = weight * e.scale
			entries[i].bias += weight * e.bias
		}
		copy(a.Row(i), row)
	}
	if s.w.Rows > 0 {
		product := dense.New(a.Rows, s.inputs)
		dense.Gemm(dense.NoTrans, dense.NoTrans, 1, a, s.w, 0, product)
		a = product
	}
	s.shape, s.entries, s.w = shape, entries, a
}

// activate closes a layer.
func (s *signal) activate(activation Activation) error {
	if n, err := count(len(s.entries), s.inputs); err != nil || s.weights+n > MaxWeights {
		return errTooManyWeights
	}
	w, bias := dense.New(len(s.entries), s.inputs), make([]float64, len(s.entries))
	for k, e := range s.entries {
		if bias[k] = e.bias; s.w.Rows > 0 {
			dense.Axpy(e.scale, s.w.Row(e.source), w.Row(k))
		} else {
			w.Set(k, e.source, e.scale)
		}
	}
	s.layers, s.weights = append(s.layers, Layer{w.Dense(), bias, activation}), s.weights+len(w.Data)
	return s.reset(s.shape)
}

// finish closes the last layer, unless the signal is just its activation.
func (s *signal) finish() (*Network, error) {
	changed := s.w.Rows > 0 || len(s.layers) == 0
	for k, e := range s.entries {
		changed = changed || e != signalEntry{k, 1, 0}
	}
	if changed {
		if err := s.activate(Activation{}); err != nil {
			return nil, err
		}
	}
	return &Network{Layers: slices.Clip(s.layers)}, nil
}
