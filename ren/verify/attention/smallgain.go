package attention

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/reins/reins/backends"
	"github.com/reins/reins/internal/dense"
	"github.com/reins/reins/ren/internal/ball"
	"github.com/reins/reins/ren/internal/lmi"
	"github.com/reins/reins/ren/verify/internal/attempt"
	"github.com/reins/reins/ren/verify/internal/given"
	"github.com/reins/reins/ren/verify/internal/simulate"
	"github.com/reins/reins/ren/verify/proof"
)

// Loop is a linear plant under a self-attention controller, in
// deviations from an equilibrium:
//
//	x₊ = A x + B u + Bd d,   y = C x + n,   u = F(X + y) - F(X)
//
// where y and u are matrices stacked by rows, |n| ≤ NoiseBound and
// |d| ≤ DisturbanceBound. Eps is the size within which y must stay.
type Loop struct {
	Transformer

	A  proof.Matrix `json:"A"`
	B  proof.Matrix `json:"B"`
	C  proof.Matrix `json:"C"`
	Bd proof.Matrix `json:"Bd,omitempty"`

	NoiseBound       float64 `json:"n_bound,omitzero"`
	DisturbanceBound float64 `json:"d_bound,omitzero"`
}

// Validate checks the shapes and the bounds.
func (l *Loop) Validate() error {
	nx, ny := max(len(l.A), 1), len(l.X)*given.Columns(l.X)
	if (l.DisturbanceBound != 0) != (len(l.Bd) > 0) {
		return errors.New("a disturbance needs both Bd and a positive d_bound")
	}
	return cmp.Or(given.States(nx), l.Transformer.Validate(), l.A.Check("A", nx, nx), l.B.Check("B", nx, ny), l.C.Check("C", ny, nx),
		given.Optional(l.Bd, "Bd", nx, given.Columns(l.Bd)), given.Nonnegative("n_bound", l.NoiseBound), given.Nonnegative("d_bound", l.DisturbanceBound))
}

// smallGain holds the figures of the local small-gain theorem.
type smallGain struct {
	response
	remainder float64 // of the controller, at Eps
	radius    float64 // of the initial states that keep |y| ≤ Eps
	ultimate  float64 // bounds lim sup |y|
}

// smallGain applies the theorem with the controller's Jacobian as its linear part.
func (l *Loop) smallGain(host dense.Runner) (s smallGain, err error) {
	stack, err := l.stack(host)
	if err != nil {
		return s, err
	}
	b, c := ball.From(l.B.Dense()), ball.From(l.C.Dense())
	bk := b.Mul(stack.jacobian(ball.On(host)))
	s.response, err = impulseResponse(host, ball.From(l.A.Dense()).Add(bk.Mul(c)), c, b, bk, given.Matrix(l.Bd, len(l.A), given.Columns(l.Bd)))
	if err != nil {
		return s, err
	}
	s.sums[1] = ball.Up(1 + s.sums[1]) // the noise also reaches y directly
	forced := s.sums[1]*l.NoiseBound + s.sums[2]*l.DisturbanceBound
	next := func(size float64) float64 { return ball.Up(s.sums[0]*stack.remainder(size) + forced) }
	s.remainder = stack.remainder(l.Eps)
	s.radius = ball.Exact(l.Eps).Sub(ball.Exact(next(l.Eps))).Div(ball.Exact(s.peak)).Lower()
	if !(s.radius > 0) {
		return s, fmt.Errorf("the nonlinearity, noise and disturbance may together move y by %.4g, and eps is %g", next(l.Eps), l.Eps)
	}
	if l.NoiseBound == 0 && l.DisturbanceBound == 0 {
		return s, nil // next(size) < size all the way down
	}
	s.ultimate = l.Eps
	for range 1000 {
		s.ultimate = min(s.ultimate, next(s.ultimate))
	}
	return s, nil
}

func (s smallGain) claim(l *Loop, c *proof.Certificate) string {
	end := fmt.Sprintf("and in the end |y| ≤ %g", proof.RoundUp(c.Bound))
	if s.ultimate == 0 {
		end = "and x tends to 0"
	}
	return fmt.Sprintf("from any |x| ≤ %g, |y| ≤ %g at all times, %s", proof.RoundDown(s.radius), l.Eps, end)
}

// LoopResult bounds lim sup |y|. If it is certified, it also has the figures of the
// theorem, where Ak is the loop closed by the controller's Jacobian J.
type LoopResult struct {
	proof.Bounded
	Radius    float64 // from any |x| within it, |y| ≤ Eps at all times
	Remainder float64 // of the controller beyond J, at Eps
	Peak      float64 // sup ‖C Akᵏ‖

	InputGain       float64 // Σ ‖C Akᵏ B‖
	NoiseGain       float64 // 1 + Σ ‖C Akᵏ B J‖
	DisturbanceGain float64 // Σ ‖C Akᵏ Bd‖
}

// SmallGain proves that y stays within Eps from a ball of initial states. Its one
// method is Jacobian. The session only serves to refuse a demanded backend.
func SmallGain(ctx context.Context, session backends.Session, l *Loop, o Options) (*LoopResult, error) {
	const method = string(Jacobian)
	run := attempt.Begin(ctx, session, o.Settings)
	defer run.End()
	if err := cmp.Or(given.Method(cmp.Or(o.Method, Jacobian), Jacobian), run.WithoutSolver(method), l.Validate()); err != nil {
		return nil, err
	}
	s, err := l.smallGain(run.Host)
	if run.Host.Stopped() {
		return nil, ctx.Err()
	} else if err != nil {
		return &LoopResult{Bounded: *run.Unbounded(method, err.Error())}, nil
	}
	c := &proof.Certificate{Property: "small-gain", Method: method, Bound: attempt.Portable(s.ultimate), Problem: l, Witness: lmi.Point{}}
	return &LoopResult{
		Bounded: proof.Bounded{Verdict: run.Certified(c, s.claim(l, c)), Bound: c.Bound, Sampled: l.sampleUltimate(ctx, run.Random())},
		Radius:  s.radius, Remainder: s.remainder, Peak: s.peak,
		InputGain: s.sums[0], NoiseGain: s.sums[1], DisturbanceGain: s.sums[2],
	}, nil
}

// Prove implements [proof.Problem].
func (l *Loop) Prove(ctx context.Context, c *proof.Certificate, threads int) (claim string, err error) {
	if c.Property != "small-gain" {
		return "", attempt.WrongProperty(c)
	}
	host, release := attempt.Host(ctx, threads)
	defer release()
	s, err := l.smallGain(host)
	if err != nil {
		return "", err
	}
	return s.claim(l, c), attempt.Covers(c, s.ultimate)
}

// sampleUltimate returns the largest |y| at the end of runs from rest, with
// noise and disturbance that are constant and then reverse.
func (l *Loop) sampleUltimate(ctx context.Context, rng *rand.Rand) (best float64) {
	const runs, steps = 8, 60
	deviation := l.deviation()
	for range runs {
		x, noise, push := make([]float64, len(l.A)), simulate.Gaussian(rng, len(l.C)), make([]float64, len(l.A))
		simulate.Resize(noise, l.NoiseBound)
		d := simulate.Gaussian(rng, given.Columns(l.Bd))
		simulate.Resize(d, l.DisturbanceBound)
		simulate.AddProduct(push, l.Bd, d)
		for k := 0; k < steps && ctx.Err() == nil; k++ {
			if k == steps-1 {
				floats.Scale(-1, noise)
			}
			y, next := slices.Clone(noise), slices.Clone(push)
			simulate.AddProduct(y, l.C, x)
			best = max(best, floats.Norm(y, 2))
			simulate.AddProduct(next, l.A, x)
			simulate.AddProduct(next, l.B, deviation(y))
			x = next
		}
	}
	return best
}
