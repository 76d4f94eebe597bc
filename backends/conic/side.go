package conic

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/reins/reins/internal/dense"
)

// side holds the constraints of the primal or of the dual at one solution.
type side struct {
	work        *workspace
	constant    float64 // point or ray
	isPrimal    bool
	weights     []float64 // x or y
	weightUnits []float64

	rows      sums // which should lie in cones; any after those should be zero
	cones     Cones
	constants []float64 // of the rows
	gradient  []float64 // Px, which the dual equations count among their constants
	units     []float64 // of the rows

	// eachCoefficient visits the coefficient v of weight j in row i.
	eachCoefficient func(visit func(i, j int, v float64))
	blocks          []scaledBlock // whose matrix variables add to the rows
	inequalities    []inequality
	lengths         [][]float64 // by block, of its atoms in the norm of its matrix
	blockCosts      []float64   // the part of each block in the cost

	cost, costActivity float64 // the linear objective of this side's variables
	coneViolation      float64 // the largest, in the problem's units
}

// inequality says that a block's matrix at the side's weights should be PSD.
type inequality struct {
	scaledBlock
	varying, fixed []float64 // the activity of its diagonal: in the terms, and in the constant
}

// A yardstick says what the violation of a row, or of a diagonal entry, is
// measured against. The activity includes the constant.
type yardstick func(activity, constant, unit float64) float64

// worst returns the largest violation over its yardstick. That of a matrix
// inequality is rounded up to resolution times a power of ten.
func (s *side) worst(resolution float64, measure yardstick) float64 {
	values, yardsticks := s.rows.value, make([]float64, len(s.units))
	for i, unit := range s.units {
		yardsticks[i] = measure(s.rows.activity[i], s.constant*s.constants[i], unit)
	}
	worst := 0.0
	for i, v := range values[:s.cones.Zero] {
		worst = max(worst, ratio(math.Abs(v), yardsticks[i]))
	}
	for i := s.cones.Rows(); i < len(values); i++ {
		worst = max(worst, ratio(math.Abs(values[i]), yardsticks[i]))
	}
	for i := s.cones.Zero; i < s.cones.Zero+s.cones.Nonneg; i++ {
		worst, s.coneViolation = max(worst, ratio(-values[i], yardsticks[i])), max(s.coneViolation, -values[i])
	}
	ones := []float64{1, 1, 1}
	for c := range s.cones.each() {
		worst = c.violation(c.of(values), c.of(yardsticks), worst)
		s.coneViolation = c.violation(c.of(values), ones, s.coneViolation)
	}
	for _, in := range s.inequalities {
		yardsticks := make([]float64, in.Order)
		for i, unit := range in.units {
			fixed := s.constant * in.fixed[i]
			yardsticks[i] = measure(in.varying[i]+fixed, fixed, unit)
		}
		deficit := s.work.slackDeficit(in.expanded, s.constant, s.weights, yardsticks, resolution)
		worst, s.coneViolation = max(worst, deficit), max(s.coneViolation, deficit*dense.MaxNorm(yardsticks))
	}
	return worst
}

// rayError measures each violation against its row's activity alone. It is the
// relative change in the data that would make the ray exact, and has no units.
func (s *side) rayError() float64 {
	if !s.descends() {
		return math.Inf(1)
	}
	worst := s.worst(CertificateTolerance, func(activity, _, _ float64) float64 { return activity })
	s.eachEdgeRow(func(i int) { worst = max(worst, ratio(math.Abs(s.rows.value[i]), s.rows.activity[i])) })
	return worst
}

// descends reports whether a ray's objective is negative by more than rounding.
func (s *side) descends() bool { return -s.cost > leastDescent*s.costActivity }

// largestTerms returns the largest activity, without constants and in the side's units.
func (s *side) largestTerms() float64 {
	return s.mostOver(func(unit float64) float64 { return unit })
}

// mostOver returns the largest ratio of an activity, without constants, to the size for its unit.
func (s *side) mostOver(size func(unit float64) float64) (largest float64) {
	for i, unit := range s.units {
		largest = max(largest, (s.rows.activity[i]-s.constant*math.Abs(s.constants[i]))/size(unit))
	}
	for _, in := range s.inequalities {
		for i, unit := range in.units {
			largest = max(largest, in.varying[i]/size(unit))
		}
	}
	return largest
}

// FineDetail is how far above the least activity of a row with a constant the
// floor for all rows may lie.
const FineDetail = 10

// curved reports whether any cone is not polyhedral.
func (p *Problem) curved() bool { return p.Class() != LP && p.Class() != QP }

// OwnFloor is the share of its unit down to which a row's constant counts in full
// against a violation, so that P ⪰ 1e-9·I is not met by P = 0. Without curved
// cones, solvers can meet much smaller constants.
func (p *Problem) OwnFloor() float64 {
	if p.curved() {
		return 1e-3
	}
	return finestOwnFloor
}

const finestOwnFloor = 1e-9

// levels are sizes on a side, in its units.
type levels struct {
	solution float64 // 1, or less if the solution is smaller
	floor    float64 // stands in for the activity of a row whose terms all vanish
	ownFloor float64 // the same, for a row with a constant of its own
	ceiling  float64 // the most activity that may excuse a violation
	written  float64 // another ceiling, in the problem's own units; the higher counts
}

// levels puts the ceiling at the largest constant, so that a huge solution
// excuses nothing. The floor is 1, or less if the solution and a constant are
// smaller, so that neither do huge bounds. A small row with a constant of its own
// lowers it too: the rows beside it may multiply that constant into the optimum.
func (s *side) levels(p *Problem, even bool) levels {
	leastConstant, mostConstant, leastOwn := 1.0, 0.0, 1.0
	addConstant := func(size float64) {
		if size > 0 {
			leastConstant, mostConstant = min(leastConstant, size), max(mostConstant, size)
		}
	}
	for i, unit := range s.units {
		addConstant(math.Abs(s.constants[i]) / unit)
		if math.Abs(s.constants[i]) > rounding*unit {
			leastOwn = min(leastOwn, s.rows.activity[i]/unit)
		}
	}
	for i, px := range s.gradient {
		mostConstant = max(mostConstant, math.Abs(px)/s.units[i])
	}
	for _, in := range s.inequalities {
		lengths := in.atomLengths(func(i int) float64 { return 1 / math.Sqrt(in.units[i]) })
		for _, t := range in.Const {
			addConstant(math.Abs(t.Coef) * lengths[t.A] * lengths[t.B])
		}
	}
	floor := min(max(s.largestTerms(), leastConstant), 1)
	ceiling := floor + mostConstant
	// Fitted units are too small where long sums build up, which must not cost a
	// problem in good units its verdict.
	written := 0.0
	if even {
		written = s.largestConstant()
	}
	// A curved cone lets a huge solution trade on a tiny violation: [x 1; 1 0] ⪰ 0.
	if p.curved() {
		floor /= max(1, s.mostOver(func(unit float64) float64 { return max(ceiling*unit, written) }))
	}
	ownFloor := floor * p.OwnFloor()
	return levels{floor, min(floor, max(ownFloor, FineDetail*leastOwn)), ownFloor, ceiling, written}
}

// pointError measures each violation against its row's activity, kept between
// the levels.
func (s *side) pointError(resolution float64, at levels) float64 {
	const unavoidable = 1e-9 // of the activity: at the default tolerance, its last bits
	// Noise in the data can mislead the units. So a constant passes for noise only if it also
	// looks so as written, and no floor lies far above all that is written.
	largest, highestFloor := s.largestConstant(), math.Inf(1)
	if largest > 0 {
		highestFloor = max(largest, s.mostOver(func(float64) float64 { return 1 })) / InaccurateError
	}
	return s.worst(resolution, func(activity, constant, unit float64) float64 {
		floor := at.floor * unit
		switch size := math.Abs(constant); {
		case size > rounding*at.solution*unit:
			floor = at.ownFloor * unit
			if s.isPrimal { // a limit is missed by a small share of itself at most, however small it is
				floor = min(floor, max(FineDetail*size, finestOwnFloor*at.solution*unit))
			}
		case size > rounding*largest:
			floor = min(floor, size/InaccurateError)
		}
		return max(min(floor, highestFloor), min(activity, max(at.ceiling*unit, at.written)), unavoidable*activity)
	})
}

// largestConstant is in the problem's own units.
func (s *side) largestConstant() float64 {
	size := dense.MaxNorm(s.constants)
	for _, in := range s.inequalities {
		size = max(size, in.largestTerm(in.Const))
	}
	return size
}

// dimacs returns the norm of the equations' residual and the violation of the
// cones, over 1 plus the largest constant, all in the problem's own units.
func (s *side) dimacs() (equations, cones float64) {
	size := s.largestConstant()
	return floats.Norm(s.rows.value[:s.cones.Zero], 2) / (1 + size), s.coneViolation / (1 + size)
}
