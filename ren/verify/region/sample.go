package region

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/reins/reins/ren"
	"github.com/reins/reins/ren/verify/internal/given"
	"github.com/reins/reins/ren/verify/internal/simulate"
	"github.com/reins/reins/ren/verify/internal/steady"
	"github.com/reins/reins/ren/verify/proof"
)

// loopSimulator runs a closed loop with no perception error, the longest delay,
// and each Δ a constant gain at one end of its range.
type loopSimulator struct {
	*closedLoop
	ctx    context.Context
	region *Ellipsoid
	model  *ren.Evaluator // of a REN plant
	c      proof.Matrix
	u      []float64 // at the equilibrium
	dx, du []float64 // room for the deviations from it
}

// run reports whether the level falls from x to the target within that many steps.
// If visit is not nil, it sees each state.
func (s loopSimulator) run(x []float64, upper bool, target float64, steps int, visit func(x []float64)) bool {
	var inputs [][]float64
	y, next := make([]float64, len(s.c)), make([]float64, len(x))
	for k := range steps {
		if visit != nil {
			visit(x)
		}
		if level := s.region.Level(x); !(level > target && level < 1e16) {
			return level <= target
		}
		if s.ctx.Err() != nil {
			break
		}
		clear(y)
		simulate.AddProduct(y, s.c, x)
		u := s.Controller.Apply(y)
		for i := range u {
			u[i] = min(max(u[i], -s.limit(i)), s.limit(i))
		}
		inputs = append(inputs, u)
		late := s.u
		if k >= s.MaxDelay {
			late, inputs = inputs[0], inputs[1:]
		}
		clear(next)
		if s.model != nil && s.model.Step(next, x, late) != nil {
			break
		}
		floats.Add(next[:len(s.Offset)], s.Offset)
		simulate.AddProduct(next, s.A, x)
		simulate.AddProduct(next, s.Bu, late)
		s.disturb(next, x, u, upper)
		x, next = next, x
	}
	return false
}

// disturb adds Bq·q to the next state.
func (s loopSimulator) disturb(next, x, u []float64, upper bool) {
	floats.SubTo(s.dx, x, s.region.Centre)
	floats.SubTo(s.du, u, s.u)
	for _, delta := range s.deltas {
		if delta.Bq == nil { // a second description of the last q
			continue
		}
		q := make([]float64, max(delta.inputs(), given.Columns(delta.Bq)))
		simulate.AddProduct(q, delta.Cp, s.dx)
		simulate.AddProduct(q, delta.Dpu, s.du)
		switch {
		case delta.sine:
			simulate.AddProduct(q, delta.Cp, s.region.Centre)
			for i, angle := range q {
				q[i] -= math.Sin(angle)
			}
		case upper:
			floats.Scale(delta.Upper+delta.Gain, q)
		default:
			floats.Scale(delta.Lower-delta.Gain, q)
		}
		simulate.AddProduct(next, delta.Bq, q)
	}
}

// explore fills in the runs of a region. It returns 1/r², where r is the distance
// to the nearest start found from which the loop does not come back, or 0. No
// ellipsoid that leaves that start out has a smaller trace.
func (l *closedLoop) explore(ctx context.Context, region *Ellipsoid, rng *rand.Rand) float64 {
	const rays, maxSteps, near = 16, 5000, 1e-3
	nx := len(region.Centre)
	s := loopSimulator{closedLoop: l, ctx: ctx, region: region, c: proof.Rows(l.measurement().Mid()), u: steady.Midpoints(l.rest.u)}
	s.dx, s.du = make([]float64, nx), make([]float64, len(s.u))
	if l.Plant != nil {
		s.model = ren.NewEvaluator(l.Plant)
	}
	along := func(direction []float64, distance float64) []float64 {
		return floats.AddScaledTo(make([]float64, nx), region.Centre, distance, direction)
	}
	directions, radii, slowest := make([][]float64, rays), make([]float64, rays), 0
	for k := range directions {
		// The rays go round the plane of the first two states, which is the one drawn.
		direction := simulate.Gaussian(rng, nx)
		floats.Scale(float64(k%2)/2, direction)
		sin, cos := math.Sincos(2 * math.Pi * float64(k) / rays)
		copy(direction, []float64{cos + 1e-9, sin})
		simulate.Resize(direction, 1)
		directions[k], radii[k] = direction, 1/math.Sqrt(region.Level(along(direction, 1)))
		var states []float64
		s.run(along(direction, radii[k]), k%4 < 2, near, maxSteps, func(x []float64) { states = append(states, x...) })
		region.Runs = append(region.Runs, mat.NewDense(len(states)/nx, nx, states))
		slowest = max(slowest, len(states)/nx)
	}
	if slowest == maxSteps {
		return 0 // too slow to tell a late return from none
	}
	nearest := 0x1p12 * slices.Max(radii)
	limit := nearest
	for k, direction := range directions {
		escapes := func(distance float64, steps int) bool {
			return !s.run(along(direction, distance), k%4 < 2, 0.1, steps, nil)
		}
		inside, outside, patience := radii[k], nearest, 200+5*slowest
		if inside > outside || !escapes(outside, patience) {
			continue
		}
		for outside > 1.02*inside {
			if middle := math.Sqrt(inside * outside); escapes(middle, patience) {
				outside = middle
			} else {
				inside = middle
			}
		}
		if outside < nearest && escapes(outside, 10*patience) {
			nearest = outside
		}
	}
	if nearest == limit || ctx.Err() != nil {
		return 0
	}
	return 1 / (nearest * nearest)
}
