package cbf

import (
	"cmp"
	"slices"

	"github.com/reins/reins/backends/conic"
	"github.com/reins/reins/backends/internal/scan"
	"github.com/reins/reins/internal/dense"
)

// takeQuadratic removes the last variable t and the last cone, and returns the
// lower triangle of W'W, if they say no more than that the cost has a term
// t ≥ ½|Wx|². That is how [Write] states a quadratic cost. The file's comment is
// not trusted, since the file may have been edited.
func (r *reader) takeQuadratic(sign float64) (none conic.Columns) {
	if !r.marked || len(r.rows.cones) == 0 || len(r.variables.cones) == 0 {
		return none
	}
	last, domain := &r.rows.cones[len(r.rows.cones)-1], &r.variables.cones[len(r.variables.cones)-1]
	t, first := int32(r.variables.size-1), int32(r.rows.size-last.size)
	cost, tCost := splitAt(r.cost, t)
	b, bTail := splitAt(r.b, first)
	a, tRow := splitAt(r.a, first)
	tRow, squares := splitAt(tRow, first+2)
	hasT := func(c scan.Cell) bool { return c.Col == t }
	addsVariables := func(c cone) bool { return c.weights != nil && (c.size > 3 || len(c.weights) > 2) }
	asWritten := last.kind == "QR" && len(r.variables.cones) == 1 && domain.kind == "F" && domain.size > 0 &&
		!slices.ContainsFunc(r.rows.cones, addsVariables) &&
		isOnly(tCost, t, 0, sign) && isOnly(tRow, first, t, 1) && isOnly(bTail, first+1, 0, 1) &&
		!slices.ContainsFunc(a, hasT) && !slices.ContainsFunc(squares, hasT) &&
		!reaches(r.lmis, t) && !reaches(r.psd, first)
	if !asWritten {
		return none
	}
	lower, fits := gram(squares, int(t))
	if !fits {
		return none
	}
	r.cost, r.b, r.a = cost, b, a
	r.rows = product{int(first), r.rows.cones[:len(r.rows.cones)-1]}
	r.variables.size--
	domain.size--
	return lower
}

// splitAt cuts sorted cells before the first of the given row or a later one.
func splitAt(cells scan.Cells, row int32) (before, from scan.Cells) {
	k, _ := slices.BinarySearchFunc(cells, row, func(c scan.Cell, row int32) int { return cmp.Compare(c.Row, row) })
	return cells[:k], cells[k:]
}

func isOnly(cells scan.Cells, row, col int32, value float64) bool {
	return len(cells) == 1 && cells[0].Row == row && cells[0].Col == col && cells[0].Value == value
}

// reaches reports whether a block has a matrix of the given index or a later one.
func reaches(blocks []block, matrix int32) bool {
	return slices.ContainsFunc(blocks, func(b block) bool { return len(b.family) > 0 && b.family[len(b.family)-1].Matrix >= matrix })
}

// gram returns the lower triangle of W'W, given the sorted cells of W. It gives up
// if that is far larger than W, which is then the better form.
func gram(w scan.Cells, order int) (lower conic.Columns, fits bool) {
	most := scan.Affordable(len(w))
	uses := make([][]int32, order) // the cells of each column
	for k, c := range w {
		uses[c.Col] = append(uses[c.Col], int32(k))
	}
	lower.Rows = order
	sums := make([]dense.Tally, order)
	for _, cells := range uses {
		var touched []int32
		for _, k := range cells {
			for _, c := range w[k:] {
				if c.Row != w[k].Row {
					break
				}
				if sums[c.Col] == (dense.Tally{}) {
					touched = append(touched, c.Col)
				}
				sums[c.Col].Add(w[k].Value*c.Value, 0)
			}
		}
		slices.Sort(touched)
		var rows []int32
		var values []float64
		for _, i := range touched {
			if value := sums[i].Value(); value != 0 {
				rows, values = append(rows, i), append(values, value)
			}
			sums[i] = dense.Tally{}
		}
		lower.Append(rows, values)
		if len(lower.Value) > most {
			return conic.Columns{}, false
		}
	}
	return lower, true
}
