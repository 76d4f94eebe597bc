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

// oriented returns sign·all, split into the quadratics and the others.
func oriented(sign float64, all curves) (quadratics, others curves, err error) {
	for _, c := range all {
		if c.weight *= sign; !finite(c.weight) || !c.a.finite() || !c.b.finite() {
			return nil, nil, errNotFinite
		}
		switch {
		case c.quadratic():
			quadratics = append(quadratics, c)
		case c.weight < 0:
			return nil, nil, fmt.Errorf("%w: a norm or maximum has the wrong sign", errNotConvex)
		default:
			others = append(others, c)
		}
	}
	return quadratics, others, nil
}

func (c *compiler) addObjective() error {
	sign := 1.0
	if c.model.maximize {
		sign = -1
	}
	affine := c.model.objective.affine.form()
	if !affine.finite() {
		return errNotFinite
	}
	c.cost.add(sign, affine)
	quadratics, others, err := oriented(sign, c.model.objective.curves.get())
	if err != nil {
		return err
	}
	if err := c.addEpigraphs(&c.cost, others); err != nil || len(quadratics) == 0 {
		return err
	}
	squares, rest, err := convexParts(quadratics)
	if err != nil {
		return err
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
	for i, f := range rows {
		if n := len(f.terms); n > longForm || n > 0 && (f.terms[n-1].key.block() >= 0 || square.farAt(i)) {
			rows[i] = variableForm(c.standIn(f))
		}
	}
	if square.a, square.b = rows, rows; square.middle != nil {
		square.b = rows.mapped(square.middle)
	}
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

// addEpigraphs adds to sum, for each curve, new variables that bound it above.
func (c *compiler) addEpigraphs(sum *builder, all curves) error {
	for _, curve := range all {
		n := 1
		if curve.kind == norm1 {
			n = len(curve.a)
		}
		if n == 0 {
			continue
		}
		bounds := variableForms(key(c.newVariables(n)), n)
		for _, bound := range bounds {
			sum.add(curve.weight, bound)
		}
		var err error
		switch curve.kind {
		case norm1:
			for i, f := range curve.a {
				c.addRow(nonnegCone, 1, combine(1, bounds[i], -1, f))
				c.addRow(nonnegCone, 1, combine(1, bounds[i], 1, f))
			}
		case maximum:
			for _, f := range curve.a {
				c.addRow(nonnegCone, 1, combine(1, bounds[0], -1, f))
			}
		case norm2:
			err = c.addCone(bounds[0], 1, curve.a)
		case maxEigenvalue:
			matrix := curve.matrix.get()
			ceiling := ScaledIdentity(scalarOf(origin{}, bounds[0]), matrix.rows)
			err = c.addLMI(1, ceiling.mat.sum.add(-1, curve.matrix).get())
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// addNonlinear requires a convex function to be at most zero, and records how
// the constraint's dual is read.
func (c *compiler) addNonlinear(at *placed) error {
	sign := -at.relation.sign()
	quadratics, others, err := oriented(sign, at.curves)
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
		at.cone, at.start, at.weights = secondOrder, len(c.rows[secondOrder]), [2]float64{1, 0}
		return c.addCone(sum.finish().scale(-1), others[0].weight, others[0].a)
	}
	if err := c.addEpigraphs(&sum, others); err != nil {
		return err
	}
	limit := sum.finish().scale(-1) // of |roots|²
	at.cone, at.start = secondOrder, len(c.rows[secondOrder])
	switch {
	case !limit.finite():
		return errNotFinite
	case len(roots) == 0:
		at.cone, at.start, at.weights = nonnegCone, len(c.rows[nonnegCone]), [2]float64{1, 0}
		c.addRow(nonnegCone, 1, limit)
		return nil
	case len(limit.terms) == 0 && limit.constant >= 0:
		radius := math.Sqrt(limit.constant)
		at.weights[0] = 0.5 / radius
		return c.addCone(form{constant: radius}, 1, roots)
	}
	// |r|² ≤ t is |(t/s - s, 2r)| ≤ t/s + s for any s > 0, and is best
	// conditioned where s² is near t.
	s := math.Sqrt(max(1, limit.constant))
	at.weights = [2]float64{0.5 / s, 0.5 / s}
	one := form{constant: 1}
	return c.addCone(combine(0.5/s, limit, s/2, one), 1, append(forms{combine(0.5/s, limit, -s/2, one)}, roots...))
}
