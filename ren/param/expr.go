package param

import (
	"slices"

	"gonum.org/v1/gonum/mat"
)

// expr is a matrix whose entries are affine in the values on a tape.
type expr struct {
	rows, cols int
	terms      []term
	stored     *slot // set if the tape holds exactly this matrix
}

// term adds coef times the value at a place to one entry.
type term struct {
	row, col, place int
	coef            float64
}

func zeros(rows, cols int) expr { return expr{rows: rows, cols: cols} }

func eye(n int) expr {
	e := zeros(n, n)
	for i := range n {
		e.terms = append(e.terms, term{i, i, 0, 1})
	}
	return e
}

func constant(a mat.Matrix) expr {
	e := zeros(a.Dims())
	for i := range e.rows {
		for j := range e.cols {
			e.terms = append(e.terms, term{i, j, 0, a.At(i, j)})
		}
	}
	return e
}

// rewrite returns an expression of the given shape, with the terms that change keeps.
func (e expr) rewrite(rows, cols int, change func(*term) (keep bool)) expr {
	out := expr{rows: rows, cols: cols, terms: make([]term, 0, len(e.terms))}
	for _, x := range e.terms {
		out.terms = append(out.terms, x)
		if last := len(out.terms) - 1; !change(&out.terms[last]) {
			out.terms = out.terms[:last]
		}
	}
	return out
}

func (e expr) plus(f expr) expr {
	return expr{rows: e.rows, cols: e.cols, terms: slices.Concat(e.terms, f.terms)}
}

func (e expr) minus(f expr) expr { return e.plus(f.times(-1)) }

func (e expr) times(c float64) expr {
	return e.rewrite(e.rows, e.cols, func(x *term) bool { x.coef *= c; return true })
}

// weighted multiplies each entry by its own factor.
func (e expr) weighted(factor func(i, j int) float64) expr {
	return e.rewrite(e.rows, e.cols, func(x *term) bool { x.coef *= factor(x.row, x.col); return true })
}

func (e expr) transposed() expr {
	return e.rewrite(e.cols, e.rows, func(x *term) bool { x.row, x.col = x.col, x.row; return true })
}

// skew returns e - e'.
func (e expr) skew() expr { return e.minus(e.transposed()) }

// only zeroes the entries outside a pattern.
func (e expr) only(p pattern) expr {
	return e.rewrite(e.rows, e.cols, func(x *term) bool { return p(x.row, x.col) })
}

// block returns the rows × cols block whose first entry is (i, j).
func (e expr) block(i, j, rows, cols int) expr {
	return e.rewrite(rows, cols, func(x *term) bool {
		x.row, x.col = x.row-i, x.col-j
		return x.row >= 0 && x.row < rows && x.col >= 0 && x.col < cols
	})
}

// stack puts the parts one above the other.
func stack(parts ...expr) expr {
	out := zeros(0, parts[0].cols)
	for _, p := range parts {
		out = p.rewrite(out.rows+p.rows, out.cols, func(x *term) bool { x.row += out.rows; return true }).plus(out)
	}
	return out
}

// beside puts the parts side by side.
func beside(parts ...expr) expr {
	columns := make([]expr, len(parts))
	for i, p := range parts {
		columns[i] = p.transposed()
	}
	return stack(columns...).transposed()
}

// pattern says which entries of a matrix may be nonzero.
type pattern func(i, j int) bool

func everywhere(_, _ int) bool    { return true }
func lower(i, j int) bool         { return j <= i }
func strictlyLower(i, j int) bool { return j < i }
func diagonal(i, j int) bool      { return j == i }
