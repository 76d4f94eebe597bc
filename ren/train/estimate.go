package train

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/reins/reins/internal/dense"
	"github.com/reins/reins/internal/parallel"
	"github.com/reins/reins/ren"
)

// estimationWindow is the usual number of samples from which a state is estimated.
const estimationWindow = 50

// stateEstimator finds the state from which a model best reproduces a few
// measured outputs. It maximises the posterior under a normal prior on the state
// and noise of unknown size, so that a state that the outputs barely show stays
// plausible.
type stateEstimator struct {
	evaluator     *ren.Evaluator
	prior, output units
}

// unitsFromRange guesses the mean and deviation of n signals from their range.
func unitsFromRange(s ren.Signals, n int) units {
	u := identityUnits(n)
	for i, lo := range s.Min {
		u.mean[i], u.deviation[i] = (lo+s.Max[i])/2, cmp.Or((s.Max[i]-lo)/4, 1)
	}
	return u
}

func newStateEstimator(m *ren.Model) stateEstimator {
	nx, _, _, ny := m.Dims()
	return stateEstimator{ren.NewEvaluator(m), unitsFromRange(m.States, nx), unitsFromRange(m.Outputs, ny)}
}

// stateFit is a standardised state, with the squared error of its run and the
// normal equations for a step from it.
type stateFit struct {
	state, gradient []float64
	curvature       dense.Matrix
	squares         float64
}

// estimate returns the state at the first of the samples (u, y), searching from
// the middle of the states' range and from each guess.
func (s stateEstimator) estimate(u, y dense.Matrix, guesses ...[]float64) []float64 {
	best := s.refine(u, y, make([]float64, len(s.prior.mean)))
	for _, guess := range guesses {
		state := slices.Clone(guess)
		s.prior.standardise(reshape(state, len(state)))
		if fit := s.refine(u, y, state); fit.squares < best.squares {
			best = fit
		}
	}
	return s.prior.restore(best.state)
}

// refine runs Gauss-Newton steps with a line search.
func (s stateEstimator) refine(u, y dense.Matrix, state []float64) stateFit {
	const (
		maxSteps, maxHalvings = 30, 12
		// independent is the number of independent errors that the samples are
		// taken to hold at most, since a model's errors change slowly.
		independent = 10
	)
	fit := s.run(u, y, state)
	for range maxSteps {
		decay := fit.squares/float64(min(independent, y.Rows*y.Cols)) + 1e-14
		cost := func(f stateFit) float64 { return f.squares + decay*dense.Dot(f.state, f.state) }
		step := floats.AddScaledTo(slices.Clone(state), fit.gradient, decay, fit.state)
		for i := range step {
			fit.curvature.Row(i)[i] += decay
		}
		if !dense.Cholesky(fit.curvature) {
			break
		}
		dense.SolveVec(dense.NoTrans, fit.curvature, step)
		dense.SolveVec(dense.Trans, fit.curvature, step)
		before := cost(fit)
		for i := range maxHalvings {
			if next := s.run(u, y, floats.AddScaledTo(slices.Clone(state), fit.state, -math.Ldexp(1, -i), step)); cost(next) < before {
				fit = next
				break
			}
		}
		if !(cost(fit) < (1-1e-4)*before) {
			break
		}
	}
	return fit
}

func (s stateEstimator) run(u, y dense.Matrix, state []float64) stateFit {
	nx, ny, e := len(state), y.Cols, s.evaluator
	fit := stateFit{state: state, gradient: make([]float64, nx), curvature: dense.New(nx, nx)}
	x, errs, byInput := s.prior.restore(state), make([]float64, ny), make([]float64, max(nx, ny)*u.Cols)
	a, c, rows := dense.New(nx, nx), dense.New(ny, nx), dense.New(ny, nx)
	sensitivity, next := dense.New(nx, nx), dense.New(nx, nx)
	for i, d := range s.prior.deviation {
		sensitivity.Set(i, i, d)
	}
	e.Reset()
	for k := range u.Rows {
		if e.Solve(x, u.Row(k)) != nil {
			fit.squares = math.Inf(1)
			break
		}
		e.Output(errs)
		e.OutputJacobians(c.Data, byInput[:ny*u.Cols])
		dense.Gemm(dense.NoTrans, dense.NoTrans, 1, c, sensitivity, 0, rows)
		for j, d := range s.output.deviation {
			errs[j] = (errs[j] - y.At(k, j)) / d
			dense.Scale(1/d, rows.Row(j))
		}
		fit.squares += dense.Dot(errs, errs)
		dense.MulVec(dense.Trans, 1, rows, errs, 1, fit.gradient)
		dense.Syrk(dense.Trans, 1, rows, 1, fit.curvature)
		e.StateJacobians(a.Data, byInput[:nx*u.Cols])
		dense.Gemm(dense.NoTrans, dense.NoTrans, 1, a, sensitivity, 0, next)
		sensitivity, next = next, sensitivity
		e.Next(x)
	}
	return fit
}

// segmentStarts returns a first guess of the state at the start of each segment.
func segmentStarts(m *ren.Model, p *problem) []float64 {
	nx, _, _, _ := m.Dims()
	starts := dense.New(len(p.spans), nx)
	parallel.For(len(p.spans), func(_, i int) {
		from, to := p.spans[i].from, min(p.spans[i].from+estimationWindow, p.spans[i].to)
		if held := slices.Index(p.heldOut[from:to], true); held >= 0 {
			to = from + held
		}
		if p.x.Cols > 0 {
			copy(starts.Row(i), p.x.Row(from))
			return
		}
		copy(starts.Row(i), newStateEstimator(m).estimate(rowRange(p.u, from, to), rowRange(p.target, from, to)))
	})
	return starts.Data
}
