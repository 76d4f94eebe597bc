package ren

import (
	"gonum.org/v1/gonum/mat"

	"github.com/reins/reins/internal/dense"
)

// Evaluator runs a model, on one goroutine at a time. Solve fixes a point
// (x, u), and the other methods describe the model there. No method allocates.
// Matrices are passed as slices in row-major order.
type Evaluator struct {
	nx, nu int
	h      float64
	layer  equilibrium
	drive  dense.Matrix // [Av Bv bv]', so that its rows are long
	// linear and neural are the weights on point = (x, u, 1) and on z. They have
	// nx rows for the state's derivative, then ny for the output.
	linear, neural, sensitivity dense.Matrix
	point, row                  []float64
}

// NewEvaluator returns an evaluator of a copy of m, which must be valid.
func NewEvaluator(m *Model) *Evaluator {
	nx, nu, nz, ny := m.Dims()
	column := func(v []float64) *mat.Dense { return mat.NewDense(len(v), 1, v) }
	e := &Evaluator{
		nx: nx, nu: nu, h: m.H,
		layer:       newEquilibrium(m.Activation, joinColumns(m.Wv)),
		drive:       dense.New(nx+nu+1, nz),
		linear:      dense.New(nx+ny, nx+nu+1),
		neural:      dense.New(nx+ny, nz),
		point:       make([]float64, nx+nu+1),
		row:         make([]float64, nx+nu+1),
		sensitivity: dense.New(nx+ny, nz),
	}
	e.point[nx+nu] = 1
	dense.Transpose(e.drive, joinColumns(m.Av, m.Bv, column(m.BiasV)))
	wy, ay, by, biasY := m.OutputMap()
	e.stateRows(e.linear).CopyFrom(joinColumns(m.Ax, m.Bx, column(m.BiasX)))
	e.outputRows(e.linear).CopyFrom(joinColumns(ay, by, column(biasY)))
	e.stateRows(e.neural).CopyFrom(joinColumns(m.Wx))
	e.outputRows(e.neural).CopyFrom(joinColumns(wy))
	return e
}

func (e *Evaluator) stateRows(a dense.Matrix) dense.Matrix { return a.Slice(0, e.nx, 0, a.Cols) }

func (e *Evaluator) outputRows(a dense.Matrix) dense.Matrix { return a.Slice(e.nx, a.Rows, 0, a.Cols) }

// Solve solves the implicit layer at (x, u) to a relative residual of 1e-12, or
// returns ErrNoEquilibrium. It starts from the previous solution.
func (e *Evaluator) Solve(x, u []float64) error {
	if len(x) != e.nx || len(u) != e.nu {
		panic(mat.ErrShape)
	}
	copy(e.point, x)
	copy(e.point[e.nx:], u)
	dense.MulVec(dense.Trans, 1, e.drive, e.point, 0, e.layer.c)
	return e.layer.solve()
}

// WarmStart makes the next Solve start from v, a value of V at a point nearby.
func (e *Evaluator) WarmStart(v []float64) { copy(e.layer.now.v, v) }

// Reset forgets all earlier solves, so that what follows does not depend on
// them even in the last digits.
func (e *Evaluator) Reset() { e.layer.reset() }

// Step is Solve followed by Next; next may be x.
func (e *Evaluator) Step(next, x, u []float64) error {
	if err := e.Solve(x, u); err != nil {
		return err
	}
	e.Next(next)
	return nil
}

// V returns the arguments of the neurons. The slice is valid until the next Solve.
func (e *Evaluator) V() []float64 { return e.layer.now.v }

// Z returns the neurons σ(v). The slice is valid until the next Solve.
func (e *Evaluator) Z() []float64 { return e.layer.now.z }

// Derivative stores (x₊ - x)/h in dst.
func (e *Evaluator) Derivative(dst []float64) {
	dense.MulVec(dense.NoTrans, 1, e.stateRows(e.linear), e.point, 0, dst)
	dense.MulVec(dense.NoTrans, 1, e.stateRows(e.neural), e.Z(), 1, dst)
}

// Next stores x₊ in dst.
func (e *Evaluator) Next(dst []float64) {
	e.Derivative(dst)
	dense.Combine2(dst, 1, e.point[:e.nx], e.h, dst)
}

// Output stores y in dst.
func (e *Evaluator) Output(dst []float64) {
	dense.MulVec(dense.NoTrans, 1, e.outputRows(e.linear), e.point, 0, dst)
	dense.MulVec(dense.NoTrans, 1, e.outputRows(e.neural), e.Z(), 1, dst)
}

// StateJacobians stores ∂x₊/∂x in a (nx × nx) and ∂x₊/∂u in b (nx × nu), and
// returns the derivative of (x₊ - x)/h with respect to bv (nx × nz), which is
// valid until the next call. Every other weight of the layer acts through bv.
func (e *Evaluator) StateJacobians(a, b []float64) []float64 {
	g := e.stateRows(e.sensitivity)
	e.jacobians(a, b, g, e.stateRows(e.neural), e.stateRows(e.linear))
	dense.Scale(e.h, a)
	dense.Scale(e.h, b)
	for i := range e.nx {
		a[i*e.nx+i]++
	}
	return g.Data[:g.Rows*g.Cols]
}

// OutputJacobians stores ∂y/∂x in c (ny × nx) and ∂y/∂u in d (ny × nu), and
// returns ∂y/∂bv (ny × nz), which is valid until the next call.
func (e *Evaluator) OutputJacobians(c, d []float64) []float64 {
	g := e.outputRows(e.sensitivity)
	e.jacobians(c, d, g, e.outputRows(e.neural), e.outputRows(e.linear))
	return g.Data[:g.Rows*g.Cols]
}

// jacobians differentiates neural·z + linear·point implicitly.
func (e *Evaluator) jacobians(byState, byInput []float64, g, neural, linear dense.Matrix) {
	g.CopyFrom(neural)
	e.layer.sensitivity(g)
	for i := range g.Rows {
		copy(e.row, linear.Row(i))
		dense.MulVec(dense.NoTrans, 1, e.drive, g.Row(i), 1, e.row)
		copy(byState[i*e.nx:(i+1)*e.nx], e.row)
		copy(byInput[i*e.nu:(i+1)*e.nu], e.row[e.nx:])
	}
}
