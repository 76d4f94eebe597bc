package modeling

import (
	"fmt"
	"math"

	"github.com/reins/reins/backends/conic"
	"github.com/reins/reins/internal/dense"
)

var errIndefinite = fmt.Errorf("%w: its quadratic part curves the wrong way in some direction", errNotConvex)

// quadratic is x'·matrix·x + affine, where x lists the keys.
type quadratic struct {
	keys   []key
	matrix *conic.Columns // symmetric; nil for zero
	affine form
}

// expand multiplies out a sum of quadratic curves, each of which is weight·a'·middle·b.
func expand(all curves) quadratic {
	var q quadratic
	if len(all) == 0 {
		return q
	}
	var affine builder
	var left, right []conic.Entry // with a column for each form of a, and a row for each of b
	inner, entries := 0, 0
	for _, c := range all {
		inner += len(c.a)
		entries += len(c.a)
		if c.middle != nil {
			entries += len(c.middle.Value)
		}
	}
	middles := newSparse(inner, inner, entries) // block diagonal
	places := make(map[key]int32)
	place := func(k key) int32 {
		i, known := places[k]
		if !known {
			i = int32(len(q.keys))
			places[k], q.keys = i, append(q.keys, k)
		}
		return i
	}
	for _, c := range all {
		first := int32(middles.Cols())
		middle := c.middle
		if middle == nil {
			middle = identity(len(c.a))
		}
		for i, a := range c.a {
			b := c.b[i]
			var aConstant, bConstant dense.Tally // of middle·a and middle·b
			rows, values := middle.Column(i)
			for k, j := range rows {
				push(middles, first+j, c.weight*values[k])
				c.a[j].tallyConstant(&aConstant, values[k])
				c.b[j].tallyConstant(&bConstant, values[k])
			}
			endColumn(middles)
			affine.add(c.weight*aConstant.Value(), b)
			affine.add(c.weight*bConstant.Value(), form{terms: a.terms})
			for _, t := range a.terms {
				left = append(left, conic.Entry{Row: place(t.key), Col: first + int32(i), Value: t.coef})
			}
			for _, t := range b.terms {
				right = append(right, conic.Entry{Row: first + int32(i), Col: place(t.key), Value: t.coef})
			}
		}
	}
	n := len(q.keys)
	q.matrix = symmetricPart(product(compress(n, inner, left), product(middles, compress(inner, n, right))))
	q.affine = affine.finish()
	return q
}

// farSquare is the size of constant term from which a square is not multiplied
// out: near its minimum the terms would cancel, and leave rounding error.
const farSquare = 1e6

// farAt reports whether entry i of a sum of squares or a QuadForm is past farSquare.
func (c curve) farAt(i int) bool {
	weight := c.weight
	if c.middle != nil {
		weight *= elementAt(c.middle, i, i)
	}
	return weight*c.a[i].constant*c.a[i].constant > farSquare
}

func (c curve) far() bool {
	for i := range c.a {
		if c.farAt(i) {
			return true
		}
	}
	return false
}

// convexParts splits a sum of quadratic curves into those that are evidently
// convex and a convex rest. If the whole is not convex, it is all rest.
func convexParts(all curves) (squares curves, rest quadratic, convex bool) {
	var doubtful curves
	for _, c := range all {
		if c.kind == sumOfSquares && c.weight > 0 || c.middle != nil && c.far() && semidefinite(c.weight, c.middle) {
			squares = append(squares, c)
		} else {
			doubtful = append(doubtful, c)
		}
	}
	rest = expand(doubtful)
	if rest.matrix == nil || semidefinite(1, rest.matrix) {
		return squares, rest, true
	}
	whole := expand(all)
	return nil, whole, semidefinite(1, whole.matrix)
}

// squareRoots writes a convex sum of quadratic curves as |roots|² + affine.
func squareRoots(all curves) (roots forms, affine form, err error) {
	for k, c := range all {
		// Factoring the middle keeps (x - r)'Q(x - r) centred on r.
		if c.middle != nil && semidefinite(c.weight, c.middle) {
			rows, err := rootOf(c.weight, c.middle, c.a)
			if err != nil {
				return nil, form{}, err
			}
			all[k] = curve{kind: sumOfSquares, weight: 1, a: rows, b: rows}
		}
	}
	squares, rest, convex := convexParts(all)
	if !convex {
		return nil, form{}, errIndefinite
	}
	for _, c := range squares {
		for _, f := range c.a {
			roots = append(roots, f.scale(math.Sqrt(c.weight)))
		}
	}
	if rest.matrix == nil {
		return roots, form{}, nil
	}
	x := make(forms, len(rest.keys))
	for i, k := range rest.keys {
		x[i] = keyForm(k)
	}
	others, err := rootOf(1, rest.matrix, x)
	return append(roots, others...), rest.affine, err
}

// lowerTriangle returns that of weight·q.
func lowerTriangle(weight float64, q *conic.Columns) *conic.Columns {
	lower := newSparse(q.Rows, q.Rows, len(q.Value))
	for j := range q.Rows {
		rows, values := q.Column(j)
		for k, i := range rows {
			if int(i) >= j {
				push(lower, i, weight*values[k])
			}
		}
		endColumn(lower)
	}
	return lower
}

func semidefinite(weight float64, q *conic.Columns) bool {
	return conic.IsConvex(lowerTriangle(weight, q))
}

// isValidCost reports whether x'qx is convex but for what may be noise, which the solve then judges.
func isValidCost(q *conic.Columns) bool {
	cost := conic.Problem{P: *lowerTriangle(1, q), Q: make([]float64, q.Rows)}
	return cost.Validate() == nil
}

// rootOf returns forms whose squares sum to weight·x'qx, which must be convex.
func rootOf(weight float64, q *conic.Columns, x forms) (forms, error) {
	root, err := conic.SquareRoot(lowerTriangle(weight, q))
	if err != nil {
		return nil, fmt.Errorf("has a quadratic part that is too large, unless written as a sum of squares: %w", err)
	}
	return x.mapped(&root), nil
}
