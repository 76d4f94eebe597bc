package backends

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"gonum.org/v1/gonum/floats"

	"github.com/reins/reins/backends/conic"
	"github.com/reins/reins/internal/stoppable"
)

// validate checks p and o, and returns [conic.Problem.Concavity]. That factors the
// cost, so for a large one it gives up when ctx or the time limit ends.
func validate(ctx context.Context, p *conic.Problem, o Options) ([]float64, error) {
	const quickOrder = 1000
	if err := o.Validate(); err != nil {
		return nil, err
	}
	if p == nil || p.P.Cols() <= quickOrder {
		return p.Concavity()
	}
	ctx, release := o.Limit(ctx)
	defer release()
	return stoppable.Soon(ctx, func(context.Context) ([]float64, error) { return p.Concavity() })
}

// solveNearlyConvex solves p, whose cost is convex once its diagonal gains the
// given [conic.Problem.Concavity].
//
// So small a concavity is usually noise, but it may be true curvature of a variable
// in small units. It is noise if it changes the cost by less than the tolerance
// wherever its variables can go. Two more solves find how far that is: they replace
// the linear cost by a pull on those variables, one way and then the other, which
// only the constraints and the convex part of the cost resist.
func solveNearlyConvex(ctx context.Context, session Session, p *conic.Problem, concavity []float64, o Options) (*Result, error) {
	if concavity == nil || !session.Features().Solves {
		return solveValid(ctx, session, p, o)
	}
	start := time.Now()
	convex := *p
	convex.P = p.P.PlusDiagonal(concavity)
	result, err := solveValid(ctx, session, &convex, o)
	switch {
	case err != nil:
		return nil, err
	case result.Status == conic.Exported:
		return nil, conic.ErrNotConvex
	case !result.hasPoint():
		return result, nil // a lower cost changes neither infeasible nor unbounded
	}

	size := max(math.Abs(result.Objective), zeroSize(ctx, &convex))
	pulled := convex.WithoutCost()
	pulled.P, pulled.Q = convex.P, pull(concavity, size)
	loss := concaveLoss(concavity, result.X)
	for range 2 {
		far, err := solveValid(ctx, session, pulled, o.Since(start))
		switch {
		case err != nil:
			return nil, err
		case far.Status == conic.Unbounded:
			return nil, fmt.Errorf("%w, which is small but lies along a direction that nothing bounds", conic.ErrNotConvex)
		case !far.hasPoint():
			result.Status, result.Stop = conic.Unknown, far.Stop
			result.Reason = "the cost has a small negative eigenvalue, which could not be shown to be harmless"
			return result, nil
		}
		loss = max(loss, concaveLoss(concavity, far.X))
		opposite := *pulled
		opposite.Q = floats.ScaleTo(make([]float64, len(p.Q)), -1, pulled.Q)
		pulled = &opposite
	}
	doubt := fmt.Errorf("%w, which is small but can change the objective by %.2g", conic.ErrNotConvex, loss)
	result.Gap = max(result.Gap, loss/size)
	switch {
	case loss <= size*conic.Leeway*cmp.Or(o.Tolerance, conic.DefaultTolerance):
	case loss <= size*conic.InaccurateError:
		result.Status, result.Reason = conic.Inaccurate, doubt.Error()
	default:
		return nil, doubt
	}
	return result, nil
}

// zeroSize returns the size that stands in for an optimum near zero: a hundredth of
// the cost's largest square in the units of the data, and at most 1.
func zeroSize(ctx context.Context, p *conic.Problem) float64 {
	units, largest := conic.UnitsOf(ctx, p).X, 0.0
	for _, e := range p.P.Entries() {
		largest = max(largest, e.Value*units[e.Row]*units[e.Col])
	}
	return min(largest/100, 1)
}

// pull returns a linear cost with the slope that the concave part has where it
// reaches the given size. Random factors keep it from being flat along any direction.
func pull(concavity []float64, size float64) []float64 {
	random := rand.New(rand.NewPCG(1, 1))
	slopes := make([]float64, len(concavity))
	for j, c := range concavity {
		factor := math.Copysign(1+random.Float64(), random.NormFloat64())
		slopes[j] = factor * math.Sqrt(c*size)
	}
	return slopes
}

// concaveLoss returns what the concave part takes off the cost at x.
func concaveLoss(concavity, x []float64) (loss float64) {
	for j, c := range concavity {
		loss += c * x[j] * x[j] / 2
	}
	return loss
}

// hasPoint reports whether r is an optimum, accurate or not.
func (r *Result) hasPoint() bool { return r.Status == conic.Optimal || r.Status == conic.Inaccurate }
