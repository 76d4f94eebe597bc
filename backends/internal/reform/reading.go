package reform

import (
	"iter"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/reins/reins/backends/conic"
)

const (
	plainly  = 100   // how many times the accuracy a violation must be to count
	lastBits = 1e-15 // the relative size of a few roundings
)

// reader looks at the cones of a problem at one point.
type reader struct {
	*conic.Problem
	byRows   *conic.Columns
	x, y     []float64
	rows     []float64 // the value of each
	accuracy float64
}

func (b *Balance) readerAt(s *conic.Solution, report *conic.Report) *reader {
	r := &reader{Problem: b.source, byRows: &b.byRows, x: s.X, y: s.Y, rows: report.Rows, accuracy: b.accuracy}
	if b.Problem != b.given {
		byRows := b.Problem.A.Transpose()
		r.Problem, r.byRows = b.Problem, &byRows
	} else if b.proxies != nil {
		r.rows = slices.Clone(r.rows)
		for _, x := range b.proxies {
			r.rows[x.head] += x.multiple * r.rows[x.bound]
		}
	}
	return r
}

func (r *reader) linearRows() int { return r.Cones.Zero + r.Cones.Nonneg }

// terms returns the sum of the sizes of a row's constant and scalar terms.
func (r *reader) terms(row int) float64 {
	sum := math.Abs(r.B[row])
	variables, coefs := r.byRows.Column(row)
	for k, j := range variables {
		sum += math.Abs(coefs[k] * r.x[j])
	}
	return sum
}

// miss returns the plain violation of a linear row, relative to its own terms.
func (r *reader) miss(row int) float64 {
	slack := r.rows[row]
	if row >= r.linearRows() || row >= r.Cones.Zero && slack >= 0 {
		return 0
	}
	if terms := r.terms(row); math.Abs(slack) > plainly*r.accuracy*terms {
		return math.Abs(slack) / terms
	}
	return 0
}

// overdraft returns the worst miss of a row that has a constant. The check may take a budget
// for noise, if it is that of tiny small sides.
func (r *reader) overdraft() (worst float64) {
	for i, constant := range r.B {
		if constant != 0 {
			worst = max(worst, r.miss(i))
		}
	}
	return worst
}

// missBeside returns the worst miss of a row that shares a variable with the small side of c.
func (r *reader) missBeside(c *tiltable) (worst float64) {
	for j := range r.smallSide(c) {
		rows, _ := r.A.Column(j)
		for _, i := range rows {
			worst = max(worst, r.miss(int(i)))
		}
	}
	return worst
}

// smallSide yields each variable of the small side of c, with its entry in A.
func (r *reader) smallSide(c *tiltable) iter.Seq2[int, float64] {
	row := c.from
	if c.exponential {
		row = c.to - 1
	}
	variables, coefs := r.byRows.Column(row)
	_, partners := r.byRows.Column(c.partner)
	return func(yield func(int, float64) bool) {
		for k, j := range variables {
			if (c.exponential || coefs[k]*partners[k]*r.rows[c.partner] < 0) && !yield(int(j), coefs[k]) {
				return
			}
		}
	}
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
	lengthOfW := func(rows []float64) float64 {
		return math.Hypot(floats.Norm(rows[c.from+1:c.partner], 2), floats.Norm(rows[c.partner+1:c.to], 2))
	}
	rows := r.rows
	head, partner, w, constant := rows[c.from], rows[c.partner], lengthOfW(rows), lengthOfW(r.B)
	large, small := head+math.Abs(partner), head-math.Abs(partner)
	needed, firm := w*w/large, constant > 0 && w > constant/2
	for i := c.from + 1; i < c.to && !firm; i++ {
		firm = i != c.partner && r.isAnchored(i)
	}
	return reading{
		tilt:  math.Copysign(math.Log2(large/max(math.Abs(small), needed, lastBits*large))/2, -partner),
		doubt: math.Abs(r.y[c.from]) * (math.Abs(small-needed) + lastBits*large),
		small: small, needed: needed, firm: firm,
	}
}

func (r *reader) readExponential(c *tiltable) reading {
	rows := r.rows[c.from:c.to]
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
	if variables, _ := r.byRows.Column(c.partner); len(variables) == 0 || r.isAnchored(c.partner) {
		found.small, found.needed, found.firm = z, min(max(y*math.Exp(x/y), 1/conic.MaxMagnitude), math.MaxFloat64), true
	}
	return found
}

// isAnchored reports whether the value of a row cannot be noise, since it comes from a variable
// that helps to meet a demand: the constant of a linear row that zero would not meet.
func (r *reader) isAnchored(row int) bool {
	const fairPart = 1e-3
	value, terms := math.Abs(r.rows[row]), r.terms(row)
	variables, weights := r.byRows.Column(row)
	for v, j := range variables {
		if !(value > terms/2 && math.Abs(weights[v]*r.x[j]) > fairPart*terms) {
			continue
		}
		rows, coefs := r.A.Column(int(j))
		for k, i := range rows {
			demand := int(i) < r.Cones.Zero && r.B[i] != 0 || int(i) < r.linearRows() && r.B[i] < 0
			if demand && math.Abs(coefs[k]*r.x[j]) > fairPart*math.Abs(r.B[i]) {
				return true
			}
		}
	}
	return false
}

// breach returns the share by which the small side falls plainly short. It is zero if a variable
// could make that up, unnoticed by the other rows and by an objective of the given size.
func (r *reader) breach(c *tiltable, found reading, objective float64) float64 {
	shortfall := found.needed - found.small
	if !(shortfall > plainly*r.accuracy*found.needed) {
		return 0
	}
	for j, coef := range r.smallSide(c) {
		change := -shortfall / coef
		if math.Abs(r.Q[j]*change) <= r.accuracy*objective && r.rowsAllow(c, j, change) {
			return 0
		}
	}
	return min(shortfall/found.needed, 1)
}

// rowsAllow reports whether a change in variable j is too small for the constant of each row
// outside the cone, or is well within the variable's share of that row's slack.
func (r *reader) rowsAllow(c *tiltable, j int, change float64) bool {
	rows, coefs := r.A.Column(j)
	for k, row := range rows {
		i, effect := int(row), -coefs[k]*change
		sharers, _ := r.byRows.Column(i)
		share := max(r.rows[i], 0) / float64(len(sharers))
		inequality := i >= r.Cones.Zero && i < r.linearRows()
		allowed := i >= c.from && i < c.to || inequality && -effect < share/2
		if !allowed && math.Abs(effect) > r.accuracy*math.Abs(r.B[i]) {
			return false
		}
	}
	return true
}
