package region

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/reins/reins/internal/dense"
	"github.com/reins/reins/ren"
	"github.com/reins/reins/ren/internal/ball"
	"github.com/reins/reins/ren/internal/lmi"
	"github.com/reins/reins/ren/verify/internal/steady"
)

// widestBox, in the units of the box, ends the search for a loop that converges from everywhere.
const widestBox = 1e6

// search looks for the box, and the rate, that give the least trace. A small
// box confines the ellipsoid, and a large one widens the sectors until nothing
// can be proved.
type search struct {
	loop     *closedLoop
	solver   lmi.Solver
	progress func(trace float64)

	units, shape []float64 // for each row of the box, its natural size and its present share
	envelope     []float64 // see [tracker]; nil until there is an ellipsoid to fit it to
	rate         float64

	trace    float64 // of the best witness
	witness  lmi.Point
	obstacle error // why the last attempt proved nothing
	fault    error // of the backend; it ends the search
}

// attempt returns the trace that one box, envelope and rate give if it is the best
// so far, and otherwise infinity.
func (s *search) attempt(ctx context.Context, box, envelope []float64, rate float64) float64 {
	if s.fault != nil || ctx.Err() != nil {
		return math.Inf(1)
	}
	if s.progress != nil {
		defer func() { s.progress(s.trace) }()
	}
	program, cost, err := s.loop.region(box, envelope, rate)
	if err != nil {
		s.obstacle = err
		return math.Inf(1)
	}
	var witness lmi.Point
	if s.witness == nil && s.loop.Box > 0 { // a box that was given is likely to suit
		witness, err = program.Minimize(ctx, s.solver, cost)
	} else {
		witness, err = program.Improve(ctx, s.solver, cost, s.witness)
	}
	switch {
	case errors.Is(err, lmi.ErrNotFound) && s.loop.Box > 0:
		s.obstacle = fmt.Errorf("%w; leave out v1_bound to search for a better box", err)
	case errors.Is(err, lmi.ErrNotFound):
		s.obstacle = fmt.Errorf("%w on any box", err)
	case err != nil:
		s.fault = err
	default:
		witness["box"], witness["rho"] = box, []float64{rate}
		if envelope != nil {
			witness["envelope"] = envelope
		}
		s.trace, s.witness = traceOf(witness, len(cost)), witness
		return s.trace
	}
	return math.Inf(1)
}

// trySize is attempt on the box that leaves the state size·shape in each row, beside
// what the noise takes.
func (s *search) trySize(ctx context.Context, size float64) float64 {
	box := make([]float64, len(s.shape))
	for i, side := range s.shape {
		if size*side > widestBox*s.units[i] {
			return math.Inf(1)
		}
		box[i] = cmp.Or(s.loop.Box, size*side+s.loop.noiseReach(i))
	}
	envelope := slices.Clone(s.envelope)
	floats.Scale(size, envelope)
	return s.attempt(ctx, box, envelope, s.rate)
}

// run searches along one direction at a time: the size of the box, the rate, and
// the size again after fitting the box and the envelope to the best ellipsoid.
func (s *search) run(ctx context.Context) {
	const maxRounds, coarse, fine, worthwhile = 5, 1.3, 1.02, 0.97
	l := s.loop
	s.units = l.boxUnits()
	s.shape = s.units
	rates := []float64{cmp.Or(l.Rho, 1)}
	if l.NoiseBound > 0 && l.Rho == 0 {
		rates = []float64{rateOf(0x1p-7), rateOf(0x1p-10), rateOf(0x1p-4), rateOf(0x1p-13)}
	}
	var size float64
	for k := 0; k < len(rates) && s.witness == nil; k++ {
		s.rate = rates[k]
		size = s.shrinkUntilProved(ctx)
	}
	bySize := func(size float64) float64 { return s.trySize(ctx, size) }
	for round := 0; round < maxRounds && s.witness != nil; round++ {
		before, best := s.trace, s.witness
		if len(rates) > 1 {
			descend(1/s.rate-1, s.trace, math.Pow(2, math.Ldexp(1, -round)), fine, func(slack float64) float64 { return s.attempt(ctx, best["box"], best["envelope"], rateOf(slack)) })
			s.rate = s.witness["rho"][0]
		}
		if l.Box > 0 {
			return
		}
		if round == 0 {
			descend(size, s.trace, 2, coarse, bySize)
			continue
		}
		s.shape, s.envelope = s.extents()
		descend(1, s.trace, math.Pow(2, 1/float64(round*round)), fine, bySize)
		if s.trace > worthwhile*before {
			return
		}
	}
}

// rateOf maps the positive numbers, on which descend works, to rates below 1.
func rateOf(slack float64) float64 { return 1 / (1 + slack) }

// shrinkUntilProved returns the last size that it tried.
func (s *search) shrinkUntilProved(ctx context.Context) (size float64) {
	const least = 0x1p-20
	for size = 1; ; {
		s.trySize(ctx, size)
		switch {
		case s.witness != nil || s.loop.Box > 0 || size <= least:
			return size
		case s.loop.NoiseBound > 0: // a box can then also be too small, so step finely
			size /= 2
		case size > 0x1p-4:
			size /= 4
		default: // few loops that fail so far have any region
			size /= 16
		}
	}
}

// boxUnits returns a natural size for each row of the box. A smooth activation
// bends over a distance of 1. A ReLU or a linear layer has no size of its own, so it
// takes one from the problem, and the search is then the same in any units.
func (l *closedLoop) boxUnits() []float64 {
	natural := func(act ren.Activation, rest ball.Mat, others ...float64) []float64 {
		if !act.PiecewiseLinear() {
			return slices.Repeat([]float64{1}, rest.Rows())
		}
		return slices.Repeat([]float64{cmp.Or(append(others, dense.MaxNorm(steady.Midpoints(rest)), 1)...)}, rest.Rows())
	}
	first := l.Controller.Layers[0]
	var limited, noisy float64
	if len(l.UMax) > 0 { // the box that would take u to its limit, if every neuron had slope 1
		limited = slices.Min(l.UMax)
		for k, layer := range l.Controller.Layers[1:] {
			before := l.Controller.Layers[k]
			between := layer.Dense().Slice(0, layer.Neurons(), 0, before.Neurons())
			limited /= cmp.Or(dense.MaxNorm(dense.FromMat(between).Data), 1)
		}
	}
	for i := range l.rest.layers[0].Rows() {
		noisy = max(noisy, 16*l.noiseReach(i))
	}
	units := natural(first.Activation, l.rest.layers[0], limited, noisy)
	// A passed output takes the distance in x at which the first neuron reaches its unit.
	length := func(i int) float64 { return floats.Norm(l.boxed.MidRow(i), 2) }
	neurons, longest := first.Neurons(), 0.0
	for i := range units {
		if i < neurons {
			longest = max(longest, length(i))
		} else if longest > 0 && length(i) > 0 {
			units[i] *= length(i) / longest
		}
	}
	if l.Plant != nil {
		units = append(units, natural(l.Plant.Activation, l.rest.plant)...)
	}
	return units
}

// extents returns how far each row of the box moves on the best ellipsoid, and by
// rows a matrix that maps the unit ball onto its shadow on x.
func (s *search) extents() (extents, envelope []float64) {
	lower, nx := s.witness["P"], s.loop.boxed.Cols()
	p := s.witness.Symmetric("P", int(math.Sqrt(float64(2*len(lower)))))
	root := dense.FromMat(steady.Inverse(p).Slice(0, nx, 0, nx))
	if !dense.Cholesky(root) {
		return s.witness["box"], s.witness["envelope"]
	}
	for i := range nx {
		clear(root.Row(i)[i+1:])
	}
	moves := s.loop.boxed.Mul(ball.From(root.Dense()))
	for i := range moves.Rows() {
		extents = append(extents, floats.Norm(moves.MidRow(i), 2))
	}
	widest := floats.Max(floats.DivTo(make([]float64, len(extents)), extents, s.units))
	floats.AddScaled(extents, 1e-6*widest, s.units) // a box may have no side of zero
	return extents, root.Data
}

// descend looks for a least value of f on the positive numbers, given its value at
// x. It takes steps by a factor, which it shrinks when neither direction gains.
func descend(x, value, factor, finest float64, f func(float64) float64) {
	const maxTrials = 40
	tried := []float64{x}
	for failures := 0; len(tried) <= maxTrials && max(factor, 1/factor) >= finest; {
		next, trial := x*factor, math.Inf(1)
		if !slices.ContainsFunc(tried, func(old float64) bool { return math.Abs(old/next-1) < 1e-9 }) {
			tried, trial = append(tried, next), f(next)
		}
		switch {
		case trial < value:
			x, value, failures = next, trial, 0
		case failures == 0:
			factor, failures = 1/factor, 1
		default:
			factor, failures = math.Sqrt(1/factor), 0
		}
	}
}
