package modeling

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/reins/reins/backends/conic"
)

var errNotConvex = errors.New("makes a problem that is not convex")

// longForm is the number of terms above which a squared form gets a variable of
// its own, and so one row, in place of a dense block of the quadratic cost.
const longForm = 32

// oriented returns sign·all, split into the quadratics and the others, each of
// which must be convex.
func (c *compiler) oriented(sign float64, all curves) (quadratics, others curves, err error) {
	for _, curve := range all {
		curve.weight *= sign
		switch {
		case !finite(curve.weight) || !curve.a.finite() || !curve.b.finite():
			return nil, nil, errNotFinite
		case curve.quadratic():
			quadratics = append(quadratics, curve)
		case (curve.weight < 0) != curve.concave():
			return nil, nil, fmt.Errorf("%w: %s has the wrong sign", errNotConvex, c.source.showCurve(curve))
		case curve.kind == huber:
			square, excess := c.splitHuber(curve)
			quadratics, others = append(quadratics, square), append(others, excess)
		default:
			others = append(others, curve)
		}
	}
	return quadratics, others, nil
}

func (c *compiler) addObjective() error {
	sign := 1.0
	if c.source.maximize {
		sign = -1
	}
	affine := c.source.objective.affine.form()
	if !affine.finite() {
		return errNotFinite
	}
	c.cost.add(sign, affine)
	quadratics, others, err := c.oriented(sign, c.source.objective.curves.get())
	if err != nil {
		return err
	}
	if err := c.addEpigraphs(&c.cost, others); err != nil || len(quadratics) == 0 {
		return err
	}
	squares, rest, convex := convexParts(quadratics)
	if !convex && !isValidCost(rest.matrix) {
		return errIndefinite
	}
	for k := range squares {
		c.shorten(&squares[k])
	}
	c.addQuadraticCost(expand(squares))
	c.addQuadraticCost(rest)
	return nil
}

// shorten gives stand-ins to the forms of a convex quadratic that are long, far
// from zero, or in PSD variables.
func (c *compiler) shorten(square *curve) {
	rows := slices.Clone(square.a)
	longest := longForm
	if isWide(rows) {
		longest = 1
	}
	for i, f := range rows {
		if n := len(f.terms); n > longest || n > 0 && (f.terms[n-1].key.block() >= 0 || square.farAt(i)) {
			rows[i] = variableForm(c.standIn(f))
		}
	}
	square.a, square.b = rows, rows
}

// isWide reports whether many forms overlap in still more variables. Their squares
// would tie all the variables together, where stand-ins leave a system of their own number.
func isWide(rows forms) bool {
	const leastUses = 2 // of a variable, on average
	if len(rows) <= longForm {
		return false
	}
	variables := map[key]bool{}
	for _, f := range rows {
		for _, t := range f.terms {
			variables[t.key] = true
		}
	}
	return len(variables) > len(rows) && rows.size()-len(rows) >= leastUses*len(variables)
}

func (c *compiler) addQuadraticCost(q quadratic) {
	c.cost.add(1, q.affine)
	eachEntry(q.matrix, func(i, j int32, value float64) {
		c.asFree(term{q.keys[i], 2 * value}, func(row int, left float64) {
			c.asFree(term{q.keys[j], left}, func(col int, coef float64) {
				if row >= col {
					c.quadratic = append(c.quadratic, conic.Entry{Row: int32(row), Col: int32(col), Value: coef})
				}
			})
		})
	})
}

// addNonlinear requires a convex function to be at most zero, and records how
// the constraint's dual is read.
func (c *compiler) addNonlinear(at *placed) error {
	sign := -at.relation.sign()
	quadratics, others, err := c.oriented(sign, at.curves)
	if err != nil {
		return err
	}
	roots, affine, err := squareRoots(quadratics)
	if err != nil {
		return err
	}
	if !at.rows[0].termsFinite() {
		return errNotFinite
	}
	if sign*at.rows[0].constant < -conic.MaxMagnitude {
		return nil
	}
	var sum builder
	sum.add(sign, at.rows[0])
	sum.add(1, affine)
	if len(roots) == 0 && len(others) == 1 && others[0].kind == norm2 {
		at.cone, at.start, at.weight = secondOrder, len(c.rows[secondOrder]), 1
		return c.addSecondOrder(sum.finish().scale(-1), others[0].weight, others[0].a)
	}
	if err := c.addEpigraphs(&sum, others); err != nil {
		return err
	}
	limit := sum.finish().scale(-1) // of |roots|²
	switch {
	case !limit.finite():
		return errNotFinite
	case len(roots) == 0:
	case len(limit.terms) == 0 && limit.constant >= 0:
		radius := math.Sqrt(limit.constant)
		at.cone, at.start, at.weight = secondOrder, len(c.rows[secondOrder]), 0.5/radius
		return c.addSecondOrder(form{constant: radius}, 1, roots)
	default:
		squares, err := c.boundSquares(roots)
		if err != nil {
			return err
		}
		limit = combine(1, limit, -1, squares)
	}
	at.cone, at.start, at.weight = nonnegCone, len(c.rows[nonnegCone]), 1
	c.addRow(nonnegCone, 1, limit)
	return nil
}
