package train

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/reins/reins/internal/dense"
	"github.com/reins/reins/ren"
	"github.com/reins/reins/ren/dataset"
)

// span is the samples [from, to).
type span struct{ from, to int }

func (s span) len() int { return s.to - s.from }

// samples is all records, one after another. x or y may have no columns.
type samples struct {
	u, x, y dense.Matrix
	records []span
}

func gather(d *dataset.Data) samples {
	n := d.Len()
	s := samples{u: dense.New(n, len(d.Inputs)), x: dense.New(n, len(d.States)), y: dense.New(n, len(d.Outputs))}
	from := 0
	for _, r := range d.Records {
		to := from + r.Len()
		place := func(dst dense.Matrix, src *mat.Dense) {
			if src != nil {
				dst.Slice(from, to, 0, dst.Cols).CopyFrom(dense.Matrix(src.RawMatrix()))
			}
		}
		place(s.u, r.U)
		place(s.x, r.X)
		place(s.y, r.Y)
		s.records, from = append(s.records, span{from, to}), to
	}
	return s
}

// longest returns the length of the longest span.
func longest(spans []span) int {
	return slices.MaxFunc(spans, func(a, b span) int { return a.len() - b.len() }).len()
}

// signalsOf returns the range of each column.
func signalsOf(names []string, a dense.Matrix) ren.Signals {
	s := ren.Signals{Names: names}
	for j := range a.Cols {
		lo, hi := math.Inf(1), math.Inf(-1)
		for k := range a.Rows {
			lo, hi = min(lo, a.At(k, j)), max(hi, a.At(k, j))
		}
		s.Min, s.Max = append(s.Min, lo), append(s.Max, hi)
	}
	return s
}
