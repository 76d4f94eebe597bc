package conic

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/reins/reins/internal/dense"
)

// DefaultTolerance is the relative accuracy that solvers aim for.
const DefaultTolerance = 1e-8

const (
	// Leeway is how many tolerances the errors of an optimal point may reach.
	// Check measures each row against its own size, which is stricter than the
	// norms that solvers stop on.
	Leeway = 100
	// CertificateTolerance is the largest error of a certificate, whatever the
	// tolerance. It is that of rounding.
	CertificateTolerance = rounding
	// InaccurateError is the largest error of an inaccurate point.
	InaccurateError = 1e-3

	// leastDescent is the share of its terms that a certificate's objective must
	// reach, so that it is more than their rounding.
	leastDescent = 10 * rounding
	// resolution is the least violation of a matrix inequality that is told
	// from none, in tolerances.
	resolution = 0.5
)

// ObjectiveFloor returns the size that stands in for an objective near zero when
// the gap is measured, given the objective's unit and the sum of its terms' sizes.
//
// Data cannot tell a zero optimum from a small one: fitting numbers near 1e6 to
// within 1 has the unit 1e12. So the floor is also at most 1, the unit that the
// objective is read in, unless the rounding of its terms is larger.
func ObjectiveFloor(unit, terms float64) float64 {
	return min(unit/100, max(1, terms*rounding/(Leeway*DefaultTolerance)))
}

// Report is what the host established about a solution from the problem's own
// data. Values that do not apply are NaN.
type Report struct {
	Status Status
	Reason string // why the status is not a full answer

	Objective, DualObjective float64 // of the canonical minimisation

	// Relative errors of a point, each row measured against its own size.
	// The violation of a matrix inequality is an upper bound.
	PrimalError, DualError, Gap float64
	// GapScale is what the gap is relative to: the objective, or its floor.
	GapScale float64
	// Rows holds b - Ax - Σ Fj(Xj) at a point.
	Rows []float64
	// CertificateError is the relative change in the data that makes a ray exact.
	CertificateError float64
	// Ray is the ray that passed, if one did: the solution itself, or a copy
	// without its noise. An improving ray that has no feasible [Solution.Point]
	// passes, and leaves the status unknown.
	Ray *Solution
	// DIMACS holds the six errors of the seventh DIMACS challenge, whose
	// primal is our dual: residual and cone violation of the dual, the same of
	// the primal, the gap, and complementarity.
	DIMACS [6]float64
}

// WorstError returns the error of a ray or the largest of a point, and infinity
// if there was neither.
func (r *Report) WorstError() float64 {
	for _, worst := range []float64{r.CertificateError, max(r.PrimalError, r.DualError, r.Gap)} {
		if !math.IsNaN(worst) {
			return worst
		}
	}
	return math.Inf(1)
}

func unknown(reason string) Report {
	nan := math.NaN()
	return Report{
		Status: Unknown, Reason: reason, Objective: nan, DualObjective: nan,
		PrimalError: nan, DualError: nan, Gap: nan, GapScale: nan, CertificateError: nan,
		DIMACS: [6]float64{nan, nan, nan, nan, nan, nan},
	}
}

// Check recomputes everything that s claims about the valid problem p. A
// tolerance of zero means [DefaultTolerance]. Any s is safe to pass.
//
// A ray is judged as the certificate it claims to be, and any other solution
// as a point, whatever its claim. Multipliers and PSD variables are first moved
// into their cones, so every error shows up in a residual. The package
// comment says what the errors are measured against.
func Check(p *Problem, s *Solution, tolerance float64) Report {
	ctx := context.Background()
	return NewChecker(ctx, p, UnitsOf(ctx, p)).Check(s, tolerance)
}

// Checker does what [Check] does for any number of solutions to one problem, on
// one goroutine at a time.
type Checker struct {
	problem                      *Problem
	units                        *Units
	multiplierUnits, columnUnits []float64 // of y, and of the dual equations
	lmis, psd                    []scaledBlock
	work                         workspace
}

// NewChecker takes a valid problem and its units. Soon after ctx ends the
// checker stops, and from then on it finds every status unknown.
func NewChecker(ctx context.Context, p *Problem, units *Units) *Checker {
	return newChecker(dense.Runner{}.Until(ctx), p, units)
}

func newChecker(on dense.Runner, p *Problem, units *Units) *Checker {
	return &Checker{
		units: units, problem: p, lmis: scaleBlocks(p.LMIs, units.LMIs), psd: scaleBlocks(p.PSD, units.PSD),
		multiplierUnits: inverse(units.Objective, units.Rows), columnUnits: inverse(units.Objective, units.X),
		work: workspace{on: on},
	}
}

// Check judges s as the function [Check] does.
func (c *Checker) Check(s *Solution, tolerance float64) Report {
	switch {
	case s == nil:
		return unknown("the backend returned no solution")
	case s.Stop == StopExported:
		r := unknown("")
		r.Status = Exported
		return r
	}
	if err := s.fits(c.problem); err != nil {
		return unknown(err.Error())
	}
	tolerance = cmp.Or(tolerance, DefaultTolerance)
	var r Report
	if s.Claim == Infeasible || s.Claim == Unbounded {
		r = c.judgeRay(s, tolerance)
	} else {
		r = c.judgePoint(s, tolerance)
	}
	if c.work.on.Stopped() {
		return unknown("there was no time to check the solution")
	}
	return r
}

func (c *Checker) judgeRay(s *Solution, tolerance float64) Report {
	r := unknown("")
	sharp, err := c.sharpen(s)
	r.CertificateError = err
	if !(err <= CertificateTolerance) {
		r.Reason = fmt.Sprintf("the certificate for %q has relative error %.1e", s.Claim, err)
		return r
	}
	r.Ray = sharp
	if s.Claim == Unbounded && !c.feasible(s.Point, tolerance) {
		r.Reason = "there is an improving ray, but no feasible point is known"
		return r
	}
	r.Status = s.Claim
	return r
}

// feasible reports whether the primal part of s meets the constraints. A loose
// tolerance asks for a rough optimum, never for a rough proof.
func (c *Checker) feasible(s *Solution, tolerance float64) bool {
	if s == nil {
		return false
	}
	primalPart := *s
	primalPart.Claim = Unbounded
	if primalPart.fits(c.problem) != nil {
		return false
	}
	tolerance = min(tolerance, DefaultTolerance)
	constraints := c.problem.WithoutCost()
	units := unitsOf(c.work.on, constraints)
	primal := newChecker(c.work.on, constraints, units).primal(s, point)
	return primal.pointError(resolution*tolerance, primal.levels(constraints, units.Even)) <= Leeway*tolerance
}

func (c *Checker) judgePoint(s *Solution, tolerance float64) Report {
	r, p := unknown(""), c.problem
	primal, dual, quadratic := c.primal(s, point), c.dual(s, point), p.quadratic(s.X)
	r.Rows, r.Objective = primal.rows.value, p.Constant+quadratic+primal.cost
	r.DualObjective = p.Constant - quadratic - dual.cost
	gap := 2*quadratic + primal.cost + dual.cost
	// The residual of the dual equations can hide part of the gap.
	complementarity := gap - floats.Dot(dual.rows.value, s.X)

	primalLevels, dualLevels := primal.levels(c.problem, c.units.Even), dual.levels(c.problem, c.units.Even)
	r.PrimalError = primal.pointError(resolution*tolerance, primalLevels)
	r.DualError = dual.pointError(resolution*tolerance, dualLevels)
	terms := quadratic + primal.costActivity
	floor := ObjectiveFloor(c.units.Objective*primalLevels.solution*dualLevels.solution, terms)
	r.GapScale = max(floor, min(math.Abs(r.Objective), math.Abs(r.DualObjective)))
	r.Gap = max(math.Abs(gap), math.Abs(complementarity)) / r.GapScale
	// Far along a face of optima, the objective itself is lost in rounding.
	if lastBit := 0x1p-53 * terms / r.GapScale; lastBit > tolerance {
		r.Gap = max(r.Gap, lastBit)
	}
	if !p.HasCost() { // zero multipliers prove any feasible point optimal
		r.DualObjective, r.DualError, r.Gap = r.Objective, 0, 0
	}

	objectives := 1 + math.Abs(r.Objective) + math.Abs(r.DualObjective)
	r.DIMACS[0], r.DIMACS[1] = dual.dimacs()
	r.DIMACS[2], r.DIMACS[3] = primal.dimacs()
	r.DIMACS[4], r.DIMACS[5] = gap/objectives, complementarity/objectives

	worst := r.WorstError()
	if worst <= min(Leeway*tolerance, max(tolerance, InaccurateError)) {
		r.Status = Optimal
		return r
	}
	if worst <= InaccurateError {
		r.Status = Inaccurate
	}
	r.Reason = fmt.Sprintf("primal error %.1e, dual error %.1e, gap %.1e", r.PrimalError, r.DualError, r.Gap)
	return r
}

// HasCost reports whether the objective is more than a constant.
func (p *Problem) HasCost() bool {
	return len(p.P.Value) > 0 || dense.MaxNorm(p.Q) > 0 || slices.ContainsFunc(p.PSD, func(b Block) bool { return len(b.Const) > 0 })
}

// WithoutCost returns the problem of finding a feasible point of p. It shares p's storage.
func (p *Problem) WithoutCost() *Problem {
	constraints := *p
	constraints.P, constraints.Q = Columns{}, make([]float64, len(p.Q))
	constraints.PSD = slices.Clone(p.PSD)
	for k := range constraints.PSD {
		constraints.PSD[k].Const = nil
	}
	return &constraints
}
