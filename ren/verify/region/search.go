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

// run searches along one direction at a time: the size of the box, the rate, and
// the size again after fitting the box and the envelope to the best ellipsoid.
func (s *search) run(ctx context.Context) {
	const maxRounds, coarse, fine = 5, 1.3, 1.02
	l := s.loop
	rate := cmp.Or(l.Rho, 1)
	searchRate := l.NoiseBound > 0 && l.Rho == 0
	units := l.boxUnits()
	shape := units
	var envelope []float64
	// sized leaves the state size·shape in each row, beside what the noise takes.
	sized := func(size float64) []float64 {
		box := make([]float64, len(shape))
		for i := range box {
			box[i] = cmp.Or(l.Box, size*shape[i]+l.noiseReach(i))
		}
		return box
	}
	bySize := func(size float64) float64 {
		if size*floats.Max(floats.DivTo(make([]float64, len(shape)), shape, units)) > widestBox {
			return math.Inf(1)
		}
		scaled := slices.Clone(envelope)
		floats.Scale(size, scaled)
		return s.attempt(ctx, sized(size), scaled, rate)
	}

	// The rate is 1/(1 + slack).
	slacks := []float64{1/rate - 1}
	if searchRate {
		slacks = []float64{0x1p-7, 0x1p-10, 0x1p-4, 0x1p-13}
	}
	size := 1.0
	for _, slack := range slacks {
		if searchRate {
			rate = 1 / (1 + slack)
		}
		for size = 1; bySize(size) == math.Inf(1) && l.Box == 0 && size > 0x1p-20; {
			switch {
			case l.NoiseBound > 0: // a box can then also be too small, so step finely
				size /= 2
			case size > 0x1p-4:
				size /= 4
			default: // few loops that fail so far have any region
				size /= 16
			}
		}
		if s.witness != nil {
			break
		}
	}
	for round := 0; round < maxRounds && s.witness != nil; round++ {
		before := s.trace
		if searchRate {
			best := s.witness
			descend(1/rate-1, s.trace, 2, fine, func(slack float64) float64 { return s.attempt(ctx, best["box"], best["envelope"], 1/(1+slack)) })
			rate = s.witness["rho"][0]
		}
		if l.Box > 0 {
			return
		}
		if round == 0 {
			descend(size, s.trace, 2, coarse, bySize)
			continue
		}
		shape, envelope = s.extents(units)
		descend(1, s.trace, math.Pow(2, 1/float64(round*round)), fine, bySize)
		if s.trace > 0.97*before {
			return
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
		for _, layer := range l.Controller.Layers[1:] {
			limited /= cmp.Or(dense.MaxNorm(dense.FromMat(layer.W).Data), 1)
		}
	}
	for i := range l.rest.layers[0].Rows() {
		noisy = max(noisy, 16*l.noiseReach(i))
	}
	units := natural(first.Activation, l.rest.layers[0], limited, noisy)
	// A passed output takes the distance in x at which the first neuron reaches its unit.
	length := func(i int) float64 { return floats.Norm(l.boxed.MidRow(i), 2) }
	neurons, longest := len(units)-first.Passed, 0.0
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
func (s *search) extents(units []float64) (extents, envelope []float64) {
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
	widest := floats.Max(floats.DivTo(make([]float64, len(extents)), extents, units))
	floats.AddScaled(extents, 1e-6*widest, units) // a box may have no side of zero
	return extents, root.Data
}

// descend looks for a least value of f on the positive numbers, given its value at
// x. It takes steps by a factor, which it shrinks when neither direction gains.
func descend(x, value, factor, finest float64, f func(float64) float64) {
	const maxTrials = 40
	tried := []float64{x}
	gains := func(step float64) bool {
		next := x * step
		if slices.ContainsFunc(tried, func(old float64) bool { return math.Abs(old/next-1) < 1e-9 }) {
			return false
		}
		tried = append(tried, next)
		trial := f(next)
		if !(trial < value) {
			return false
		}
		x, value, factor = next, trial, step
		return true
	}
	for len(tried) <= maxTrials && max(factor, 1/factor) >= finest {
		if !gains(factor) && !gains(1/factor) {
			factor = math.Sqrt(factor)
		}
	}
}
