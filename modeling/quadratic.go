package modeling

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/reins/reins/backends/conic"
)

var errIndefinite = fmt.Errorf("%w: its quadratic part curves the wrong way in some direction", errNotConvex)

// quadratic is x'·matrix·x + affine, where x lists the keys.
type quadratic struct {
	keys   []key
	matrix *conic.Columns // symmetric; nil for zero
	affine form
}

// expand multiplies out a sum of quadratic curves.
func expand(all curves) quadratic {
	var q quadratic
	if len(all) == 0 {
		return q
	}
	var affine builder
	var sides [2][]conic.Entry // with a column, or a row, for each product
	places, products := make(map[key]int32), int32(0)
	place := func(k key) int32 {
		i, known := places[k]
		if !known {
			i = int32(len(q.keys))
			places[k], q.keys = i, append(q.keys, k)
		}
		return i
	}
	for _, c := range all {
		for i, a := range c.a {
			b := c.b[i]
			affine.add(c.weight*a.constant, b)
			affine.add(c.weight*b.constant, form{terms: a.terms})
			for _, t := range a.terms {
				sides[0] = append(sides[0], conic.Entry{Row: place(t.key), Col: products, Value: c.weight * t.coef})
			}
			for _, t := range b.terms {
				sides[1] = append(sides[1], conic.Entry{Row: products, Col: place(t.key), Value: t.coef})
			}
			products++
		}
	}
	n := len(q.keys)
	q.matrix = symmetricPart(product(compress(n, int(products), sides[0]), compress(int(products), n, sides[1])))
	q.affine = affine.finish()
	return q
}

// convexParts splits a sum of quadratic curves into those that are evidently
// convex and a convex rest, or fails if the whole is not convex.
func convexParts(all curves) (squares curves, rest quadratic, err error) {
	var doubtful curves
	for _, c := range all {
		if c.kind == sumOfSquares && c.weight > 0 {
			squares = append(squares, c)
		} else {
			doubtful = append(doubtful, c)
		}
	}
	if rest = expand(doubtful); rest.matrix == nil || semidefinite(rest.matrix) {
		return squares, rest, nil
	}
	if rest = expand(all); semidefinite(rest.matrix) {
		return nil, rest, nil
	}
	return nil, rest, errIndefinite
}

// squareRoots writes a convex sum of quadratic curves as |roots|² + affine.
func squareRoots(all curves) (roots forms, affine form, err error) {
	for k, c := range all {
		// Factoring the middle keeps (x - r)'Q(x - r) centred on r.
		if c.middle == nil {
			continue
		}
		if root, ok := squareRoot(c.middle, c.weight); ok {
			rows := c.a.mapped(root)
			all[k] = curve{kind: sumOfSquares, weight: 1, a: rows, b: rows}
		}
	}
	squares, rest, err := convexParts(all)
	if err != nil {
		return nil, form{}, err
	}
	for _, c := range squares {
		for _, f := range c.a {
			roots = append(roots, f.scale(math.Sqrt(c.weight)))
		}
	}
	if rest.matrix != nil {
		root, ok := squareRoot(rest.matrix, 1)
		if !ok {
			return nil, form{}, errIndefinite
		}
		x := make(forms, len(rest.keys))
		for i, k := range rest.keys {
			x[i].terms = []term{{k, 1}}
		}
		roots = append(roots, x.mapped(root)...)
	}
	return roots, rest.affine, nil
}

// semidefinite applies the test that every problem must pass.
func semidefinite(q *conic.Columns) bool {
	lower := newSparse(q.Rows, q.Rows, len(q.Value))
	for j := range q.Rows {
		rows, values := q.Column(j)
		first, _ := slices.BinarySearch(rows, int32(j))
		lower.Append(rows[first:], values[first:])
	}
	return (&conic.Problem{P: *lower, Q: make([]float64, q.Rows)}).Validate() == nil
}

// squareRoot returns R with RR' = weight·q, if that is positive semidefinite.
func squareRoot(q *conic.Columns, weight float64) (*conic.Columns, bool) {
	n := q.Rows
	var entries []conic.Entry
	rank := 0
	place := make([]int, n) // 1 + the place within its connected component
	for seed := range n {
		if place[seed] > 0 {
			continue
		}
		members := []int32{int32(seed)}
		place[seed] = 1
		for k := 0; k < len(members); k++ {
			for _, i := range column(q, int(members[k])).index {
				if place[i] == 0 {
					members = append(members, i)
					place[i] = len(members)
				}
			}
		}
		// A unit diagonal makes the rank independent of the variables' units.
		scale := func(j int32) float64 { return cmp.Or(math.Sqrt(math.Abs(elementAt(q, int(j), int(j)))), 1) }
		dense := mat.NewSymDense(len(members), nil)
		for k, j := range members {
			rows, values := q.Column(int(j))
			for m, i := range rows {
				dense.SetSym(place[i]-1, k, weight*values[m]/scale(i)/scale(j))
			}
		}
		var eigen mat.EigenSym
		if !eigen.Factorize(dense, true) {
			return nil, false
		}
		values := eigen.RawValues()
		noise := 1e-14 * float64(len(members)) * largest(values)
		for k, value := range values {
			if value < -1e-8*math.Abs(weight) {
				return nil, false
			}
			if value > noise {
				for m, i := range members {
					entries = append(entries, conic.Entry{Row: i, Col: int32(rank), Value: scale(i) * math.Sqrt(value) * eigen.RawQ().At(m, k)})
				}
				rank++
			}
		}
	}
	return compress(n, rank, entries), true
}
