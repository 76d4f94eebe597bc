package export

import (
	"errors"

	"github.com/reins/reins/backends/conic"
)

// storedProblem is a canonical problem in the map, with its products still factored.
type storedProblem struct {
	Maximize bool          `json:"maximize"`
	Constant float64       `json:"constant"`
	P        storedColumns `json:"P,omitzero"`
	Q        []float64     `json:"q"`
	A        storedColumns `json:"A,omitzero"`
	B        []float64     `json:"b"`
	Zero     int           `json:"zero"`
	Nonneg   int           `json:"nonneg"`
	SOC      []int         `json:"soc"`
	LMIs     []storedBlock `json:"lmis"`
	PSD      []storedBlock `json:"psd"`
}

type storedColumns struct {
	Rows  int       `json:"rows"`
	Start []int32   `json:"start"`
	Index []int32   `json:"index"`
	Value []float64 `json:"value"`
}

type storedBlock struct {
	Order int           `json:"order"`
	Atoms storedColumns `json:"atoms,omitzero"`
	Const storedTerms   `json:"const"`
	Terms storedTerms   `json:"terms"`
}

type storedTerms struct {
	Index []int32   `json:"index"`
	A     []int32   `json:"a"`
	B     []int32   `json:"b"`
	Coef  []float64 `json:"coef"`
}

func store(p *conic.Problem) storedProblem {
	return storedProblem{
		Maximize: p.Maximize, Constant: p.Constant, P: storedColumns(p.P), Q: p.Q, A: storedColumns(p.A), B: p.B,
		Zero: p.Cones.Zero, Nonneg: p.Cones.Nonneg, SOC: p.Cones.SOC, LMIs: storeBlocks(p.LMIs), PSD: storeBlocks(p.PSD),
	}
}

func storeBlocks(blocks []conic.Block) (stored []storedBlock) {
	for _, b := range blocks {
		stored = append(stored, storedBlock{b.Order, storedColumns(b.Atoms), storeTerms(b.Const), storeTerms(b.Terms)})
	}
	return stored
}

func storeTerms(terms []conic.Term) storedTerms {
	n := len(terms)
	s := storedTerms{make([]int32, n), make([]int32, n), make([]int32, n), make([]float64, n)}
	for k, t := range terms {
		s.Index[k], s.A[k], s.B[k], s.Coef[k] = t.Index, t.A, t.B, t.Coef
	}
	return s
}

// restore returns the problem, which is yet to be validated.
func (s *storedProblem) restore() (*conic.Problem, error) {
	lmis, lmiErr := restoreBlocks(s.LMIs)
	psd, psdErr := restoreBlocks(s.PSD)
	return &conic.Problem{
		Maximize: s.Maximize, Constant: s.Constant, P: conic.Columns(s.P), Q: s.Q, A: conic.Columns(s.A), B: s.B,
		Cones: conic.Cones{Zero: s.Zero, Nonneg: s.Nonneg, SOC: s.SOC}, LMIs: lmis, PSD: psd,
	}, errors.Join(lmiErr, psdErr)
}

func restoreBlocks(stored []storedBlock) (blocks []conic.Block, err error) {
	for _, b := range stored {
		if !b.Const.even() || !b.Terms.even() {
			return nil, errors.New("the lists of a block's terms differ in length")
		}
		blocks = append(blocks, conic.Block{Order: b.Order, Atoms: conic.Columns(b.Atoms), Const: b.Const.restore(), Terms: b.Terms.restore()})
	}
	return blocks, nil
}

func (s storedTerms) even() bool {
	return len(s.Index) == len(s.Coef) && len(s.A) == len(s.Coef) && len(s.B) == len(s.Coef)
}

func (s storedTerms) restore() []conic.Term {
	terms := make([]conic.Term, len(s.Coef))
	for k := range terms {
		terms[k] = conic.Term{Index: s.Index[k], A: s.A[k], B: s.B[k], Coef: s.Coef[k]}
	}
	return terms
}
