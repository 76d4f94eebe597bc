package ren

import (
	"errors"
	"math"

	"github.com/reins/reins/internal/dense"
)

// ErrNoEquilibrium reports that the implicit layer could not be solved: the
// state or input is not finite, or the model is not well-posed or barely so.
var ErrNoEquilibrium = errors.New("the equilibrium solve did not converge")

const (
	equilibriumTolerance = 1e-12 // on the residual, relative to the terms in it
	maxNewtonSteps       = 60
	maxHalvings          = 10
	maxSplittingSteps    = 1 << 16
)

// structure is the pattern of Wv, which decides how the layer is solved.
type structure int

const (
	explicit   structure = iota // Wv = 0
	triangular                  // strictly lower
	full
)

func structureOf(wv dense.Matrix) structure {
	s := explicit
	for i := range wv.Rows {
		for j, w := range wv.Row(i) {
			if w != 0 && j >= i {
				return full
			} else if w != 0 {
				s = triangular
			}
		}
	}
	return s
}

// iterate is a guess v with z = σ(v) and the residual Wv z + c - v.
type iterate struct {
	v, z, residual []float64
	norm           float64 // of the residual, squared
}

func newIterate(n int) iterate {
	return iterate{v: make([]float64, n), z: make([]float64, n), residual: make([]float64, n)}
}

// equilibrium solves v = Wv σ(v) + c.
type equilibrium struct {
	activation Activation
	wv         dense.Matrix
	structure  structure
	wvNorm     float64 // Frobenius, squared

	c           []float64
	now, trial  iterate
	newton      newtonMatrix
	slopes      []float64
	step, split []float64
}

func newEquilibrium(activation Activation, wv dense.Matrix) equilibrium {
	n := wv.Rows
	return equilibrium{
		activation: activation, wv: wv, structure: structureOf(wv), wvNorm: dense.Dot(wv.Data, wv.Data),
		c: make([]float64, n), now: newIterate(n), trial: newIterate(n), newton: newNewtonMatrix(wv),
		slopes: make([]float64, n), step: make([]float64, n), split: make([]float64, n),
	}
}

// solve leaves the solution for q.c in q.now, starting from q.now.v.
func (q *equilibrium) solve() error {
	if size := dense.Dot(q.c, q.c); !(size <= math.MaxFloat64) {
		return ErrNoEquilibrium
	}
	v, z := q.now.v, q.now.z
	switch q.structure {
	case explicit:
		copy(v, q.c)
		q.activation.Apply(z, v)
	case triangular:
		copy(v, q.c)
		for i := range v {
			z[i] = q.activation.Value(v[i])
			addMultiple(v[i+1:], z[i], q.newton.columns.Row(i)[i+1:])
		}
	case full:
		if !q.solveByNewton() && !q.solveBySplitting() {
			q.reset()
			return ErrNoEquilibrium
		}
	}
	return nil
}

// reset forgets every earlier solve.
func (q *equilibrium) reset() {
	clear(q.now.v)
	q.newton.valid = false
}

func (q *equilibrium) evaluate(it *iterate) {
	q.activation.Apply(it.z, it.v)
	dense.Combine2(it.residual, 1, q.c, -1, it.v)
	dense.MulVec(dense.NoTrans, 1, q.wv, it.z, 1, it.residual)
	it.norm = dense.Dot(it.residual, it.residual)
}

func (q *equilibrium) converged() bool {
	const rounding = 1e-16
	it := &q.now
	allowed := equilibriumTolerance*equilibriumTolerance*(dense.Dot(it.v, it.v)+dense.Dot(q.c, q.c)) +
		rounding*rounding*q.wvNorm*dense.Dot(it.z, it.z)
	return it.norm <= allowed+1e-60 && allowed <= math.MaxFloat64
}

// solveByNewton runs Newton's method with a line search on the residual. An old
// inverse is kept, also from the previous solve, for as long as each step
// with it gains more than a new one would repay.
func (q *equilibrium) solveByNewton() bool {
	const worthKeeping = 0.03 * 0.03
	q.evaluate(&q.now)
	reuse := q.newton.valid
	for range maxNewtonSteps {
		if q.converged() {
			return true
		}
		halvings := 0
		if !reuse {
			q.linearise(q.now.z)
			halvings = maxHalvings
		}
		before := q.now.norm
		if !q.descend(halvings) && !reuse {
			return false
		}
		reuse = !q.activation.PiecewiseLinear() && q.now.norm < worthKeeping*before
	}
	return false
}

// descend moves q.now along the direction that the present inverse gives,
// and reports whether the residual fell.
func (q *equilibrium) descend(halvings int) bool {
	q.newton.solve(q.step, q.now.residual)
	length := 1.0
	for range halvings + 1 {
		dense.Combine2(q.trial.v, 1, q.now.v, length, q.step)
		q.evaluate(&q.trial)
		if q.trial.norm < (1-1e-4*length)*q.now.norm {
			q.now, q.trial = q.trial, q.now
			return true
		}
		length /= 2
	}
	return false
}

// solveBySplitting runs Peaceman-Rachford splitting, which converges from any
// start on a well-posed model, but only linearly. So it hands its iterate to
// Newton's method after each of a series of doubling runs.
func (q *equilibrium) solveBySplitting() bool {
	clear(q.split)
	for steps := 8; steps <= maxSplittingSteps; steps *= 2 {
		q.runSplitting(steps)
		copy(q.now.v, q.split)
		if q.solveByNewton() {
			return true
		}
	}
	return false
}

// runSplitting advances q.split, which tends to v. The inclusion that is split
// is 0 ∈ (I - βWv) s - c + ∂f(s), where s = σ(v)/β is the proximal map of f.
func (q *equilibrium) runSplitting(steps int) {
	beta := q.activation.MaxSlope()
	for i := range q.slopes {
		q.slopes[i] = beta / 2
	}
	q.newton.update(q.slopes)
	v, reflected, rhs := q.split, q.step, q.trial.v
	for range steps {
		q.activation.Apply(reflected, v)
		dense.Combine2(reflected, 2/beta, reflected, -1, v)
		dense.Combine2(rhs, 1, reflected, 1, q.c)
		q.newton.solve(v, rhs)
		dense.Axpy(-1, reflected, v)
	}
}

// linearise prepares pull for the solution z.
func (q *equilibrium) linearise(z []float64) {
	q.activation.slopesAt(q.slopes, z)
	if q.structure == full {
		q.newton.update(q.slopes)
	}
}

// pull sets the row g = w ∂z/∂c = w D (I - Wv D)⁻¹.
func (q *equilibrium) pull(g, w []float64) {
	slopes := q.slopes
	g, w = g[:len(slopes)], w[:len(slopes)]
	switch q.structure {
	case explicit:
		for i, d := range slopes {
			g[i] = w[i] * d
		}
	case triangular:
		copy(g, w)
		for i := len(g) - 1; i >= 0; i-- {
			g[i] *= slopes[i]
			addMultiple(g[:i], g[i], q.wv.Row(i)[:i])
		}
	case full:
		for i, d := range slopes {
			q.step[i] = w[i] * d
		}
		q.newton.pull(g, q.step)
	}
}

// shortVector is the length below which a plain loop beats a call to a kernel.
const shortVector = 16

func addMultiple(dst []float64, c float64, x []float64) {
	if len(x) >= shortVector {
		dense.Axpy(c, x, dst)
		return
	}
	dst = dst[:len(x)]
	for i, a := range x {
		dst[i] += c * a
	}
}
