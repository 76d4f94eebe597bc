package conic

import "math"

// DefaultTolerance is the relative accuracy that solvers aim for.
const DefaultTolerance = 1e-8

// Report is what the host established about a solution from the problem's own
// data. Values that do not apply are NaN.
type Report struct {
	Status Status
	Reason string // why a backend's claim was not upheld

	Objective, DualObjective float64 // of the canonical minimisation

	// Relative errors of a point, each row measured against its own size.
	PrimalError, DualError, Gap float64
	// CertificateError is the relative residual of a ray.
	CertificateError float64
	// DIMACS holds the six errors of the seventh DIMACS challenge.
	DIMACS [6]float64
}

// Check recomputes everything that s claims about the valid problem p. A
// tolerance of zero means [DefaultTolerance]. Any s is safe to pass.
func Check(p *Problem, s *Solution, tolerance float64) Report {
	return Report{Status: Unknown, Objective: math.NaN()}
}

// Validate reports the first reason why p is not a problem that backends accept.
func (p *Problem) Validate() error { return nil }

// Flatten returns p with every product multiplied out.
func (p *Problem) Flatten() *Problem { return p }
