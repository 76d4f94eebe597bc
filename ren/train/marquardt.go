package train

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/reins/reins/internal/dense"
)

// maxDirect is the number of parameters above which the normal equations are
// solved without being formed.
const maxDirect = 1600

// normalSolver solves (H + damping·D) step = rhs, where H is the Gauss-Newton
// matrix of an objective at its last linearisation and D is its metric.
type normalSolver interface {
	// prepare follows each linearisation. bend, if not nil, is a further term of H.
	prepare(bend func(dst, direction []float64))
	damp(damping float64) bool // reports whether the matrix is positive definite
	solve(rhs []float64) []float64
}

// marquardt is the Levenberg-Marquardt method with a second-order correction.
type marquardt struct {
	*objective
	solver               normalSolver
	damping              float64
	now, next, corrected evaluation
}

func newMarquardt(o *objective, damping float64) *marquardt {
	m := &marquardt{objective: o, damping: damping}
	m.now, m.next, m.corrected = o.newEvaluation(), o.newEvaluation(), o.newEvaluation()
	if o.free.Len() <= maxDirect {
		m.solver = newDirectSolver(o)
	} else {
		m.solver = newIterativeSolver(o)
	}
	return m
}

// step moves m.now to a point of lower cost, and returns the fraction by which
// the cost fell: 0 if it found none.
func (m *marquardt) step() float64 {
	const maxAttempts, fastestFall = 10, 0.2
	if m.on.Stopped() {
		return 0
	}
	m.linearise(&m.now)
	cost := m.cost(&m.now)
	gradient, inWeights := m.gradient(&m.now)
	m.solver.prepare(m.free.Curvature(inWeights))
	for attempt := 0; attempt < maxAttempts && !m.on.Stopped(); attempt++ {
		if m.solver.damp(m.damping) && !m.on.Stopped() {
			best, predicted := m.try(gradient)
			if fall := cost - m.cost(best); fall > 0 {
				agreement := 2*fall/predicted - 1
				m.damping *= max(fastestFall, 1-agreement*agreement*agreement)
				m.now, *best = *best, m.now
				return fall / cost
			}
		}
		m.damping *= float64(int(2) << attempt)
	}
	return 0
}

// try takes the damped Gauss-Newton step, and returns where it leads with the
// fall in cost that the linear model predicts. For as long as it helps, the step
// is solved again on the residuals found at its end, with the same matrix. That
// bends it along a curved valley for the price of one run each time.
func (m *marquardt) try(gradient []float64) (best *evaluation, predicted float64) {
	const maxCorrections = 4
	move := func(e *evaluation, from, back []float64) {
		m.evaluate(e, floats.SubTo(make([]float64, len(from)), from, back))
	}
	back := m.solver.solve(gradient)
	restraint := m.applyMetric(back)
	predicted = dense.Dot(back, gradient) + m.damping*dense.Dot(back, restraint)
	move(&m.next, m.now.point, back)
	for i := 0; i < maxCorrections && m.cost(&m.next) < math.Inf(1); i++ {
		remaining, _ := m.gradient(&m.next)
		dense.Axpy(m.damping, m.applyMetric(floats.SubTo(back, m.next.point, m.now.point)), remaining)
		move(&m.corrected, m.next.point, m.solver.solve(remaining))
		if !(m.cost(&m.corrected) < m.cost(&m.next)) {
			break
		}
		m.next, m.corrected = m.corrected, m.next
	}
	return &m.next, predicted
}
