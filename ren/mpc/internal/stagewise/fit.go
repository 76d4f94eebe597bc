package stagewise

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/reins/reins/backends"
	"github.com/reins/reins/internal/dense"
	"github.com/reins/reins/modeling"
	"github.com/reins/reins/ren/mpc/internal/ocp"
)

var Prox, RowsPer = 0.1, 8

// Fit is the outcome of refitting the value functions.
type Fit struct {
	// Limit estimates the most that quadratic value functions can prove.
	Limit float64
	// Points holds, by stage, the mean s of the samples that stand in the way. It
	// is nearly a run, and often near a better plan.
	Points dense.Matrix
	Result *backends.Result
}

// Refit moves the value functions to raise the sum, over the stages, of the least
// residual among the samples. That is a linear program; a penalty on the move
// keeps it from trusting the samples far from where they lie. The gap sets the
// penalty's scale. Any value functions give a valid bound, so no bound rests on
// the backend's answer.
func (s *Search) Refit(ctx context.Context, session backends.Session, gap float64) (Fit, error) {
	p, steps := s.problem, len(s.stages)
	nx, ns := p.NX, p.NS()
	terms := nx * (nx + 3) / 2
	s.selectSamples(RowsPer*terms + 30)
	scales, size := s.scales(gap)
	m := modeling.New()
	m.Options.Tolerance = 1e-6
	unit := gap / float64(steps)
	least := m.Vector("least", steps)                                            // in this unit
	moves, bends := make([]modeling.Vec, steps+1), make([]modeling.Sym, steps+1) // in units of size
	objective := []modeling.Function{least.Sum()}
	for k := 1; k < steps; k++ {
		bends[k] = m.Symmetric("curvature", nx)
		moves[k] = modeling.Stack(m.Vector("slope", nx), bends[k].Triangle())
		objective = append(objective, moves[k].SumSquares().Scale(-Prox*size/unit/2))
	}
	for k, found := range s.stages {
		n := len(found.samples)
		now, next, residuals := dense.New(n, terms), dense.New(n, terms), make([]float64, n)
		for i, point := range found.samples {
			residuals[i] = (point.residual - found.plan) / size
			s.features(now.Row(i), k, point.s, scales.Row(k))
			if k+1 < steps {
				s.features(next.Row(i), k+1, point.next, scales.Row(k+1))
			}
		}
		moved := modeling.ConstVec(residuals)
		hessian, dynamics := s.linearised(k, scales, size)
		convex := modeling.ConstSym(hessian)
		if k > 0 {
			moved = moved.Sub(moves[k].Map(now.Dense()))
			convex = convex.Sub(modeling.BlockDiagonal(bends[k], modeling.Identity(p.NU).Scale(0)))
		}
		if k+1 < steps {
			moved = moved.Add(moves[k+1].Map(next.Dense()))
			convex = convex.Add(bends[k+1].Congruence(dynamics))
		}
		m.Require("samples", least.At(k).Repeat(n).Leq(moved.Scale(size/unit)))
		if k > 0 {
			m.Require("convex", convex.Add(modeling.Identity(ns).Scale(unit/size)).PSD())
		}
	}
	m.Maximize(objective...)
	solution, err := m.Solve(ctx, session)
	if err != nil {
		return Fit{}, err
	}
	fit := Fit{Limit: unit * solution.Value(least.Sum()), Points: s.mean(solution.Dual("samples")), Result: solution.Result}
	for k, found := range s.stages {
		fit.Limit += found.plan
		if k > 0 {
			s.move(k, solution.Vec(moves[k]), size, scales.Row(k))
		}
	}
	return fit, nil
}

var Margin = 0.2

// linearised returns, in scaled units, the Hessian of the residual of stage k for
// the model linearised at the anchor, less a share of the cost's, and that model.
func (s *Search) linearised(k int, scales dense.Matrix, size float64) (*mat.SymDense, *mat.Dense) {
	p, at := s.problem, &s.anchor.Points[k]
	hessian, dynamics := s.costHessian(k), mat.DenseCopyOf(at.Jacobian.Slice(0, p.NX, 0, p.NS()).Dense())
	var next mat.Dense
	next.Product(dynamics.T(), s.values[k+1].curvature.Dense(), dynamics)
	for i := range p.NS() {
		for j := range i + 1 {
			entry := (1-Margin)*hessian.At(i, j) + next.At(i, j)
			if i < p.NX {
				entry -= s.values[k].curvature.At(i, j)
			}
			hessian.SetSym(i, j, entry*scales.At(k, i)*scales.At(k, j)/size)
		}
	}
	after := min(k+1, len(s.stages)-1)
	dynamics.Apply(func(i, j int, a float64) float64 { return a * scales.At(k, j) / scales.At(after, i) }, dynamics)
	return hessian, dynamics
}

// costHessian returns the Gauss-Newton Hessian of the cost of stage k at the anchor.
func (s *Search) costHessian(k int) *mat.SymDense {
	ns := s.problem.NS()
	hessian, gradient := mat.NewSymDense(ns, nil), mat.NewVecDense(ns, nil)
	for _, row := range s.problem.Stages[k].Rows {
		if row.Quadratic() {
			row.Gradient(gradient.RawVector().Data, &s.anchor.Points[k])
			hessian.SymRankOne(hessian, 1, gradient)
		}
	}
	return hessian
}

// selectSamples keeps at most the given number of samples in each stage: the
// lowest, and a spread of the rest.
func (s *Search) selectSamples(kept int) {
	for k := range s.stages {
		found := &s.stages[k]
		for i, point := range found.samples {
			found.samples[i].residual = s.residual(k, point)
		}
		slices.SortStableFunc(found.samples, func(a, b sample) int { return cmp.Compare(a.residual, b.residual) })
		found.samples = slices.CompactFunc(found.samples, func(a, b sample) bool { return slices.Equal(a.s, b.s) })
		if n, lowest := len(found.samples), kept/2; n > kept {
			for i := lowest; i < kept; i++ {
				found.samples[i] = found.samples[lowest+(i-lowest)*(n-lowest)/(kept-lowest)]
			}
			found.samples = found.samples[:kept]
		}
	}
}

// scales returns the half-widths of the tube, by stage, and the typical amount by
// which a stage's cost curves across them.
func (s *Search) scales(gap float64) (scales dense.Matrix, size float64) {
	ns := s.problem.NS()
	scales, widest := dense.New(len(s.stages), ns), make([]float64, ns)
	for k, section := range s.tube.Sections {
		for j := range ns {
			scales.Set(k, j, section.S.Radius(j))
			widest[j] = max(widest[j], section.S.Radius(j), 1e-9)
		}
	}
	for k := range s.stages {
		dense.Axpy(0.05, widest, scales.Row(k))
		scale := mat.NewVecDense(ns, scales.Row(k))
		size += mat.Inner(scale, s.costHessian(k), scale) / 2
	}
	return scales, (size + gap) / float64(len(s.stages))
}

// features sets dst to what the slope and the curvature's triangle are multiplied
// by in the value function of stage k, in scaled units.
func (s *Search) features(dst []float64, k int, x, scales []float64) {
	nx := s.problem.NX
	for i := range nx {
		dst[i] = (x[i] - s.anchor.Points[k].S[i]) / scales[i]
		dst[i] = math.Round(dst[i]*1e6) / 1e6
	}
	products := dst[nx:nx]
	for i := range nx {
		products = append(products, dst[i]*dst[i]/2)
		for j := i + 1; j < nx; j++ {
			products = append(products, dst[i]*dst[j])
		}
	}
}

// move adds size times a combination of the features to a value function.
func (s *Search) move(k int, weights []float64, size float64, scales []float64) {
	if !ocp.Finite(dense.Dot(weights, weights)) {
		return
	}
	v, at := s.values[k], s.problem.NX
	for i := range v.slope {
		v.slope[i] += size * weights[i] / scales[i]
		for j := i; j < len(v.slope); j++ {
			v.curvature.Row(i)[j] += size * weights[at] / (scales[i] * scales[j])
			v.curvature.Set(j, i, v.curvature.At(i, j))
			at++
		}
	}
}

// mean returns each stage's average sample under the given weights, or the anchor's
// point if they are of no use.
func (s *Search) mean(weights []float64) dense.Matrix {
	points := dense.New(len(s.stages), s.problem.NS())
	for k, found := range s.stages {
		total := 0.0
		for i, point := range found.samples {
			dense.Axpy(weights[i], point.s, points.Row(k))
			total += weights[i]
		}
		if dense.Scale(1/total, points.Row(k)); !(total > 0) {
			copy(points.Row(k), s.anchor.Points[k].S)
		}
		weights = weights[len(found.samples):]
	}
	return points
}
