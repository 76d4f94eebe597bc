package conic

import (
	"cmp"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/reins/reins/internal/dense"
)

// side gathers the constraints of the primal or of the dual at one solution.
type side struct {
	work     *workspace
	constant float64 // point or ray

	constantNorm float64 // the largest constant in the constraints
	gradientNorm float64 // of Px, which the dual equations count among their constants

	cost, costActivity float64   // the linear objective of this side's variables
	residual           []float64 // of the equations
	rows               []row
	inequalities       []inequality

	coneViolation float64 // the largest, in the problem's units
}

// row is a scalar constraint, or a diagonal entry of a matrix inequality.
type row struct {
	violation float64
	unit      float64 // its largest coefficient or 1, whichever is smaller
	activity  float64 // the sum of the absolute values of what it adds up
}

func newRow(violation, norm, activity float64) row {
	if norm == 0 {
		norm = 1
	}
	return row{violation, min(norm, 1), activity}
}

// inequality says that a block's matrix at the given weights should be PSD.
type inequality struct {
	block    expanded
	weights  []float64
	diagonal []row
}

func newSide(work *workspace, constant float64, constants []float64, blocks []expanded) *side {
	s := &side{work: work, constant: constant, constantNorm: dense.MaxNorm(constants), rows: make([]row, 0, len(constants))}
	for _, b := range blocks {
		s.constantNorm = max(s.constantNorm, b.largestTerm(b.Const))
	}
	return s
}

func (s *side) addCost(prices, values []float64) {
	for i, price := range prices {
		s.cost += price * values[i]
		s.costActivity += math.Abs(price * values[i])
	}
}

// addEquations records that the first count sums should be zero.
func (s *side) addEquations(sums sums, norms []float64, count int) {
	s.residual = sums.value[:count]
	for i, v := range s.residual {
		s.rows = append(s.rows, newRow(math.Abs(v), norms[i], sums.activity[i]))
	}
}

func (s *side) addCone(violation, norm, activity float64) {
	s.rows = append(s.rows, newRow(violation, norm, activity))
	s.coneViolation = max(s.coneViolation, violation)
}

func (s *side) addInequality(b expanded, weights []float64) {
	norm, diagonal := b.largestTerm(b.Terms), make([]row, b.Order)
	for i, activity := range b.diagonalActivity(s.constant, weights) {
		diagonal[i] = newRow(0, norm, activity)
	}
	s.inequalities = append(s.inequalities, inequality{b, weights, diagonal})
}

func (s *side) equationNorm() float64 { return floats.Norm(s.residual, 2) }

// worst returns the largest violation over its yardstick. That of a matrix
// inequality is rounded up to resolution times a power of ten.
func (s *side) worst(resolution float64, yardstick func(row) float64) float64 {
	worst := 0.0
	for _, r := range s.rows {
		worst = max(worst, r.violation/yardstick(r))
	}
	for _, in := range s.inequalities {
		yardsticks := make([]float64, len(in.diagonal))
		for i, r := range in.diagonal {
			yardsticks[i] = yardstick(r)
		}
		slack := s.work.matrix(in.block.Order)
		slack.Zero()
		in.block.combine(slack, s.constant, in.weights)
		deficit := psdDeficit(slack, yardsticks, resolution)
		worst, s.coneViolation = max(worst, deficit), max(s.coneViolation, deficit*dense.MaxNorm(yardsticks))
	}
	return worst
}

// pointError measures each violation against its row's activity, so that the
// units of a row do not matter. The yardstick is never more than 1 plus the
// largest constant, so that a huge solution excuses nothing. If all constants
// are small its floor shrinks with them, so that P ⪰ 1e-9·I is not met by P = 0.
func (s *side) pointError(resolution float64) float64 {
	size := max(s.constantNorm, s.gradientNorm)
	floor := min(cmp.Or(size, 1), 1)
	return s.worst(resolution, func(r row) float64 { return min(max(floor*r.unit, r.activity), 1+size) })
}

// certificateError rates a ray against reach, the size that the data suggest
// for a solution of the other side. An error e shows, row by row, that such a
// solution would need terms 1/e times larger than their sum, or a norm above
// reach/e, or a norm above 1/e where changing the data by e excludes it.
func (s *side) certificateError(resolution, reach float64) float64 {
	descent := -s.cost - rounding*s.costActivity
	if !(descent > 0) {
		return math.Inf(1)
	}
	activity := 0.0
	for _, r := range s.rows {
		activity = max(activity, r.activity/r.unit)
	}
	for _, in := range s.inequalities {
		for _, r := range in.diagonal {
			activity = max(activity, r.activity/r.unit)
		}
	}
	size, share := min(descent, max(activity, descent/reach)), descent/s.costActivity
	return s.worst(resolution, func(r row) float64 { return max(r.unit*size, r.activity*share) })
}

// reach returns the largest ratio of a constant to the unit of its row, and at
// least 1.
func reach(constants, norms []float64, blocks []expanded) float64 {
	ratio := 1.0
	for i, norm := range norms {
		if norm > 0 {
			ratio = max(ratio, math.Abs(constants[i])/min(norm, 1))
		}
	}
	for _, b := range blocks {
		if norm := b.largestTerm(b.Terms); norm > 0 {
			ratio = max(ratio, b.largestTerm(b.Const)/min(norm, 1))
		}
	}
	return ratio
}
