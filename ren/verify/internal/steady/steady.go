// Package steady finds an equilibrium, proves that an exact one is there, and
// describes neurons about it.
package steady

import (
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/lapack"
	"gonum.org/v1/gonum/lapack/gonum"
	"gonum.org/v1/gonum/mat"

	"github.com/reins/reins/internal/dense"
	"github.com/reins/reins/ren"
	"github.com/reins/reins/ren/internal/ball"
	"github.com/reins/reins/ren/internal/enclosure"
	"github.com/reins/reins/ren/internal/lmi"
	"github.com/reins/reins/ren/internal/newton"
	"github.com/reins/reins/ren/internal/stage"
	"github.com/reins/reins/ren/network"
)

// Equations enclose, over a box of unknowns, residuals that are zero at an
// equilibrium and the slope of every chord of them. Residual i has the units of
// unknown i, as x₊ - x has.
type Equations func(box ball.Mat) (residuals, slopes ball.Mat)

// Find runs Newton's method from the start, and returns the best point.
func (f Equations) Find(ctx context.Context, start []float64) []float64 {
	_, slopes := f(ball.Column(start))
	units := Units(slopes.Mid())
	point, _ := newton.Problem{Residuals: func(x []float64) ([]float64, dense.Matrix) {
		if ctx.Err() != nil {
			return nil, dense.Matrix{}
		}
		residuals, slopes := f(ball.Column(x))
		scaled, jacobian := Midpoints(residuals), dense.FromMat(slopes.Mid())
		for i, unit := range units {
			scaled[i] /= unit
			dense.Scale(1/unit, jacobian.Row(i))
		}
		return scaled, jacobian
	}}.Solve(start)
	return point
}

// Units returns a unit for each variable of a square matrix, in which its rows and
// columns are balanced.
func Units(a mat.Matrix) []float64 {
	balanced := dense.FromMat(a)
	units := slices.Repeat([]float64{1}, balanced.Rows)
	if dense.MaxNorm(balanced.Data) < math.Inf(1) {
		gonum.Implementation{}.Dgebal(lapack.Scale, balanced.Rows, balanced.Data, balanced.Stride, units)
	}
	return units
}

// Enclose returns a box about the guess that holds an exact equilibrium. With
// biases there is seldom one in floating point, so Krawczyk's test shows that a
// Newton step maps the box into its interior.
func (f Equations) Enclose(guess []float64) (ball.Mat, bool) {
	const rounds, widening, least = 6, 4, 1e-140
	centre, n := ball.Column(guess), len(guess)
	residuals, slopes := f(centre)
	if residuals.Frobenius() == 0 {
		return centre, true
	}
	var inverse mat.Dense
	_ = inverse.Inverse(slopes.Mid()) // any matrix will do: a poor one fails the test
	step := ball.From(&inverse).Mul(residuals)
	image := step
	for range rounds {
		box := ball.New(n, 1, func(i, _ int) ball.Num { return ball.Num{Rad: widening*image.At(i, 0).Magnitude() + least} })
		_, slopes = f(centre.Add(box))
		image = ball.Identity(n).Sub(ball.From(&inverse).Mul(slopes)).Mul(box).Sub(step)
		inside := true
		for i := range n {
			inside = inside && image.At(i, 0).Magnitude() < box.At(i, 0).Rad && box.At(i, 0).Rad < math.Inf(1)
		}
		if inside {
			return centre.Add(box), true
		}
	}
	return centre, false
}

// Sharp returns an error unless the box that holds an equilibrium is a speck in
// the ellipsoid x'Px ≤ 1, so that its midpoint can be called the centre.
func Sharp(box ball.Mat, p mat.Symmetric) error {
	const speck = 1e-5
	size := 0.0
	for i := range box.Rows() {
		size += box.At(i, 0).Rad * math.Sqrt(p.At(i, i))
	}
	if !(size < speck) {
		return errors.New("the equilibrium is not known closely enough for so small an ellipsoid")
	}
	return nil
}

// Midpoints returns a copy of the midpoints of a column.
func Midpoints(column ball.Mat) []float64 { return column.T().MidRow(0) }

// Activate returns the outputs of a layer whose arguments are v, and the slopes of that
// map from those of v.
func Activate(l network.Layer, v, slopes ball.Mat) (ball.Mat, ball.Mat) {
	values := ball.New(v.Rows(), 1, func(i, _ int) ball.Num {
		switch act, x := l.ActivationOf(i), v.At(i, 0); {
		case act.Kind == ren.Linear:
			return x
		case act.FitsModel():
			return enclosure.Activate(act, x)
		default:
			return ball.Between(act.Offsets(0, x.Lower(), x.Upper()))
		}
	})
	return values, slopes.ScaleRows(func(i int) ball.Num {
		return ball.Between(l.ActivationOf(i).Slopes(v.At(i, 0).Lower(), v.At(i, 0).Upper()))
	})
}

// Neurons returns a model's implicit layer as a layer without its biases.
func Neurons(m *ren.Model) network.Layer { return network.Layer{W: m.Wv, Activation: m.Activation} }

// SectorForm returns a form that is nonnegative when each |e| ≤ |v|/reach.
func SectorForm(s enclosure.Sectors, program *lmi.Program, v, e ball.Mat) lmi.Form {
	relative := v.Pick(s.Bent...).ScaleRows(func(k int) ball.Num { return ball.Exact(1).Div(ball.Exact(s.Reach[s.Bent[k]])) })
	weights := program.Nonneg("neurons", len(s.Bent))
	return lmi.Products(weights, relative, relative).Sub(lmi.Products(weights, e, e))
}

// WellPosed proves that the implicit layer of a valid model has one solution.
func WellPosed(host dense.Runner, m *ren.Model) error {
	wv := ball.From(m.Wv)
	if stage.CyclicPart(wv).Rows() == 0 {
		return nil
	}
	lambda, _ := m.Multiplier() // the model is valid
	if stage.Monotone(host, wv, m.Activation.MaxSlope(), 1).Prove(lmi.Point{"Lambda": lambda}) != nil {
		return errors.New("the model is too close to being ill-posed")
	}
	return nil
}

// Inverse returns the inverse of a matrix that was proved positive definite.
func Inverse(p mat.Symmetric) *mat.Dense {
	inverse := dense.FromMat(p)
	dense.Cholesky(inverse)
	dense.InverseFromCholesky(inverse, inverse)
	return inverse.Dense()
}

// HalfWidths returns how far each coordinate reaches on the ellipsoid x'Px ≤ level.
func HalfWidths(p mat.Symmetric, level float64) []float64 {
	inverse, widths := Inverse(p), make([]float64, p.SymmetricDim())
	for i := range widths {
		widths[i] = math.Sqrt(level * inverse.At(i, i))
	}
	return widths
}
