package conic

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// side gathers the violations of the primal or of the dual constraints.
//
// A violation is measured against its row's activity, the sum of the absolute
// values of what the row adds up, so that scaling a row changes nothing. That
// yardstick is never less than the row's largest coefficient or 1, whichever is
// smaller, and never more than 1 plus the largest constant, so that a huge
// solution excuses nothing.
type side struct {
	tolerance float64
	constant  float64 // point or ray

	constantNorm float64 // the largest constant in the constraints
	ceiling      float64 // of a yardstick

	cost, costActivity float64 // the linear objective of this side's variables
	residual           []float64

	relative      float64 // the largest violation over its yardstick
	equationNorm  float64 // the 2-norm of the residuals of equations
	coneViolation float64 // the largest violation of a cone
	activity      float64 // the largest of any row, with small rows scaled up
}

func newSide(tolerance, constant float64, constants []float64, blocks []expanded) *side {
	s := &side{tolerance: tolerance, constant: constant, constantNorm: largest(constants)}
	for _, b := range blocks {
		s.constantNorm = max(s.constantNorm, b.largestTerm(b.Const))
	}
	s.ceiling = 1 + s.constantNorm
	return s
}

func (b expanded) largestTerm(terms []Term) float64 {
	size := 0.0
	for _, t := range terms {
		size = max(size, b.size(t))
	}
	return size
}

func (s *side) addCost(prices, values []float64) {
	for i, price := range prices {
		s.cost += price * values[i]
		s.costActivity += math.Abs(price * values[i])
	}
}

// unit is the least yardstick of a row with the given largest coefficient.
func unit(norm float64) float64 {
	if norm == 0 {
		return 1
	}
	return min(norm, 1)
}

func (s *side) yardstick(norm, activity float64) float64 {
	if s.constant == ray {
		return unit(norm)
	}
	return min(max(unit(norm), activity), s.ceiling)
}

func (s *side) addViolation(violation, norm, activity float64) {
	s.relative = max(s.relative, violation/s.yardstick(norm, activity))
	s.activity = max(s.activity, activity/unit(norm))
}

// addEquations records that the first count sums should be zero.
func (s *side) addEquations(sums sums, norms []float64, count int) {
	s.residual = sums.value[:count]
	s.equationNorm = floats.Norm(s.residual, 2)
	for i, v := range s.residual {
		s.addViolation(math.Abs(v), norms[i], sums.activity[i])
	}
}

func (s *side) addConeViolation(violation, norm, activity float64) {
	s.addViolation(violation, norm, activity)
	s.coneViolation = max(s.coneViolation, violation)
}

// addInequality records that b's matrix at the given weights should be PSD.
func (s *side) addInequality(b expanded, weights []float64) {
	norm := b.largestTerm(b.Terms)
	yardsticks := b.diagonalActivity(s.constant, weights)
	for i, activity := range yardsticks {
		s.addViolation(0, norm, activity)
		yardsticks[i] = s.yardstick(norm, activity)
	}
	first := s.tolerance / 10
	if s.constant == ray {
		first = rounding * s.activity
	}
	deficit := psdDeficit(b.combine(s.constant, weights), yardsticks, first)
	s.relative = max(s.relative, deficit)
	s.coneViolation = max(s.coneViolation, deficit*largest(yardsticks))
}

// residualTimes returns the inner product of x with the equations' residuals.
func (s *side) residualTimes(x []float64) float64 { return floats.Dot(s.residual, x) }

// certificateError rates a ray. An error e shows that the other side has no
// solution of norm below 1/e, and also that either its solutions would be 1/e
// times larger than reach, the size that its data suggest, or a relative change of e in the data
// removes them all.
func (s *side) certificateError(reach float64) float64 {
	descent := -s.cost - rounding*s.costActivity
	if !(descent > 0) {
		return math.Inf(1)
	}
	return s.relative / min(descent, max(s.activity, descent/reach))
}

// reach returns the largest ratio of a constant to the coefficients beside it,
// and at least 1.
func reach(constants, norms []float64, blocks []expanded) float64 {
	ratio := 1.0
	for i, norm := range norms {
		if norm > 0 {
			ratio = max(ratio, math.Abs(constants[i])/unit(norm))
		}
	}
	for _, b := range blocks {
		ratio = max(ratio, b.largestTerm(b.Const)/unit(b.largestTerm(b.Terms)))
	}
	return ratio
}
