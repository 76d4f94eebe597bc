package dense

import (
	"math"
	"math/rand/v2"
)

// minLanczosSteps keeps a start that is nearly orthogonal to an outlying eigenvector from ending the search.
const minLanczosSteps = 8

// Lanczos estimates the least eigenvalue of symmetric operators of one order.
// It serves one goroutine at a time.
type Lanczos struct {
	basis         Matrix // a row for each step, and one more; the first is the fixed start
	diagonal, off []float64
	work          []float64
}

// NewLanczos returns the workspace for operators of order n and at most maxSteps products with each.
func NewLanczos(n, maxSteps int) *Lanczos {
	steps := min(n, max(maxSteps, 1))
	l := &Lanczos{
		basis:    New(steps+1, n),
		diagonal: make([]float64, steps),
		off:      make([]float64, steps+1),
		work:     make([]float64, 2*steps),
	}
	start, random := l.basis.Row(0), rand.New(rand.NewPCG(1, 2))
	for i := range start {
		start[i] = random.NormFloat64()
	}
	scale(1/math.Sqrt(dot(start, start)), start)
	return l
}

// Least estimates the least eigenvalue of the operator that apply multiplies src by; apply must
// leave src alone. It stops when residualBound <= tol·max(|estimate|, 1) or the steps run out.
//
// The estimate is never below the least eigenvalue, and some eigenvalue is within
// residualBound of it. That this one is the least is likely but not certain, so confirm
// what depends on it. Both results are NaN if a product is not finite.
func (l *Lanczos) Least(apply func(dst, src []float64), tol float64) (estimate, residualBound float64) {
	estimate = math.Inf(1)
	size := 0.0
	for k := range l.diagonal {
		next := l.basis.Row(k + 1)
		apply(next, l.basis.Row(k))
		l.diagonal[k] = l.orthogonalize(k)
		norm := math.Sqrt(dot(next, next))
		if math.IsNaN(norm) || math.IsInf(norm, 0) {
			return math.NaN(), math.NaN()
		}
		size = max(size, math.Abs(l.diagonal[k]), norm)
		last := k+1 == len(l.diagonal) || norm <= 16*epsilon*size
		if last || k+1 >= minLanczosSteps {
			t := tridiagonal{l.diagonal[:k+1], l.off[:k+1]}
			estimate = t.leastEigenvalue()
			residualBound = norm * t.lastComponent(estimate, l.work)
			if last || residualBound <= tol*max(math.Abs(estimate), 1) {
				break
			}
		}
		l.off[k+1] = norm
		scale(1/norm, next)
	}
	return estimate, residualBound
}

// orthogonalize removes from basis row k+1 its components along the rows before it, and returns that along row k.
// The three-term recurrence removes the large ones, and a pass over all rows what rounding left.
func (l *Lanczos) orthogonalize(k int) float64 {
	next, current := l.basis.Row(k+1), l.basis.Row(k)
	if k > 0 {
		Axpy(-l.off[k], l.basis.Row(k-1), next)
	}
	along := dot(current, next)
	Axpy(-along, current, next)
	earlier, components := l.basis.Slice(0, k+1, 0, l.basis.Cols), l.work[:k+1]
	MulVec(NoTrans, 1, earlier, next, 0, components)
	MulVec(Trans, -1, earlier, components, 1, next)
	return along + components[k]
}
