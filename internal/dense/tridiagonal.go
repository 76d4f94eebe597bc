package dense

import "math"

const epsilon = 0x1p-52

// A tridiagonal is a symmetric tridiagonal matrix. Entry off[i] joins rows i-1 and i; off[0] is zero.
type tridiagonal struct{ diagonal, off []float64 }

// bounds returns an interval that holds the least eigenvalue, and the rounding error of t's norm.
func (t tridiagonal) bounds() (low, high, noise float64) {
	low, high = math.Inf(1), math.Inf(1)
	next := 0.0
	for i := len(t.diagonal) - 1; i >= 0; i-- {
		d, off := t.diagonal[i], math.Abs(t.off[i])
		low, high, noise = min(low, d-off-next), min(high, d), max(noise, math.Abs(d)+off+next)
		next = off
	}
	return low, high, 2 * epsilon * noise
}

// leastEigenvalue closes a bracket on the least root of the characteristic polynomial.
// From a point below it, Laguerre's step gives a lower bound and s1/s2 an upper one.
// Laguerre converges only linearly to a cluster, but there the upper bound is sharp,
// so once the apparent multiplicity s1²/s2 settles, the next trial is just under it.
func (t tridiagonal) leastEigenvalue() float64 {
	low, high, noise := t.bounds()
	n := float64(len(t.diagonal))
	trial, multiplicity := low, 0.0
	for high-low > noise {
		s1, s2, below := t.moments(trial)
		if !below {
			if trial == low {
				break
			}
			high, trial, multiplicity = trial, low, 0
			continue
		}
		step := n / (s1 + math.Sqrt(max(0, (n-1)*(n*s2-s1*s1))))
		if !(step > noise/4) {
			return trial
		}
		low, high = trial+step, min(high, trial+s1/s2)
		previous := multiplicity
		trial, multiplicity = low, s1*s1/s2
		if multiplicity > 1.5 && math.Abs(multiplicity-previous) < 0.1*multiplicity {
			trial = max(low, high-(high-low)/64)
		}
	}
	return low
}

// moments reports whether x is below every eigenvalue λ and, if so, returns Σ 1/(λ-x) and
// Σ 1/(λ-x)². They are derivatives of log det(t - x), the sum of the logarithms of the pivots.
func (t tridiagonal) moments(x float64) (s1, s2 float64, below bool) {
	var inverse, first, second float64 // of the last pivot: its reciprocal and its terms in s1 and s2
	for i, d := range t.diagonal {
		q := t.off[i] * t.off[i] * inverse
		pivot := d - x - q
		if !(pivot > 0) {
			return 0, 0, false
		}
		inverse = 1 / pivot
		carried := q * (first*first + second) * inverse
		first = (1 + q*first) * inverse
		second = carried + first*first
		s1, s2 = s1+first, s2+second
	}
	return s1, s2, true
}

// lastComponent returns the size of the last entry of the unit eigenvector for the least
// eigenvalue, by inverse iteration. With the off-diagonal made negative that vector is
// positive, so a start of ones cannot miss it. The work has twice t's order.
func (t tridiagonal) lastComponent(least float64, work []float64) float64 {
	n := len(t.diagonal)
	inverse, x := work[:n], work[n:2*n]
	_, _, noise := t.bounds()
	if noise == 0 {
		return 1
	}
	previous := 0.0
	for i, d := range t.diagonal {
		previous = 1 / max(d-least+4*noise-t.off[i]*t.off[i]*previous, noise)
		inverse[i], x[i] = previous, 1
	}
	for range 2 {
		for i := 1; i < n; i++ {
			x[i] += math.Abs(t.off[i]) * inverse[i-1] * x[i-1]
		}
		carried := 0.0
		for i := n - 1; i >= 0; i-- {
			x[i] = (x[i] + carried) * inverse[i]
			carried = math.Abs(t.off[i]) * x[i]
		}
		scale(noise, x)
	}
	return x[n-1] / math.Sqrt(dot(x, x))
}
