package modeling

import (
	"cmp"
	"slices"

	"github.com/reins/reins/backends/conic"
)

// Block is a [Scalar], a [Vec] as a column, a [Mat] or a [Sym], as one block of a
// larger matrix. A nil Block is zero, in the shape that fits.
type Block interface{ Mat() Mat }

// Row is one row of blocks.
type Row []Block

// Blocks returns the matrix with the given rows of blocks.
func Blocks(rows ...Row) Mat {
	cells := make([][]Mat, len(rows))
	for i, row := range rows {
		if len(row) != len(rows[0]) {
			return Mat{}.fail("Blocks with rows of %d and %d blocks", len(rows[0]), len(row))
		}
		cells[i] = make([]Mat, len(row))
		for j, b := range row {
			if b != nil {
				cells[i][j] = b.Mat()
			}
		}
	}
	return assemble("Blocks", cells, allBlocks)
}

// SymBlocks returns the symmetric matrix with the given triangle of blocks:
// the lower one if the rows grow longer, the upper one if they grow shorter.
// Each block on the diagonal is a [Sym], a [Scalar] or nil.
//
//	SymBlocks(Row{A}, Row{B, C})   // [A B'; B C]
//	SymBlocks(Row{A, B}, Row{C})   // [A B; B' C]
func SymBlocks(rows ...Row) Sym {
	n := len(rows)
	cells := make([][]Mat, n)
	for i := range cells {
		cells[i] = make([]Mat, n)
	}
	given := lowerBlocks
	for i, row := range rows {
		first, length := 0, i+1
		if len(rows[0]) > 1 {
			given, first, length = upperBlocks, i, n-i
		}
		if len(row) != length {
			return Sym{Mat{}.fail("SymBlocks takes one triangle, but row %d has %d blocks and not %d", i, len(row), length)}
		}
		switch row[i-first].(type) {
		case Sym, Scalar, nil:
		default:
			return Sym{Mat{}.fail("SymBlocks needs a Sym or a Scalar as diagonal block %d; PlusTranspose and ConstSym make a Sym", i)}
		}
		for k, b := range row {
			if b == nil {
				continue
			}
			j := first + k
			cells[i][j] = b.Mat()
			if i != j {
				cells[j][i] = cells[i][j].T()
			}
		}
	}
	return Sym{assemble("SymBlocks", cells, given)}
}

// BlockDiagonal returns the matrix with the given blocks on its diagonal.
func BlockDiagonal(blocks ...Sym) Sym {
	order := 0
	for _, b := range blocks {
		order += b.Order()
	}
	var sum Mat
	offset := 0
	for _, b := range blocks {
		place := shifted(b.Order(), order, -offset)
		sum = sum.Add(b.mat.transform(place, place))
		offset += b.Order()
	}
	return Sym{sum}
}

// givenBlocks says which blocks the user wrote; the others mirror them.
type givenBlocks uint8

const (
	allBlocks givenBlocks = iota
	lowerBlocks
	upperBlocks
)

// assemble joins a rectangle of blocks.
func assemble(op string, cells [][]Mat, given givenBlocks) Mat {
	if len(cells) == 0 {
		return Mat{}
	}
	heights, widths := make([]*Mat, len(cells)), make([]*Mat, len(cells[0])) // the blocks that set them
	for i, row := range cells {
		for j := range row {
			cell := &row[j]
			if cell.err != nil {
				return *cell
			}
			if cell.sum == nil {
				continue
			}
			heights[i], widths[j] = cmp.Or(heights[i], cell), cmp.Or(widths[j], cell)
			rows, cols := heights[i].rows, widths[j].cols
			if cell.rows == rows && cell.cols == cols {
				continue
			}
			const misfit = "%s needs a %d×%d block at (%d, %d), not a %d×%d one"
			if given == lowerBlocks && i < j {
				return cell.fail(misfit, op, cols, rows, j, i, cell.cols, cell.rows)
			}
			return cell.fail(misfit, op, rows, cols, i, j, cell.rows, cell.cols)
		}
	}
	if slices.Contains(heights, nil) || slices.Contains(widths, nil) {
		return Mat{}.fail("%s has a row or column of nil blocks, whose size is unknown", op)
	}
	left := placements(heights, func(x *Mat) int { return x.rows })
	right := left
	if given == allBlocks {
		right = placements(widths, func(x *Mat) int { return x.cols })
	}
	var sum Mat
	for i, row := range cells {
		for j, cell := range row {
			if cell.sum != nil {
				sum = sum.Add(cell.transform(left[i], right[j]))
			}
		}
	}
	return sum
}

// placements returns the rows of an identity matrix, cut to the blocks' sizes.
func placements(blocks []*Mat, size func(*Mat) int) []*conic.Columns {
	total := 0
	for _, b := range blocks {
		total += size(b)
	}
	places := make([]*conic.Columns, len(blocks))
	offset := 0
	for k, b := range blocks {
		places[k] = shifted(size(b), total, -offset)
		offset += size(b)
	}
	return places
}
