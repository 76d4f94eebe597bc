package train

import (
	"cmp"
	"context"
	"errors"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/reins/reins/internal/dense"
	"github.com/reins/reins/internal/parallel"
	"github.com/reins/reins/ren"
	"github.com/reins/reins/ren/param"
)

// linearModel is the affine model from which every candidate starts.
type linearModel struct {
	weights dense.Matrix // [Ax Bx bx; Ay By by]
	visited dense.Matrix // rows (x, u) that the data passes through
	change  []float64    // the typical change of each state in a step
}

// regressLinear fits a one-step problem by least squares.
func regressLinear(p *problem) linearModel {
	visited := join(p.x, p.u)
	regressors := join(visited, ones(visited.Rows))
	for k, held := range p.heldOut {
		if held {
			clear(regressors.Row(k))
		}
	}
	return linearModel{regress(p.target, regressors, 1e-11), visited, p.change}
}

// withNeurons returns the weights of a member of the class that behaves as l.
// Its neurons point in random directions and bend at points of the data; with
// no rng they are left at zero, where training leaves them too.
func (l linearModel) withNeurons(k kind, rng *rand.Rand) []float64 {
	w, nz := dense.New(k.class.Shape()), k.class.Neurons
	w.Slice(nz, w.Rows, nz, w.Cols).CopyFrom(l.weights)
	for i := 0; i < nz && rng != nil; i++ {
		direction := w.Row(i)[nz : w.Cols-1]
		for j := range direction {
			direction[j] = k.prior.spread * rng.NormFloat64() / math.Sqrt(float64(len(direction)))
		}
		w.Set(i, w.Cols-1, -dense.Dot(direction, l.visited.Row(rng.IntN(l.visited.Rows))))
	}
	return w.Data
}

// poles returns the eigenvalues of I + Ax.
func (l linearModel) poles() []complex128 {
	var eigen mat.Eigen
	if nx := len(l.change); !eigen.Factorize(l.weights.Slice(0, nx, 0, nx).Dense(), mat.EigenNone) {
		return nil
	}
	poles := eigen.Values(nil)
	for i := range poles {
		poles[i]++
	}
	return poles
}

// growth returns the logarithm of the factor by which a disturbance can grow in a step.
func (l linearModel) growth() float64 {
	radius := 0.0
	for _, pole := range l.poles() {
		radius = max(radius, cmplx.Abs(pole))
	}
	return math.Log(radius)
}

// tamed returns l with its poles drawn in, if need be, to the given growth.
func (l linearModel) tamed(growth float64) linearModel {
	shrink := math.Exp(min(0, growth-l.growth()))
	l.weights = join(l.weights)
	for i := range l.change {
		row := l.weights.Row(i)[:len(l.change)]
		dense.Scale(shrink, row)
		row[i] += shrink - 1
	}
	return l
}

// identifyLinear fits a linear model of the given order to inputs and outputs. It
// refines subspace estimates with several horizons on the free-run error, and
// returns the best with the longest segments, up to limit, that it can follow.
func identifyLinear(ctx context.Context, s samples, order, limit int) (linearModel, int, error) {
	least := (order + s.y.Cols - 1) / s.y.Cols
	horizons := []int{least, 2*least + 2, 3*least + 10, 4*least + 30}
	type attempt struct {
		linearModel
		segment int
		loss    float64
	}
	attempts := make([]*attempt, len(horizons))
	parallel.For(len(horizons), func(_, i int) {
		p := subspaceTransitions(s, order, horizons[i])
		if p == nil {
			return
		}
		a := &attempt{linearModel: regressLinear(p), segment: min(limit, max(shortestSegment, 10*least))}
		a.linearModel, a.loss = a.refine(ctx, s, a.segment)
		for a.segment < limit && ctx.Err() == nil {
			longer := min(limit, 6*a.segment)
			refined, loss := a.refine(ctx, s, longer)
			if knob("LOG", 0) > 0 {
				println(horizons[i], a.segment, a.loss, a.growth(), longer, loss, refined.growth())
			}
			if !(loss < uselessLoss*float64(s.y.Cols) || loss < 1.5*a.loss) {
				break
			}
			*a = attempt{refined, longer, loss}
		}
		attempts[i] = a
	})
	attempts = slices.DeleteFunc(attempts, func(a *attempt) bool { return a == nil })
	if len(attempts) == 0 {
		return linearModel{}, 0, errors.New("the records are too short or too few to learn a state of that order from outputs")
	}
	best := slices.MinFunc(attempts, func(a, b *attempt) int { return cmp.Or(b.segment-a.segment, cmp.Compare(a.loss, b.loss)) })
	return best.linearModel, best.segment, nil
}

const (
	shortestSegment = 30
	longestSegment  = 1024
	raceSamples     = 8192
	maxGrowth       = 1   // the logarithm of the growth allowed along a segment
	uselessLoss     = 0.5 // per output: a model that is this bad has lost track
)

// refine minimises the free-run error on segments of the given length, and then
// whitens the states. It returns the loss too.
func (l linearModel) refine(ctx context.Context, s samples, segment int) (linearModel, float64) {
	const steps, patience = 30, 5
	nx, nu := len(l.change), s.u.Cols
	class := param.Class{States: nx, Inputs: nu, Neurons: 1, Outputs: s.y.Cols, Activation: ren.Activation{Kind: ren.ReLU}, Structure: param.Explicit}
	p := freeRunProblem(s, segment).subset(raceSamples / 2)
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
	basis := regress(x, join(old, ones(old.Rows)), 1e-11).Slice(0, nx, 0, nx)
	change := product(dense.NoTrans, dense.Trans, results.Slice(0, old.Rows, 0, nx), basis)
	target := join(change, results.Slice(0, old.Rows, nx, results.Cols))
	return regressLinear(&problem{u: p.u, x: x, target: target, change: unitsOf(change).deviation}), c.score.loss
}

// gain returns the sum of the norms of l's impulse response, in the data's units,
// which bounds its ℓ2 gain. Any growth is discounted.
func (l linearModel) gain(s scaling, steps int) float64 {
	nx, nu, discount := len(l.change), len(s.u.mean), math.Exp(-max(0, l.growth()))
	norm := func(response dense.Matrix) (n float64) {
		for i, dy := range s.y.deviation {
			for j, du := range s.u.deviation {
				n = math.Hypot(n, response.At(i, j)*dy/du)
			}
		}
		return n
	}
	sum, point := 0.0, dense.New(nx+nu, nu) // (x, u) after an impulse in each input
	for j := range nu {
		point.Set(nx+j, j, 1)
	}
	for range steps {
		results := product(dense.NoTrans, dense.NoTrans, l.weights.Slice(0, l.weights.Rows, 0, nx+nu), point)
		if results.Rows > nx {
			sum += norm(rowRange(results, nx, results.Rows))
		} else {
			sum += norm(point)
		}
		dense.Combine2(point.Data[:nx*nu], discount, point.Data[:nx*nu], discount, results.Data[:nx*nu])
		clear(point.Data[nx*nu:])
	}
	return sum
}
