// Package newton solves small nonlinear equations and least-squares problems,
// such as those of steady states, by damped Newton steps.
package newton

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/lapack/gonum"

	"github.com/reins/reins/internal/dense"
)

// Problem is to make some residuals least in the sum of their squares. The caller
// scales the residuals to be comparable; the units of the unknowns do not matter.
type Problem struct {
	// Residuals returns the residuals at x and their Jacobian, which are copied.
	// It returns no residuals where they are not defined.
	Residuals func(x []float64) (residuals []float64, jacobian dense.Matrix)

	Min, Max []float64 // limits on the unknowns; nil for none
	MaxSteps int       // the default is 50
	// Tolerance ends the search at a step that lowers the residuals' norm, or promises to,
	// by less than this fraction. With zero it goes on for as long as a step helps.
	Tolerance float64
	Enough    float64 // a norm of the residuals that ends the search
}

// The damping is relative to the norm of each column of the Jacobian.
const (
	leastDamping = 1e-12 // gives Newton's step, unless the Jacobian is singular
	retryDamping = 1e-4
	mostDamping  = 1e4
	dampingRatio = 4
)

type point struct {
	x, residuals []float64
	jacobian     dense.Matrix
	norm         float64
}

// Solve returns the best point that it reaches from start, and the norm of its
// residuals, which is +Inf if they are not defined at start.
func (p Problem) Solve(start []float64) (x []float64, norm float64) {
	return new(Solver).Solve(p, start)
}

// Solver keeps the storage of a solve, so that the next one of that size allocates
// nothing. The zero value is ready for use.
type Solver struct {
	best, next                point
	system, right, unit, work []float64
}

// Solve is [Problem.Solve]. The point is valid until the next solve.
func (s *Solver) Solve(p Problem, start []float64) (x []float64, norm float64) {
	if p.MaxSteps == 0 {
		p.MaxSteps = 50
	}
	s.best.x = append(s.best.x[:0], start...)
	p.evaluate(&s.best)
	damping := leastDamping
	for steps := 0; steps < p.MaxSteps && damping <= mostDamping && s.best.norm > p.Enough && !math.IsInf(s.best.norm, 1); {
		promised := 1 - s.step(p, damping)/s.best.norm
		p.evaluate(&s.next)
		if !(s.next.norm < s.best.norm) {
			if p.Tolerance > 0 && promised < p.Tolerance {
				break
			}
			damping = max(damping*dampingRatio, retryDamping)
			continue
		}
		gain := 1 - s.next.norm/s.best.norm
		s.best, s.next = s.next, s.best
		if gain < p.Tolerance {
			break
		}
		damping /= dampingRatio
		if damping < retryDamping {
			damping = leastDamping
		}
		steps++
	}
	return s.best.x, s.best.norm
}

// evaluate moves a point into the limits and evaluates it there.
func (p Problem) evaluate(at *point) {
	for j := range p.Min {
		at.x[j] = max(at.x[j], p.Min[j])
	}
	for j := range p.Max {
		at.x[j] = min(at.x[j], p.Max[j])
	}
	at.norm = math.Inf(1)
	if floats.HasNaN(at.x) {
		return
	}
	residuals, jacobian := p.Residuals(at.x)
	if len(residuals) == 0 || floats.HasNaN(residuals) {
		return
	}
	at.residuals, at.norm = append(at.residuals[:0], residuals...), floats.Norm(residuals, 2)
	at.jacobian = dense.Shaped(zeros(at.jacobian.Data, jacobian.Rows*jacobian.Cols), jacobian.Rows, jacobian.Cols)
	at.jacobian.CopyFrom(jacobian)
}

// zeros returns n zeros, in the given storage if they fit.
func zeros(storage []float64, n int) []float64 {
	storage = slices.Grow(storage[:0], n)[:n]
	clear(storage)
	return storage
}

// step sets the next point to the end of one Levenberg-Marquardt step. An unknown is
// held if nothing depends on it, or if it is at a limit that the gradient pushes it through.
// It returns the norm of the residuals that it predicts.
func (s *Solver) step(p Problem, damping float64) (norm float64) {
	from := &s.best
	rows, n := len(from.residuals), len(from.x)
	s.system, s.right, s.unit, s.work = zeros(s.system, (rows+n)*n), zeros(s.right, rows+n), zeros(s.unit, n), zeros(s.work, 2*n+2)
	system, column := dense.Shaped(s.system, rows+n, n), s.right[:rows]
	for j, x := range from.x {
		system.Set(rows+j, j, damping)
		for i := range column {
			column[i] = from.jacobian.At(i, j)
		}
		slope := floats.Dot(column, from.residuals)
		blocked := slope > 0 && p.Min != nil && x <= p.Min[j] || slope < 0 && p.Max != nil && x >= p.Max[j]
		if size := floats.Norm(column, 2); size > 0 && !blocked {
			s.unit[j] = 1 / size
		}
		for i, entry := range column {
			system.Set(i, j, entry*s.unit[j])
		}
	}
	copy(s.right, from.residuals)
	// An ill-conditioned step is still taken, and is judged by its residuals.
	gonum.Implementation{}.Dgels(blas.NoTrans, rows+n, n, 1, s.system, n, s.right, 1, s.work, len(s.work))
	s.next.x = append(s.next.x[:0], from.x...)
	for j := range s.next.x {
		s.next.x[j] -= s.unit[j] * s.right[j]
	}
	return floats.Norm(s.right[n:], 2)
}
