package reform

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/reins/reins/backends/conic"
)

// reader looks at the cones of a problem at one point.
type reader struct {
	*conic.Problem
	byRows   *conic.Columns
	y        []float64
	report   *conic.Report
	accuracy float64
}

// reading is what a point shows of a cone. Its small side is z, or the lesser of u and v.
type reading struct {
	tilt          float64 // in bits, that would level it
	doubt         float64 // by how much its slack or violation may move the objective
	small, needed float64 // the small side, and the least that the cone allows there
	firm          bool    // whether a constant rules out that all this is noise
}

func (r *reader) read(c *tiltable) reading {
	if c.exponential {
		return r.readExponential(c)
	}
	const lastBits = 1e-15
	lengthOfW := func(rows []float64) float64 {
		return math.Hypot(floats.Norm(rows[c.from+1:c.partner], 2), floats.Norm(rows[c.partner+1:c.to], 2))
	}
	rows := r.report.Rows
	head, partner, w, constant := rows[c.from], rows[c.partner], lengthOfW(rows), lengthOfW(r.B)
	large, small := head+math.Abs(partner), head-math.Abs(partner)
	needed := w * w / large
	return reading{
		tilt:  math.Copysign(math.Log2(large/max(math.Abs(small), needed, lastBits*large))/2, -partner),
		doubt: math.Abs(r.y[c.from]) * (math.Abs(small-needed) + lastBits*large),
		small: small, needed: needed, firm: constant > 0 && w > constant/2,
	}
}

func (r *reader) readExponential(c *tiltable) reading {
	rows := r.report.Rows[c.from:c.to]
	x, y, z := rows[0], rows[1], rows[2]
	if !(y > 0) {
		return reading{}
	}
	found := reading{tilt: max(-x/y/math.Ln2, 0), doubt: math.Abs(r.y[c.to-1] * z)}
	if z > 0 {
		// Any exponent between these two levels the cone as well as it can be.
		least, most := x/y, math.Log(z/y)
		exponent := min(max(0, min(least, most)), max(least, most))
		found.tilt, found.doubt = -exponent/math.Ln2, math.Abs(r.y[c.from]*y*(most-least))
	}
	// Where y may tend to 0, noise is enough to violate the cone.
	if variables, _ := r.byRows.Column(c.partner); len(variables) == 0 {
		found.small, found.needed, found.firm = z, max(y*math.Exp(x/y), 1/conic.MaxMagnitude), true
	}
	return found
}

// breaches reports whether the small side falls plainly short, and no variable of it
// could make that up unnoticed.
func (r *reader) breaches(c *tiltable, found reading) bool {
	shortfall := found.needed - found.small
	if !(shortfall > 100*r.accuracy*found.needed) {
		return false
	}
	row := c.from
	if c.exponential {
		row = c.to - 1
	}
	variables, coefs := r.byRows.Column(row)
	_, partners := r.byRows.Column(c.partner)
	for k, j := range variables {
		inSmallSide := c.exponential || coefs[k]*partners[k]*r.report.Rows[c.partner] < 0
		if inSmallSide && r.isUnnoticed(c, int(j), -shortfall/coefs[k]) {
			return false
		}
	}
	return true
}

// isUnnoticed reports whether a change in variable j is too small for the objective and for
// the constant of each row outside the cone, or is well within that row's slack.
func (r *reader) isUnnoticed(c *tiltable, j int, change float64) bool {
	rows, coefs := r.A.Column(j)
	for k, row := range rows {
		i, effect := int(row), -coefs[k]*change
		inequality := i >= r.Cones.Zero && i < r.Cones.Zero+r.Cones.Nonneg
		allowed := i >= c.from && i < c.to || inequality && -effect < max(r.report.Rows[i], 0)/2
		if !allowed && math.Abs(effect) > r.accuracy*math.Abs(r.B[i]) {
			return false
		}
	}
	return math.Abs(r.Q[j]*change) <= r.accuracy*math.Abs(r.report.Objective)
}
