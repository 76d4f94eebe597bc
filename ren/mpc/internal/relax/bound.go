package relax

import (
	"math"
	"slices"

	"github.com/reins/reins/backends/conic"
	"github.com/reins/reins/internal/dense"
	"github.com/reins/reins/internal/parallel"
	"github.com/reins/reins/ren/internal/ball"
	"github.com/reins/reins/ren/mpc/internal/ocp"
)

// sizes bounds the magnitude of every variable at a contender: the free ones, and
// the entries of each lifted (1, w).
type sizes struct {
	free   []float64
	lifted [][]float64
	slop   float64 // the relative error of the coefficients, beyond rounding
	team   *parallel.Team
}

// bound returns a lower bound on weight times the objective, over the contenders,
// from any point x and any multipliers y. With a weight of 0, a positive bound
// proves that there are no contenders.
//
// With y moved into its cone, the objective is at least the Lagrangian, and by
// convexity that is at least
//
//	constant - b'y - ½ x'Px + (Px + q + A'y)'ξ + Σ <C + Σ yᵢFᵢ, ww'>
//
// at a contender (ξ, w). The last two terms vanish, or are nonnegative, at an
// exact dual solution. Here they are charged at their worst over the sizes.
func (s sizes) bound(p *conic.Problem, weight float64, x, y []float64) float64 {
	if len(y) != len(p.B) || len(p.Q) != len(s.free) || len(p.PSD) != len(s.lifted) || len(p.LMIs) > 0 || p.Cones.Zero+p.Cones.Nonneg < len(p.B) ||
		!ocp.Finite(dense.Dot(y, y)) {
		return math.Inf(-1)
	}
	y = slices.Clone(y)
	bound, magnitude := weight*p.Constant, math.Abs(weight*p.Constant)
	for i := range y {
		if i >= p.Cones.Zero {
			y[i] = max(y[i], 0)
		}
		bound, magnitude = bound-p.B[i]*y[i], magnitude+math.Abs(p.B[i]*y[i])
	}
	residual := make([]float64, len(p.Q))
	if len(x) == len(p.Q) {
		p.P.AddMulSym(residual, x)
		curved := weight * dense.Dot(residual, x) / 2
		bound, magnitude = bound-curved, magnitude+curved
	}
	for j, size := range s.free {
		slope, terms := weight*(residual[j]+p.Q[j]), weight*(math.Abs(residual[j])+math.Abs(p.Q[j]))
		if j < p.A.Cols() {
			rows, values := p.A.Column(j)
			for n, i := range rows {
				slope, terms = slope+values[n]*y[i], terms+math.Abs(values[n]*y[i])
			}
		}
		if terms > 0 {
			bound, magnitude = bound-math.Abs(slope)*size, magnitude+terms*size
		}
	}
	shortfalls := make([]float64, len(p.PSD))
	s.team.For(len(p.PSD), func(_, k int) { shortfalls[k] = s.shortfall(&p.PSD[k], weight, y, s.lifted[k]) })
	for _, amount := range shortfalls {
		bound -= amount
	}
	bound -= s.doubt(magnitude)
	if !ocp.Finite(bound) {
		return math.Inf(-1)
	}
	return bound
}

// doubt bounds the error of a sum whose terms have the given magnitude.
func (s sizes) doubt(magnitude float64) float64 { return ball.Error(magnitude) + s.slop*magnitude }

// shortfall bounds how far w'(weight·C + Σ yᵢFᵢ)w can be below zero when each
// |w_i| ≤ size_i, with the rounding in forming that matrix.
func (s sizes) shortfall(block *conic.Block, weight float64, y, size []float64) float64 {
	atoms := slices.Clone(size) // the greatest |a'w| of each atom
	for a := range block.Atoms.Cols() {
		rows, values := block.Atoms.Column(a)
		total := 0.0
		for n, i := range rows {
			total += math.Abs(values[n]) * size[i]
		}
		atoms = append(atoms, total)
	}
	magnitude := 0.0
	for _, t := range block.Const {
		magnitude += weight * math.Abs(t.Coef) * atoms[t.A] * atoms[t.B]
	}
	for _, t := range block.Terms {
		magnitude += math.Abs(y[t.Index]*t.Coef) * atoms[t.A] * atoms[t.B]
	}
	if !ocp.Finite(magnitude) {
		return math.Inf(1)
	}
	slack := block.Matrix(weight, y)
	scaled := ball.New(len(size), len(size), func(i, j int) ball.Num { return ball.Exact(slack.At(i, j) * size[i] * size[j]) })
	return ball.Up(max(-scaled.LeastEigenvalue(), 0)*float64(block.Order)) + s.doubt(magnitude)
}
