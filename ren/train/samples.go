package train

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/reins/reins/internal/dense"
	"github.com/reins/reins/internal/parallel"
	"github.com/reins/reins/ren"
	"github.com/reins/reins/ren/dataset"
)

// span is the samples [from, to).
type span struct{ from, to int }

func (s span) len() int { return s.to - s.from }

func (s span) rows() []int {
	rows := make([]int, s.len())
	for i := range rows {
		rows[i] = s.from + i
	}
	return rows
}

// samples is all records, one after another. x or y may have no columns.
type samples struct {
	team *parallel.Team // works on them
	// u is the inputs and then the disturbances, or what some taps read of them.
	// Where x or y was not measured, it is interpolated.
	u, x, y dense.Matrix
	seen    dense.Matrix // for each entry of (x, y): 1 if it counts, else 0
	records []span
}

func gather(d *dataset.Data, team *parallel.Team) samples {
	n, nu := d.Len(), len(d.Inputs)
	s := samples{team: team, u: dense.New(n, nu+len(d.Disturbances)), x: dense.New(n, len(d.States)), y: dense.New(n, len(d.Outputs))}
	s.seen = ones(n, s.x.Cols+s.y.Cols)
	from := 0
	for _, r := range d.Records {
		to := from + r.Len()
		place := func(dst dense.Matrix, first int, src *mat.Dense) {
			if src != nil {
				dst.Slice(from, to, first, first+src.RawMatrix().Cols).CopyFrom(view(src))
			}
		}
		place(s.u, 0, r.U)
		place(s.u, nu, r.D)
		place(s.x, 0, r.X)
		place(s.y, 0, r.Y)
		s.records, from = append(s.records, span{from, to}), to
	}
	s.fillGaps(s.x, 0)
	s.fillGaps(s.y, s.x.Cols)
	return s
}

// fillGaps interpolates the NaNs of a, and marks them in the columns of s.seen from first on.
func (s samples) fillGaps(a dense.Matrix, first int) {
	for j := range a.Cols {
		values := columnOf(a, j)
		for k, v := range values {
			if math.IsNaN(v) {
				s.seen.Set(k, first+j, 0)
			}
		}
		if !floats.HasNaN(values) {
			continue
		}
		for _, r := range s.records {
			dataset.Interpolate(values[r.from:r.to])
		}
		dataset.Interpolate(values) // for records in which it was never measured
		for k, v := range values {
			a.Set(k, j, v)
		}
	}
}

// heard returns the records from their first sample that counts.
func (s samples) heard() (records []span) {
	for _, r := range s.records {
		for r.len() > 0 && slices.Max(s.seen.Row(r.from)) == 0 {
			r.from++
		}
		if r.len() > 0 {
			records = append(records, r)
		}
	}
	return records
}

// transitions returns the samples that are fully measured, and whose next state is too.
func (s samples) transitions() (from []int) {
	for _, r := range s.records {
		for k := r.from; k+1 < r.to; k++ {
			if !slices.Contains(s.seen.Row(k), 0) && !slices.Contains(s.seen.Row(k + 1)[:s.x.Cols], 0) {
				from = append(from, k)
			}
		}
	}
	return from
}

// measured returns (x, y) side by side.
func (s samples) measured() dense.Matrix { return join(s.x, s.y) }

// tapped returns s with u as the taps read it. Before a record begins, each
// signal is taken to have had its first value.
func (s samples) tapped(taps []ren.Tap) samples {
	signals := s.u
	s.u = dense.New(signals.Rows, len(taps))
	for _, r := range s.records {
		for k := r.from; k < r.to; k++ {
			for j, tap := range taps {
				s.u.Set(k, j, signals.At(max(k-tap.Delay, r.from), tap.Signal))
			}
		}
	}
	return s
}

// againstModel returns s with u as the model reads it, and with y and seen for the
// model's outputs, which are the states if it has no output equation.
func againstModel(m *ren.Model, s samples) samples {
	s = s.tapped(m.Wiring())
	if !m.HasOutput() && s.x.Cols > 0 {
		s.y, s.seen = s.x, s.seen.Slice(0, s.seen.Rows, 0, s.x.Cols)
	} else {
		s.seen = s.seen.Slice(0, s.seen.Rows, s.x.Cols, s.seen.Cols)
	}
	return s
}

// withoutHeads returns s with the first n samples of each record, or a third of
// it if that is less, no longer counting. It serves a dead time of n samples,
// during which the outputs answer to inputs that were not recorded.
func (s samples) withoutHeads(n int) samples {
	s.seen = join(s.seen)
	for _, r := range s.records {
		rowRange(s.seen, r.from, r.from+min(n, r.len()/3)).Zero()
	}
	return s
}

// withRecords returns samples whose records consist of the given rows of s.
func (s samples) withRecords(records [][]int) samples {
	s.records = nil
	from := 0
	for _, rows := range records {
		s.records = append(s.records, span{from, from + len(rows)})
		from += len(rows)
	}
	rows := slices.Concat(records...)
	s.u, s.x, s.y, s.seen = pickRows(s.u, rows), pickRows(s.x, rows), pickRows(s.y, rows), pickRows(s.seen, rows)
	return s
}

// excerpt returns about n of the samples, in pieces that are spread over all of them, and
// are long beside a dead time.
func (s samples) excerpt(n, deadTime int) samples {
	pieces := segments(s.records, max(longestSegment, 8*deadTime))
	count := max(1, len(pieces)*n/s.u.Rows)
	if 4*count >= 3*len(pieces) {
		return s
	}
	records := make([][]int, count)
	for i := range records {
		records[i] = pieces[i*len(pieces)/count].rows()
	}
	return s.withRecords(records)
}

// segments cuts each record into equal parts of at most the given length.
func segments(records []span, length int) (all []span) {
	for _, r := range records {
		parts := (r.len() + length - 1) / length
		for i := range parts {
			all = append(all, span{r.from + i*r.len()/parts, r.from + (i+1)*r.len()/parts})
		}
	}
	return all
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

// lastReadings returns each measured signal with its gaps filled by the reading before,
// since interpolation would give away the future.
func (s samples) lastReadings() [][]float64 {
	columns := columnsOf(s.measured())
	for j, column := range columns {
		for _, r := range s.records {
			for k := r.from + 1; k < r.to; k++ {
				if s.seen.At(k, j) == 0 {
					column[k] = column[k-1]
				}
			}
		}
	}
	return columns
}
