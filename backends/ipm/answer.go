package ipm

import (
	"cmp"
	"math"

	"github.com/reins/reins/backends/conic"
)

// promisingRay is the error of a ray, row by row, above which iterating is
// cheaper than having the check polish it.
const promisingRay = 1e-5

// mostForDigits limits the iterations after a point has passed the check.
const mostForDigits = 25

// limits are the errors at which an iterate is worth checking.
type limits struct {
	point, digits, ray float64
	anyRay             bool // even one whose error row by row is not promising
}

// limitsAfter so many idle iterations. Once progress slows, the solver settles
// for what the check would accept. A loose tolerance never loosens a proof.
func (s *solver) limitsAfter(idle int) limits {
	// On vector cones, iterating sharpens a ray faster than the check can. On
	// blocks it soon runs out of digits.
	within := limits{point: s.tolerance, digits: 10 * s.tolerance, ray: 1e-9}
	if idle > 0 {
		within.point, within.ray, within.anyRay = s.tolerance*conic.Leeway/3, 1e-7, idle == 1
		within.digits = conic.Leeway * s.tolerance
	}
	if idle >= patience/2 {
		within.digits = math.Inf(1)
	}
	if len(s.p.blocks) > 0 {
		within.ray = 1e-5
	}
	if s.centring.final {
		within.point, within.digits = s.tolerance*conic.Leeway/3, math.Inf(1)
	}
	if s.centring.left > 0 {
		within.point, within.ray = 0, 0
	}
	return within
}

// answer returns a point or ray that the check accepts, if there is one within
// the limits. A point comes first.
func (s *solver) answer(now progress, within limits) *conic.Solution {
	var found *conic.Solution
	best := &s.best
	switch {
	case best.error > within.point || best.checked == best.iteration:
	case best.digits > within.digits && s.accepted == nil:
		// The search for more digits may end at a point that fails.
		s.accepted, s.acceptedAt = s.checkPoint(), s.iterations
	case best.digits > within.digits && s.iterations < s.acceptedAt+mostForDigits:
	case s.wantsFinalCentring():
		s.centring.order(finalSteps)
		s.centring.final = true
		return nil
	default:
		found = cmp.Or(s.checkPoint(), s.accepted)
	}
	if found == nil && now.ray.dual <= within.ray {
		found = s.checkRay(conic.Infeasible, within.anyRay)
	}
	if found == nil && now.ray.primal <= within.ray {
		found = s.checkRay(conic.Unbounded, within.anyRay)
	}
	if found != nil {
		found.Stop = conic.StopConverged
	}
	return found
}

// checkPoint returns the best point if it is optimal.
func (s *solver) checkPoint() *conic.Solution {
	solution := s.postsolve(s.bestPoint(), conic.Optimal)
	report := s.checker.Check(solution, s.tolerance)
	if report.Status == conic.Optimal {
		s.passed = s.best.progress
		return solution
	}
	s.best.checked, s.best.checkError = s.best.iteration, report.WorstError()
	s.best.failures++
	s.tightenDefects()
	return nil
}

// checkRay returns the exact ray beside the current point, if the check finds one.
func (s *solver) checkRay(claim conic.Status, anyRay bool) *conic.Solution {
	solution := s.postsolve(s.current(), claim)
	if !anyRay && !(s.checker.RayError(solution) <= promisingRay) {
		return nil
	}
	ray := s.checker.Check(solution, s.tolerance).Ray
	if ray == nil && len(s.p.blocks) > 0 && s.newton.embedded && !s.centring.active && s.centring.rounds < mostCentringRounds {
		s.centring.order(raySteps)
	}
	return ray
}

// centring is the plan for steps to the central path. On a curved cone, an iterate
// off the path is about √μ from the answer, and one on the path only μ.
type centring struct {
	left   int  // steps that are still to take
	active bool // until the next ordinary step
	final  bool // whether those before the check of a point have been ordered
	rounds int
}

const (
	raySteps           = 3 // after a ray on blocks that the check could not sharpen
	finalSteps         = 2 // before the first check of a point on second-order, exponential or power cones
	mostCentringRounds = 4
)

func (c *centring) order(steps int) {
	c.left, c.active = steps, true
	c.rounds++
}

func (s *solver) wantsFinalCentring() bool {
	curved := len(s.p.cones.SOC)+s.p.cones.Exp+len(s.p.cones.Power) > 0
	return curved && !s.centring.final && s.newton.embedded && s.best.iteration == s.iterations
}

// nextDirection is a centring step if one is due, and otherwise an ordinary one.
func (s *solver) nextDirection() search {
	if s.centring.left > 0 {
		s.centring.left--
		return s.findCentring()
	}
	s.centring.active = false
	return s.findDirection()
}
