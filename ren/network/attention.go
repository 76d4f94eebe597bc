package network

import (
	"cmp"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/reins/reins/internal/files"
)

// Matrix is a list of rows, a [][]float64.
type Matrix = files.Matrix

// Attention is a layer of multi-head dot-product self-attention. It maps n
// tokens of d features, the rows of X, to
//
//	H X + Σ softmax(X WQ WK' X' / √k) X WV WO
//
// with the sum over the heads, the softmax along rows, and k the width of WQ.
type Attention struct {
	// H is n × n, or one number that multiplies X: 1 for a residual connection.
	H Matrix `json:"H,omitempty"`

	// There is one matrix for each head.
	WQ []Matrix `json:"WQ,omitempty"` // d × k
	WK []Matrix `json:"WK,omitempty"` // d × k
	WV []Matrix `json:"WV,omitempty"` // d × r
	WO []Matrix `json:"WO,omitempty"` // r × d
}

// Validate checks that the layer fits the given numbers of tokens and features.
func (a Attention) Validate(tokens, features int) error {
	heads := len(a.WQ)
	if heads == 0 || len(a.WK) != heads || len(a.WV) != heads || len(a.WO) != heads {
		return fmt.Errorf("WQ, WK, WV and WO each need one matrix per head, and have %d, %d, %d and %d", heads, len(a.WK), len(a.WV), len(a.WO))
	}
	if a.H.Check("H", 1, 1) != nil {
		if err := a.H.Check("H", tokens, tokens); err != nil {
			return fmt.Errorf("%w; H may also be 1 for a residual connection, or 0 for none", err)
		}
	}
	for h := range heads {
		_, keys := a.WQ[h].Dims()
		_, values := a.WV[h].Dims()
		keys, values = max(keys, 1), max(values, 1)
		err := cmp.Or(a.WQ[h].Check("WQ", features, keys), a.WK[h].Check("WK", features, keys),
			a.WV[h].Check("WV", features, values), a.WO[h].Check("WO", values, features))
		if err != nil {
			return fmt.Errorf("head %d: %w", h+1, err)
		}
	}
	return nil
}

// Skip returns H as a matrix for that many tokens.
func (a Attention) Skip(tokens int) *mat.Dense {
	if len(a.H) == tokens {
		return a.H.Dense()
	}
	skip := mat.NewDense(tokens, tokens, nil)
	for i := range tokens {
		skip.Set(i, i, a.H[0][0])
	}
	return skip
}

// Apply returns the output of a valid layer at x.
func (a Attention) Apply(x mat.Matrix) *mat.Dense {
	tokens, _ := x.Dims()
	var out mat.Dense
	out.Mul(a.Skip(tokens), x)
	for h, query := range a.WQ {
		var weights, term mat.Dense
		weights.Product(x, query.Dense(), a.WK[h].Dense().T(), x.T())
		weights.Scale(1/math.Sqrt(float64(len(query[0]))), &weights)
		for i := range tokens {
			row := weights.RawRowView(i)
			total := floats.LogSumExp(row)
			for j, logit := range row {
				row[j] = math.Exp(logit - total)
			}
		}
		term.Product(&weights, x, a.WV[h].Dense(), a.WO[h].Dense())
		out.Add(&out, &term)
	}
	return &out
}
