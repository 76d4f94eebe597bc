package train

import (
	"context"
	"errors"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/reins/reins/internal/dense"
	"github.com/reins/reins/internal/parallel"
	"github.com/reins/reins/ren"
	"github.com/reins/reins/ren/param"
)

const (
	shortestSegment = 30
	longestSegment  = 1024
	maxGrowth       = 1   // the logarithm of the growth allowed along a segment
	uselessLoss     = 0.5 // per output: a model that is this bad has lost track
)

// identifyLinear fits a linear model of the given order to inputs and outputs. It
// refines subspace estimates with several horizons on the free-run error, and
// returns the best with the longest segments, up to limit, that it can follow.
func identifyLinear(ctx context.Context, s samples, order, limit int) (best linearModel, segment int, err error) {
	least := (order + s.y.Cols - 1) / s.y.Cols
	var models []linearModel
	for _, horizon := range []int{least, 2*least + 2, 3*least + 10, 4*least + 30} {
		if p := subspaceTransitions(s, order, horizon); p != nil && (models == nil || ctx.Err() == nil) {
			models = append(models, regressLinear(p))
		}
	}
	if models == nil {
		return best, 0, errors.New("the records are too short or too few to learn a state of that order from outputs")
	}
	losses, bestLoss := make([]float64, len(models)), 0.0
	for length := min(limit, max(shortestSegment, 10*least)); ; length = min(limit, 6*length) {
		parallel.For(len(models), func(_, i int) { models[i], losses[i] = models[i].refine(ctx, s, length) })
		i := floats.MinIdx(losses)
		if segment > 0 {
			lostTrack := losses[i] > max(uselessLoss*float64(s.y.Cols), 1.5*bestLoss)
			unstable := best.growth()*float64(length) > maxGrowth && losses[i] > 30*bestLoss
			if lostTrack || unstable {
				return best, segment, nil
			}
		}
		if best, segment, bestLoss = models[i], length, losses[i]; length == limit || ctx.Err() != nil {
			return best, segment, nil
		}
	}
}

// refine minimises the free-run error on segments of the given length, and then
// whitens the states. It returns the loss too.
func (l linearModel) refine(ctx context.Context, s samples, segment int) (linearModel, float64) {
	const steps, patience = 30, 5
	nx, nu := len(l.change), s.u.Cols
	class := param.Class{States: nx, Inputs: nu, Neurons: 1, Outputs: s.y.Cols, Activation: ren.Activation{Kind: ren.ReLU}, Structure: param.Explicit}
	p := freeRunProblem(s, segment).subset(shortRecord)
	p.change = l.change
	c, _ := newCandidate(kind{class, plainPrior("", 1, 1)})
	c.imitate(ctx, l.tamed(maxGrowth/float64(segment)).withNeurons(c.kind, nil), p.change)
	c.assign(p)
	if c.advance(ctx, steps, patience, nil); math.IsInf(c.score.loss, 0) {
		return l, c.score.loss
	}

	// The model is linear, so regression on the new states changes its basis exactly.
	_, cols := class.Shape()
	old := c.states()
	results := product(dense.NoTrans, dense.Trans, join(old, p.u, ones(old.Rows)), reshape(c.weights(), cols).Slice(1, 1+l.weights.Rows, 1, cols))
	x := join(old)
	whiten(x)
	basis := regress(x, join(old, ones(old.Rows)), exactRidge).Slice(0, nx, 0, nx)
	change := product(dense.NoTrans, dense.Trans, results.Slice(0, old.Rows, 0, nx), basis)
	target := join(change, results.Slice(0, old.Rows, nx, results.Cols))
	return regressLinear(&problem{u: p.u, x: x, target: target, change: unitsOf(change).deviation}), c.score.loss
}
