package ocp

import (
	"slices"

	"github.com/reins/reins/internal/dense"
)

// BoxQP minimises ½ x'Hx + g'x over a box by a primal active-set method. It is
// meant for a handful of variables, and does not allocate.
type BoxQP struct {
	X []float64 // the minimiser

	held           []bool
	free           []int
	factor         dense.Matrix // Cholesky's, of H on the free variables, with its diagonal inverted
	gradient, step []float64
}

// NewBoxQP returns a solver for n variables.
func NewBoxQP(n int) *BoxQP {
	return &BoxQP{
		X: make([]float64, n), held: make([]bool, n), free: make([]int, 0, n),
		factor: dense.New(n, n), gradient: make([]float64, n), step: make([]float64, n),
	}
}

// Solve leaves the minimiser in q.X. It returns false if it finds that the full
// symmetric h is not positive definite.
func (q *BoxQP) Solve(h dense.Matrix, g []float64, box Box) bool {
	for i := range q.X {
		if !(h.At(i, i) > 0) {
			return false
		}
		alone := -g[i] / h.At(i, i)
		q.X[i] = min(max(alone, box.Lo[i]), box.Hi[i])
		q.held[i] = q.X[i] != alone || box.Lo[i] == box.Hi[i]
	}
	q.updateGradient(h, g)
	for range 4*len(q.X) + 4 {
		if !q.factorFree(h) {
			return false
		}
		copy(q.step, q.gradient)
		q.Respond(q.step)
		blocked := q.advance(box)
		q.updateGradient(h, g)
		if !blocked && !q.release(box) {
			return true
		}
	}
	return q.factorFree(h)
}

// Hold prepares Respond for a given set of held variables. It returns false if h is
// not positive definite on the others.
func (q *BoxQP) Hold(h dense.Matrix, held []bool) bool {
	copy(q.held, held)
	return q.factorFree(h)
}

// Held reports whether variable i is at a limit.
func (q *BoxQP) Held(i int) bool { return q.held[i] }

// Respond replaces a change in g by the change that it causes in the minimiser,
// while the same variables stay at their limits.
func (q *BoxQP) Respond(change []float64) {
	for i, held := range q.held {
		if held {
			change[i] = 0
		}
	}
	for a, i := range q.free {
		row, sum := q.factor.Row(a), -change[i]
		for b, j := range q.free[:a] {
			sum -= row[b] * change[j]
		}
		change[i] = sum * row[a]
	}
	for a, i := range slices.Backward(q.free) {
		row := q.factor.Row(a)
		change[i] *= row[a]
		for b, j := range q.free[:a] {
			change[j] -= row[b] * change[i]
		}
	}
}

// Eliminate is Respond for each column of changes. On the way it adds to the symmetric
// matrix rest what those responses save, which leaves its Schur complement there.
func (q *BoxQP) Eliminate(changes, rest dense.Matrix) {
	for i, held := range q.held {
		if held {
			clear(changes.Row(i))
		}
	}
	if len(q.free) == 0 {
		return
	}
	for a, i := range q.free {
		for b, j := range q.free[:a] {
			dense.Axpy(-q.factor.At(a, b), changes.Row(j), changes.Row(i))
		}
		dense.Scale(q.factor.At(a, a), changes.Row(i))
	}
	dense.Gemm(dense.Trans, dense.NoTrans, -1, changes, changes, 1, rest)
	for a, i := range slices.Backward(q.free) {
		dense.Scale(-q.factor.At(a, a), changes.Row(i))
		for b, j := range q.free[:a] {
			dense.Axpy(q.factor.At(a, b), changes.Row(i), changes.Row(j))
		}
	}
}

func (q *BoxQP) updateGradient(h dense.Matrix, g []float64) {
	for i := range g {
		q.gradient[i] = g[i] + dense.Dot(h.Row(i), q.X)
	}
}

func (q *BoxQP) factorFree(h dense.Matrix) bool {
	q.free = q.free[:0]
	for i, held := range q.held {
		if held {
			continue
		}
		q.free = append(q.free, i)
		for b, j := range q.free {
			q.factor.Set(len(q.free)-1, b, h.At(i, j))
		}
	}
	if !dense.Cholesky(q.factor.Slice(0, len(q.free), 0, len(q.free))) {
		return false
	}
	for a := range q.free {
		q.factor.Set(a, a, 1/q.factor.At(a, a))
	}
	return true
}

// advance moves along the step, and reports whether a limit cut it short.
func (q *BoxQP) advance(box Box) bool {
	length, blocking, end := 1.0, -1, 0.0
	for _, i := range q.free {
		limit := box.Hi[i]
		if q.step[i] < 0 {
			limit = box.Lo[i]
		}
		if q.step[i] != 0 && (limit-q.X[i])/q.step[i] < length {
			length, blocking, end = (limit-q.X[i])/q.step[i], i, limit
		}
	}
	dense.Axpy(length, q.step, q.X)
	if blocking >= 0 {
		q.X[blocking], q.held[blocking] = end, true
	}
	return blocking >= 0
}

// release frees the variable that is pulled inwards hardest, if there is one.
func (q *BoxQP) release(box Box) bool {
	strongest, chosen := 0.0, -1
	for i, pull := range q.gradient {
		if q.X[i] == box.Lo[i] {
			pull = -pull
		}
		if q.held[i] && box.Lo[i] < box.Hi[i] && pull > strongest {
			strongest, chosen = pull, i
		}
	}
	if chosen >= 0 {
		q.held[chosen] = false
	}
	return chosen >= 0
}
