package conic

import (
	"cmp"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"
)

// DefaultTolerance is the relative accuracy that solvers aim for.
const DefaultTolerance = 1e-8

const (
	// Leeway is how many tolerances the errors of an optimal point or of a
	// certificate may reach. Check measures each row against its own size,
	// which is stricter than the norms that solvers stop on.
	Leeway = 100
	// inaccurateError is the largest error of an inaccurate point.
	inaccurateError = 1e-3
	// resolution is the least violation of a matrix inequality that is told
	// from none, in tolerances.
	resolution = 0.5
)

// Report is what the host established about a solution from the problem's own
// data. Values that do not apply are NaN.
type Report struct {
	Status Status
	Reason string // why the status is not a full answer

	Objective, DualObjective float64 // of the canonical minimisation

	// Relative errors of a point, each row measured against its own size.
	// The violation of a matrix inequality is an upper bound.
	PrimalError, DualError, Gap float64
	// CertificateError is the relative residual of a ray.
	CertificateError float64
	// DIMACS holds the six errors of the seventh DIMACS challenge, whose
	// primal is our dual: residual and cone violation of the dual, the same of
	// the primal, the gap, and complementarity.
	DIMACS [6]float64
}

// Check recomputes everything that s claims about the valid problem p. A
// tolerance of zero means [DefaultTolerance]. Any s is safe to pass.
//
// A ray is judged as the certificate it claims to be, and any other solution
// as a point, whatever its claim. Multipliers and PSD variables are first moved
// into their cones, so every error shows up in a residual.
func Check(p *Problem, s *Solution, tolerance float64) Report {
	nan := math.NaN()
	r := Report{
		Status: Unknown, Objective: nan, DualObjective: nan,
		PrimalError: nan, DualError: nan, Gap: nan, CertificateError: nan,
		DIMACS: [6]float64{nan, nan, nan, nan, nan, nan},
	}
	if s == nil {
		r.Reason = "the backend returned no solution"
		return r
	}
	if s.Stop == StopExported {
		r.Status = Exported
		return r
	}
	if err := s.fits(p); err != nil {
		r.Reason = err.Error()
		return r
	}
	tolerance = cmp.Or(tolerance, DefaultTolerance)
	// A loose tolerance asks for a rough optimum, never for a rough proof.
	strict := min(tolerance, DefaultTolerance)
	switch m := newMeter(p); s.Claim {
	case Infeasible:
		r.judgeRay(s.Claim, strict, m.dual(s, ray), reach(p.B, m.rowNorm, m.lmis))
	case Unbounded:
		r.judgeRay(s.Claim, strict, m.primal(s, ray), reach(p.Q, m.columnNorm, m.psd))
	default:
		r.judgePoint(m, tolerance, s)
	}
	return r
}

func (r *Report) judgeRay(claim Status, tolerance float64, ray *side, reach float64) {
	r.CertificateError = ray.certificateError(resolution*tolerance, reach)
	if r.CertificateError <= Leeway*tolerance {
		r.Status = claim
	} else {
		r.Reason = fmt.Sprintf("the certificate for %q has relative error %.1e", claim, r.CertificateError)
	}
}

func (r *Report) judgePoint(m *meter, tolerance float64, s *Solution) {
	primal, dual, quadratic := m.primal(s, point), m.dual(s, point), m.quadratic(s.X)
	r.Objective = m.Constant + quadratic + primal.cost
	r.DualObjective = m.Constant - quadratic - dual.cost
	gap := 2*quadratic + primal.cost + dual.cost

	// The residual of the dual equations can hide part of the gap.
	complementarity := gap - floats.Dot(dual.residual, s.X)
	r.PrimalError, r.DualError = primal.pointError(resolution*tolerance), dual.pointError(resolution*tolerance)
	r.Gap = max(math.Abs(gap), math.Abs(complementarity)) / max(1, min(math.Abs(r.Objective), math.Abs(r.DualObjective)))

	objectives := 1 + math.Abs(r.Objective) + math.Abs(r.DualObjective)
	r.DIMACS = [6]float64{
		dual.equationNorm() / (1 + dual.constantNorm), dual.coneViolation / (1 + dual.constantNorm),
		primal.equationNorm() / (1 + primal.constantNorm), primal.coneViolation / (1 + primal.constantNorm),
		gap / objectives, complementarity / objectives,
	}

	worst := max(r.PrimalError, r.DualError, r.Gap)
	if worst <= min(Leeway*tolerance, max(tolerance, inaccurateError)) {
		r.Status = Optimal
		return
	}
	if worst <= inaccurateError {
		r.Status = Inaccurate
	}
	r.Reason = fmt.Sprintf("primal error %.1e, dual error %.1e, gap %.1e", r.PrimalError, r.DualError, r.Gap)
}
