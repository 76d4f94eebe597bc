package verify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/reins/reins/ren/lmi"
)

// widestBox ends the search for a loop that converges from everywhere.
const widestBox = 1e6

// regionSearch looks for the box, and the rate, that give the least trace. A small
// box confines the ellipsoid, and a large one widens the sectors until nothing
// can be proved.
type regionSearch struct {
	loop   *closedLoop
	solver lmi.Solver

	trace    float64 // of the best witness
	witness  lmi.Point
	obstacle error // why the last attempt proved nothing
	fault    error // of the backend; it ends the search
}

// attempt returns the trace that one box and rate give, or infinity.
func (s *regionSearch) attempt(ctx context.Context, box []float64, rate float64) float64 {
	if s.fault != nil || ctx.Err() != nil {
		return math.Inf(1)
	}
	program, cost, err := s.loop.region(box, rate)
	if err != nil {
		s.obstacle = err
		return math.Inf(1)
	}
	witness, err := program.Minimize(ctx, s.solver, cost)
	switch {
	case errors.Is(err, lmi.ErrNotFound) && s.loop.Box > 0:
		s.obstacle = fmt.Errorf("%w; leave out v1_bound to search for a better box", err)
	case errors.Is(err, lmi.ErrNotFound):
		s.obstacle = fmt.Errorf("%w on any box", err)
	case err != nil:
		s.fault = err
	default:
		trace := traceOf(witness, len(cost))
		if trace < s.trace {
			witness["box"], witness["rho"] = box, []float64{rate}
			s.trace, s.witness = trace, witness
		}
		return trace
	}
	return math.Inf(1)
}

// run searches along one direction at a time: the size of the box, the rate, and
// the size again after fitting the box to the best ellipsoid.
func (s *regionSearch) run(ctx context.Context) {
	l := s.loop
	rate := cmp.Or(l.Rho, 1)
	searchRate := l.NoiseBound > 0 && l.Rho == 0
	shape := slices.Repeat([]float64{1}, l.boxed.Rows())
	// sized leaves the state size·shape in each row, beside what the noise takes.
	sized := func(size float64) []float64 {
		box := make([]float64, len(shape))
		for i := range box {
			box[i] = cmp.Or(l.Box, size*shape[i]+l.noiseReach(i))
		}
		return box
	}
	bySize := func(size float64) float64 {
		if size*floats.Max(shape) > widestBox {
			return math.Inf(1)
		}
		return s.attempt(ctx, sized(size), rate)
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
			size /= 4
			if l.NoiseBound > 0 { // now a box can also be too small, so step finely
				size *= 2
			}
		}
		if s.witness != nil {
			break
		}
	}
	for round := 0; round < 3 && s.witness != nil; round++ {
		before := s.trace
		if searchRate {
			box := s.witness["box"]
			descend(1/rate-1, s.trace, func(slack float64) float64 { return s.attempt(ctx, box, 1/(1+slack)) })
			rate = s.witness["rho"][0]
		}
		if l.Box > 0 {
			return
		}
		if round == 0 {
			descend(size, s.trace, bySize)
			continue
		}
		shape = s.extents()
		if descend(1, bySize(1), bySize); s.trace > 0.99*before {
			return
		}
	}
}

// extents returns how far each row of the box moves on the best ellipsoid.
func (s *regionSearch) extents() []float64 {
	lower := s.witness["P"]
	states := int(math.Sqrt(float64(2 * len(lower))))
	extents := slices.Clone(s.witness["box"])
	var factor mat.Cholesky
	if !factor.Factorize(symmetricOf(lower, states)) {
		return extents
	}
	row, solved := mat.NewVecDense(states, nil), mat.NewVecDense(states, nil)
	for i := range extents {
		copy(row.RawVector().Data, s.loop.boxed.MidRow(i))
		_ = factor.SolveVecTo(solved, row) // an inaccurate shape is still a shape
		extents[i] = math.Sqrt(mat.Dot(row, solved))
	}
	floats.AddConst(1e-6*floats.Max(extents), extents)
	return extents
}

// descend looks for a least value of f on the positive numbers, given its value at
// x. It takes steps by a factor, which it shrinks when neither direction gains.
func descend(x, value float64, f func(float64) float64) {
	const finest, maxTrials = 1.02, 40
	factor, failures := 2.0, 0
	for range maxTrials {
		if trial := f(x * factor); trial < value*(1-1e-4) {
			x, value, failures = x*factor, trial, 1 // the step back is known to lose
			continue
		}
		if factor, failures = 1/factor, failures+1; failures == 2 {
			if factor, failures = math.Sqrt(factor), 0; max(factor, 1/factor) < finest {
				return
			}
		}
	}
}
