package modeling

import "github.com/reins/reins/backends/conic"

// curveKind is a nonlinear function of the forms a and b or of a matrix. Those
// without an index take one entry.
type curveKind uint8

const (
	sumOfSquares    curveKind = iota // |a|²
	dotProduct                       // a'·middle·b
	norm1                            // Σ |a[i]|
	norm2                            // |a|
	normP                            // (Σ |a[i]|^parameter)^(1/parameter)
	maximum                          // max a[i]
	logSumExp                        // log Σ exp a[i]
	geometricMean                    // (Π a[i])^(1/n)
	exponential                      // exp a
	logarithm                        // log a
	entropy                          // -a log a
	relativeEntropy                  // a log(a/b)
	power                            // a^parameter, or |a|^parameter above 1
	huber                            // of a, with the threshold parameter
	maxEigenvalue                    // of matrix
	logDet                           // of matrix
	nuclearNorm                      // of matrix
)

var curveNames = [...]string{
	sumOfSquares: "sumsquares", norm1: "norm1", norm2: "norm2", normP: "norm", maximum: "max",
	logSumExp: "logsumexp", geometricMean: "geomean", exponential: "exp", logarithm: "log", entropy: "entropy",
	relativeEntropy: "relentropy", power: "pow", huber: "huber", maxEigenvalue: "maxeig", logDet: "logdet", nuclearNorm: "nuclear",
}

// curve is one nonlinear summand.
type curve struct {
	kind      curveKind
	weight    float64
	parameter float64
	a, b      forms
	middle    *conic.Columns // symmetric, of a dotProduct with b = a; nil for the identity
	matrix    *lazy[factored]
}

func (c curve) quadratic() bool { return c.kind == sumOfSquares || c.kind == dotProduct }

// right returns middle·b.
func (c curve) right() forms {
	if c.middle == nil {
		return c.b
	}
	return c.b.mapped(c.middle)
}

// concave reports whether the curve is concave before it is weighted. The others
// are convex, apart from a dotProduct.
func (c curve) concave() bool {
	switch c.kind {
	case geometricMean, logarithm, entropy, logDet:
		return true
	}
	return c.kind == power && 0 < c.parameter && c.parameter < 1
}

type curves []curve

func (c curves) size() int { return len(c) }

func (curves) total(addends []addend[curves]) curves {
	count := 0
	for _, a := range addends {
		count += len(a.value)
	}
	sum := make(curves, 0, count)
	for _, a := range addends {
		for _, c := range a.value {
			c.weight *= a.weight
			if c.weight != 0 {
				sum = append(sum, c)
			}
		}
	}
	return sum
}
