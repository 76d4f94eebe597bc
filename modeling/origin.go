package modeling

import (
	"errors"
	"fmt"
	"math"

	"github.com/reins/reins/backends/conic"
)

var (
	errForeign   = errors.New("uses a variable of another model")
	errNotFinite = errors.New("has a coefficient that is NaN, infinite or beyond 1e100")
)

// origin is what every expression inherits from its operands: the model of its
// variables, nil for a constant, and the first mistake made in building it.
type origin struct {
	model *Model
	err   error
}

func mistake(format string, args ...any) origin {
	return origin{err: fmt.Errorf(format, args...)}
}

func (o origin) join(p origin) origin {
	switch {
	case o.err != nil:
		return o
	case p.err != nil || o.model == nil:
		return p
	case p.model != nil && p.model != o.model:
		return origin{err: errForeign}
	}
	return o
}

// within returns the reason why the expression cannot be used in m, if any.
func (o origin) within(m *Model) error { return o.join(origin{model: m}).err }

// finite reports whether a problem may hold x.
func finite(x float64) bool { return math.Abs(x) <= conic.MaxMagnitude }

func allFinite(values []float64) bool {
	for _, x := range values {
		if !finite(x) {
			return false
		}
	}
	return true
}
