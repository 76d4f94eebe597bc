package modeling

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/reins/reins/backends/conic"
)

// curveValue returns the value of c before it is weighted. Outside its domain a
// convex function is +∞, and a concave one -∞.
func (s *Solution) curveValue(c curve) float64 {
	if c.matrix != nil {
		return matrixFunction(c.kind, s.matrixValue(c.matrix.get()))
	}
	a := s.values(c.a)
	if floats.HasNaN(a) {
		return math.NaN()
	}
	switch c.kind {
	case sumOfSquares, dotProduct:
		return floats.Dot(a, s.values(c.right()))
	case norm1:
		return floats.Norm(a, 1)
	case norm2:
		return floats.Norm(a, 2)
	case normP:
		return scaledNorm(a, c.parameter)
	case maximum:
		return floats.Max(a)
	case logSumExp:
		return floats.LogSumExp(a)
	case exponential:
		return math.Exp(a[0])
	case logarithm:
		return math.Log(max(a[0], 0))
	case huber:
		core := min(math.Abs(a[0]), c.parameter)
		return core * (2*math.Abs(a[0]) - core)
	case entropy:
		return -relativeEntropyOf(s.nonnegative(c.a)[0], 1)
	case relativeEntropy:
		return relativeEntropyOf(s.nonnegative(c.a)[0], s.nonnegative(c.b)[0])
	case geometricMean:
		return geometricMeanOf(s.nonnegative(c.a))
	}
	return s.powerValue(c, a[0])
}

func (s *Solution) powerValue(c curve, x float64) float64 {
	switch {
	case c.parameter > 1:
		return math.Pow(math.Abs(x), c.parameter)
	case c.parameter < 0:
		return math.Pow(max(x, 0), c.parameter)
	}
	x = s.nonnegative(c.a)[0]
	if x < 0 {
		return math.Inf(-1)
	}
	return math.Pow(x, c.parameter)
}

// nonnegative returns the values of rows, with zero for one that is negative by no
// more than a solver leaves. An optimum often lies on the edge of a domain.
func (s *Solution) nonnegative(rows forms) []float64 {
	values := s.values(rows)
	for i, f := range rows {
		if values[i] >= 0 {
			continue
		}
		size := math.Abs(f.constant)
		for _, t := range f.terms {
			size += math.Abs(t.coef) * s.largest()
		}
		if -values[i] <= conic.Leeway*conic.DefaultTolerance*size {
			values[i] = 0
		}
	}
	return values
}

// scaledNorm returns the p-norm of x, which it overwrites, without overflow.
func scaledNorm(x []float64, p float64) float64 {
	largest := floats.Norm(x, math.Inf(1))
	if largest == 0 {
		return 0
	}
	floats.Scale(1/largest, x)
	return largest * floats.Norm(x, p)
}

func relativeEntropyOf(x, y float64) float64 {
	switch {
	case x < 0 || y < 0:
		return math.Inf(1)
	case x == 0:
		return 0
	}
	return x * math.Log(x/y)
}

func geometricMeanOf(x []float64) float64 {
	if floats.Min(x) < 0 {
		return math.Inf(-1)
	}
	return stat.GeometricMean(x, nil)
}

func matrixFunction(kind curveKind, x *mat.Dense) float64 {
	if !allFinite(x.RawMatrix().Data) {
		return math.NaN()
	}
	switch kind {
	case logDet:
		var factor mat.Cholesky
		if !factor.Factorize(symmetrized(x)) {
			return math.Inf(-1)
		}
		return factor.LogDet()
	case nuclearNorm:
		var svd mat.SVD
		if !svd.Factorize(x, mat.SVDNone) {
			return math.NaN()
		}
		return floats.Sum(svd.Values(nil))
	}
	return floats.Max(eigenvalues(symmetrized(x)))
}

// coneSlack returns the larger side less the smaller of a cone's inequality.
func (s *Solution) coneSlack(c *Constraint) float64 {
	v := s.values(c.rows)
	switch c.section {
	case secondOrder:
		return v[0] - floats.Norm(v[1:], 2)
	case powerCone:
		bases := s.nonnegative(c.rows[:2])
		if least := floats.Min(bases); least < 0 {
			return least - math.Abs(v[2])
		}
		return math.Pow(bases[0], c.alpha)*math.Pow(bases[1], 1-c.alpha) - math.Abs(v[2])
	}
	// Near y = 0 the exponential exaggerates, and the cone is x ≤ 0 and z ≥ 0.
	x, y, z := v[0], v[1], v[2]
	onFace := min(-x, -math.Abs(y), z)
	if !(y > 0) {
		return onFace
	}
	return max(z-y*math.Exp(x/y), onFace)
}
