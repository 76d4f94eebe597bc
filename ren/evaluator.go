package ren

import (
	"gonum.org/v1/gonum/mat"

	"github.com/reins/reins/internal/dense"
)

// Evaluator runs a model, on one goroutine at a time. Solve fixes a point
// (x, u), and the other methods describe the model there. No method allocates.
// Matrices are passed as slices in row-major order.
type Evaluator struct {
	nx, nu, nz int
	h          float64
	layer      equilibrium
	drive      dense.Matrix // [Av Bv bv]', so that its rows are long
	results    dense.Matrix // [Wx Ax Bx bx; Wy Ay By by]
	point      []float64    // (z, x, u, 1)
	gains      []float64
	byNeuron   []float64 // the workspace of solveTogether
}

// NewEvaluator returns an evaluator of a copy of m, which must be valid.
func NewEvaluator(m *Model) *Evaluator {
	nx, nu, nz, ny := m.Dims()
	column := func(v []float64) *mat.Dense { return mat.NewDense(len(v), 1, v) }
	n := nz + nx + nu + 1
	e := &Evaluator{
		nx: nx, nu: nu, nz: nz, h: m.H,
		layer: newEquilibrium(m.Activation, joinColumns(m.Wv)),
		drive: dense.New(n-nz, nz), results: dense.New(nx+ny, n),
		point: make([]float64, n), gains: make([]float64, max(nx, ny)*nz), byNeuron: make([]float64, nz*batchLength),
	}
	e.point[n-1] = 1
	dense.Transpose(e.drive, joinColumns(m.Av, m.Bv, column(m.BiasV)))
	wy, ay, by, biasY := m.OutputMap()
	copy(e.results.Data, joinColumns(m.Wx, m.Ax, m.Bx, column(m.BiasX)).Data)
	copy(e.results.Data[nx*n:], joinColumns(wy, ay, by, column(biasY)).Data)
	return e
}

// Solve solves the implicit layer at (x, u) to a relative residual of 1e-12, or
// returns ErrNoEquilibrium. It starts from the previous solution.
func (e *Evaluator) Solve(x, u []float64) error {
	requireShape(len(x) == e.nx && len(u) == e.nu)
	given := e.point[e.nz:]
	copy(given, x)
	copy(given[e.nx:], u)
	dense.MulVec(dense.Trans, 1, e.drive, given, 0, e.layer.c)
	err := e.layer.solve()
	copy(e.point, e.layer.now.z)
	return err
}

func requireShape(ok bool) {
	if !ok {
		panic(mat.ErrShape)
	}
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

// Next stores x₊ in dst.
func (e *Evaluator) Next(dst []float64) {
	requireShape(len(dst) == e.nx)
	for i := range dst {
		dst[i] = e.point[e.nz+i] + e.h*dense.Dot(e.results.Row(i), e.point)
	}
}

// Output stores y in dst.
func (e *Evaluator) Output(dst []float64) {
	requireShape(len(dst) == e.results.Rows-e.nx)
	for i := range dst {
		dst[i] = dense.Dot(e.results.Row(e.nx+i), e.point)
	}
}

// StateJacobians stores ∂x₊/∂x in a (nx × nx) and ∂x₊/∂u in b (nx × nu).
func (e *Evaluator) StateJacobians(a, b []float64) {
	e.jacobians(a, b, 0, e.nx, e.h)
	for i := range e.nx {
		a[i*e.nx+i]++
	}
}

// OutputJacobians stores ∂y/∂x in c (ny × nx) and ∂y/∂u in d (ny × nu).
func (e *Evaluator) OutputJacobians(c, d []float64) {
	e.jacobians(c, d, e.nx, e.results.Rows-e.nx, 1)
}

// jacobians stores scale times the derivatives of n results, from the given one on.
func (e *Evaluator) jacobians(byState, byInput []float64, first, n int, scale float64) {
	requireShape(len(byState) == n*e.nx && len(byInput) == n*e.nu)
	gains := e.gains[:n*e.nz]
	e.gainsAt(gains, e.Z(), first)
	for i := range n {
		gain, direct := gains[i*e.nz:(i+1)*e.nz], e.results.Row(first + i)[e.nz:]
		for j := range e.nx + e.nu {
			if slope := scale * (direct[j] + dense.Dot(gain, e.drive.Row(j))); j < e.nx {
				byState[i*e.nx+j] = slope
			} else {
				byInput[i*e.nu+j-e.nx] = slope
			}
		}
	}
}

// gainsAt fills gains with the derivatives in bv of the results from the given
// one on, where z solves the layer.
func (e *Evaluator) gainsAt(gains, z []float64, first int) {
	e.layer.linearise(z)
	for i := 0; i*e.nz < len(gains); i++ {
		e.layer.pull(gains[i*e.nz:(i+1)*e.nz], e.results.Row(first + i)[:e.nz])
	}
}
