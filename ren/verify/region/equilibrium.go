package region

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/cmplx"

	"github.com/reins/reins/ren"
	"github.com/reins/reins/ren/internal/ball"
	"github.com/reins/reins/ren/internal/stage"
	"github.com/reins/reins/ren/network"
	"github.com/reins/reins/ren/verify/internal/given"
	"github.com/reins/reins/ren/verify/internal/simulate"
	"github.com/reins/reins/ren/verify/internal/steady"
)

var errNoEquilibrium = errors.New("no isolated equilibrium could be proved near the one given (by default 0), with u inside its limits")

// operatingPoint encloses the nominal loop, unsaturated, over a set of points
// s = [x; z], where z holds the neurons of a REN plant.
type operatingPoint struct {
	x, u   ball.Mat
	du     ball.Mat   // the slopes of u
	layers []ball.Mat // the arguments of each layer of the controller
	plant  ball.Mat   // and those of z

	// residual is [x₊ - x; σ(v) - z], and slopes holds the slope of every chord of it.
	residual, slopes ball.Mat
}

// measurement returns C.
func (f *Feedback) measurement() ball.Mat {
	if len(f.C) == 0 {
		nx, _, _ := f.dims()
		return ball.Identity(nx)
	}
	return ball.From(f.C.Dense())
}

func (f *Feedback) operatingPoint(s ball.Mat) (p operatingPoint) {
	nx, _, _ := f.dims()
	pick := ball.Coordinates(nx, s.Rows()-nx)
	p.x = s.Slice(0, nx, 0, 1)
	u, du := f.measurement().Mul(p.x), f.measurement().Mul(pick[0])
	for _, layer := range f.Controller.Layers {
		w := ball.From(layer.W)
		u, du = w.Mul(u).Add(given.Vector(layer.B, w.Rows())), w.Mul(du)
		p.layers = append(p.layers, u)
		u, du = steady.Activate(layer, u, du)
	}
	p.u, p.du = u, du
	all, dall := ball.Stack(s, u), ball.Stack(pick[0], pick[1], du)
	plant := f.plant()
	move := plant.Next.Sub(plant.X)
	p.residual, p.slopes = move.Mul(all).Add(given.Vector(f.Offset, nx)), move.Mul(dall)
	for _, delta := range f.Uncertainty {
		if delta.Type != Sine {
			continue
		}
		reads, acts := ball.From(delta.Cp.Dense()), ball.From(delta.Bq.Dense())
		angles := reads.Mul(p.x)
		q := ball.New(angles.Rows(), 1, func(i, _ int) ball.Num { return angles.At(i, 0).Sub(angles.At(i, 0).Map(math.Sin, 1)) })
		dq := reads.Mul(pick[0]).ScaleRows(func(i int) ball.Num { return ball.Exact(1).Sub(angles.At(i, 0).Map(math.Cos, 1)) })
		p.residual, p.slopes = p.residual.Add(acts.Mul(q)), p.slopes.Add(acts.Mul(dq))
	}
	if m := f.Plant; m != nil {
		p.plant = plant.V.Mul(all).Add(ball.Column(m.BiasV))
		z, dz := steady.Activate(steady.Neurons(m), p.plant, plant.V.Mul(dall))
		p.residual = ball.Stack(p.residual.Add(ball.Column(m.BiasX).Scale(ball.Exact(m.H))), z.Sub(s.Slice(nx, s.Rows(), 0, 1)))
		p.slopes = ball.Stack(p.slopes, dz.Sub(pick[1]))
	}
	return p
}

// plant returns the linear part of the plant, on [x; z; u].
func (f *Feedback) plant() stage.Stage {
	if f.Plant != nil {
		return stage.Differences(f.Plant)
	}
	next := ball.Join(ball.From(f.A.Dense()), ball.From(f.Bu.Dense()))
	none := ball.Zeros(0, next.Cols())
	return stage.New(next, none, none)
}

func (f *Feedback) equations(s ball.Mat) (residuals, slopes ball.Mat) {
	p := f.operatingPoint(s)
	return p.residual, p.slopes
}

// findEquilibrium runs Newton's method from the guess, and returns the best s.
func (f *Feedback) findEquilibrium(ctx context.Context) []float64 {
	nx, _, _ := f.dims()
	s := steady.Midpoints(given.Vector(f.Equilibrium, nx))
	if f.Plant != nil {
		evaluator := ren.NewEvaluator(f.Plant)
		_ = evaluator.Solve(s, f.Controller.Apply(steady.Midpoints(f.measurement().Mul(ball.Column(s))))) // any z is a start
		s = append(s, evaluator.Z()...)
	}
	return steady.Equations(f.equations).Find(ctx, s)
}

// proveEquilibrium encloses an exact equilibrium close to s.
func (f *Feedback) proveEquilibrium(s []float64) (operatingPoint, error) {
	if plant := f.plant(); len(s) != plant.X.Rows()+plant.W.Rows() {
		return operatingPoint{}, errNoEquilibrium
	}
	box, found := steady.Equations(f.equations).Enclose(s)
	if !found {
		return operatingPoint{}, errNoEquilibrium
	}
	p := f.operatingPoint(box)
	return p, f.unsaturated(p.u)
}

// growth returns the spectral radius of the loop's linearisation at its equilibrium,
// with no delay and each Δ the constant gain in its range that is nearest to zero.
// Every description of the loop holds for that linear one too.
func (l *closedLoop) growth() float64 {
	nx, nu, _ := l.dims()
	slopes, n := l.rest.slopes, l.rest.slopes.Rows()
	a := ball.Identity(nx).Add(slopes.Slice(0, nx, 0, nx))
	if n > nx { // eliminate the plant's neurons
		inverse, _ := slopes.Slice(nx, n, nx, n).Inverse()
		a = a.Sub(slopes.Slice(0, nx, nx, n).Mul(inverse).Mul(slopes.Slice(nx, n, 0, nx)))
	}
	for _, delta := range l.Uncertainty {
		if gain := min(max(0, delta.Lower), delta.Upper); gain != 0 {
			p := given.Matrix(delta.Cp, delta.inputs(), nx).Add(given.Matrix(delta.Dpu, delta.inputs(), nu).Mul(l.rest.du.Slice(0, nu, 0, nx)))
			a = a.Add(ball.From(delta.Bq.Dense()).Mul(p).Scale(ball.Exact(gain)))
		}
	}
	return simulate.LargestEigenvalue(a.Mid(), cmplx.Abs)
}

// onKink reports whether a neuron rests where its slope jumps, so that the loop
// has no one linearisation.
func (l *closedLoop) onKink() bool {
	rests := func(layer network.Layer, v ball.Mat) bool {
		act := layer.Activation
		kinked := act.Kind != ren.Linear && act.PiecewiseLinear() || act.Kind == ren.ELU && act.Leak != 1
		for i := range layer.Neurons() {
			if kinked && v.At(i, 0).Lower() <= 0 && v.At(i, 0).Upper() >= 0 {
				return true
			}
		}
		return false
	}
	for k, layer := range l.Controller.Layers {
		if rests(layer, l.rest.layers[k]) {
			return true
		}
	}
	return l.Plant != nil && rests(steady.Neurons(l.Plant), l.rest.plant)
}

// checkLinearisation returns an error if the linearisation shows that no search can succeed.
func (l *closedLoop) checkLinearisation() error {
	growth := l.growth()
	switch {
	case !(growth >= 1):
		return nil
	case l.onKink():
		return fmt.Errorf("a ReLU rests on its kink, and with a slope that its sector allows the loop grows by a factor of %.6g per step", growth)
	case growth < 1+1e-9:
		return errors.New("the loop's linearisation does not decay: it has an eigenvalue of size 1")
	}
	return fmt.Errorf("the equilibrium at %.6g is unstable: the loop's linearisation has an eigenvalue of size %.6g", steady.Midpoints(l.rest.x), growth)
}

// limit returns the limit on input i, which may be infinite.
func (f *Feedback) limit(i int) float64 {
	if len(f.UMax) == 0 {
		return math.Inf(1)
	}
	return f.UMax[min(i, len(f.UMax)-1)]
}

func (f *Feedback) unsaturated(u ball.Mat) error {
	for i := range u.Rows() {
		if !(u.At(i, 0).Magnitude() < f.limit(i)) {
			return errNoEquilibrium
		}
	}
	return nil
}
