package network

import (
	"errors"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/reins/reins/internal/files"
)

// Attention is a layer of multi-head dot-product self-attention. It maps n
// tokens of d features, the rows of X, to
//
//	H X + Σ softmax(X WQ WK' X' / √k) X WV WO
//
// with the sum over the heads, the softmax along rows, and k the width of WQ.
type Attention struct {
	H     *mat.Dense // n × n: the identity for a residual connection
	Heads []Head
}

// Head is one head of an [Attention] layer.
type Head struct {
	WQ, WK *mat.Dense // d × k
	WV, WO *mat.Dense // d × r and r × d
}

// Validate checks that the layer fits the given numbers of tokens and features.
func (a Attention) Validate(tokens, features int) error {
	if len(a.Heads) == 0 {
		return errors.New("the layer has no heads")
	}
	if err := files.Rows(a.H).Check("H", tokens, tokens); err != nil {
		return err
	}
	for k, h := range a.Heads {
		if h.WQ == nil || h.WV == nil {
			return fmt.Errorf("head %d: WQ or WV is missing", k+1)
		}
		keys, values := h.WQ.RawMatrix().Cols, h.WV.RawMatrix().Cols
		for _, err := range []error{
			files.Rows(h.WQ).Check("WQ", features, keys), files.Rows(h.WK).Check("WK", features, keys),
			files.Rows(h.WV).Check("WV", features, values), files.Rows(h.WO).Check("WO", values, features),
		} {
			if err != nil {
				return fmt.Errorf("head %d: %w", k+1, err)
			}
		}
	}
	return nil
}

// Apply returns the layer's output at x.
func (a Attention) Apply(x mat.Matrix) *mat.Dense {
	var out mat.Dense
	out.Mul(a.H, x)
	for _, h := range a.Heads {
		var weights, term mat.Dense
		weights.Product(x, h.WQ, h.WK.T(), x.T())
		weights.Scale(1/math.Sqrt(float64(h.WQ.RawMatrix().Cols)), &weights)
		for i := range weights.RawMatrix().Rows {
			row := weights.RawRowView(i)
			total := floats.LogSumExp(row)
			for j, logit := range row {
				row[j] = math.Exp(logit - total)
			}
		}
		term.Product(&weights, x, h.WV, h.WO)
		out.Add(&out, &term)
	}
	return &out
}
