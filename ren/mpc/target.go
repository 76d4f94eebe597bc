package mpc

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/reins/reins/ren"
	"github.com/reins/reins/ren/mpc/internal/ocp"
)

// target finds the steady state whose output, with the estimated offset, is the
// reference. A cost on u itself would trade some of that output for a smaller input.
type target struct {
	evaluator *ren.Evaluator
	nx, nu    int
	limits    ocp.Box
	scales    []float64   // of x and u
	weights   [][]float64 // on the output, scaled to about 1 over its range
}

func newTarget(task *Task) *target {
	nx, nu, _, ny := task.Model.Dims()
	t := &target{
		evaluator: ren.NewEvaluator(task.Model), nx: nx, nu: nu, limits: task.hardLimits(input),
		scales: slices.Concat(spans(task.Model.States, nx), spans(task.Model.Inputs, nu)),
	}
	t.weights, _ = squareRoot(task.Output.Weight)
	largest := 0.0
	for _, row := range t.weights {
		largest = max(largest, floats.Norm(floats.MulTo(make([]float64, ny), row, spans(task.Model.Outputs, ny)), 2))
	}
	for _, row := range t.weights {
		floats.Scale(1/largest, row)
	}
	return t
}

// input returns the steady input, by damped Gauss-Newton steps from the estimate
// and the last input. At a steady state of the loop these leave nothing to correct.
func (t *target) input(e *Estimator, last, reference []float64) []float64 {
	const (
		maxSteps = 10
		maxMove  = 0.25 // of a range
	)
	s := slices.Concat(e.State(), last)
	wanted := slices.Clone(e.Offset())
	floats.Scale(-1, wanted)
	if reference != nil {
		floats.Add(wanted, reference)
	}
	for range maxSteps {
		var step mat.VecDense
		if t.evaluator.Solve(s[:t.nx], s[t.nx:]) != nil || step.SolveVec(t.linearise(s, wanted)) != nil {
			break
		}
		size := mat.Norm(&step, math.Inf(1))
		if !(size > 1e-9) {
			break
		}
		for j := range s {
			s[j] -= min(1, maxMove/size) * step.AtVec(j) * t.scales[j]
		}
		t.limits.Clamp(s[t.nx:])
	}
	return s[t.nx:]
}

// linearise returns the least-squares problem of one step, in scaled variables.
func (t *target) linearise(s, wanted []float64) (*mat.Dense, *mat.VecDense) {
	const (
		steadiness = 100 // the weight of x₊ = x against that of the output
		damping    = 1e-4
	)
	nx, nu, ny := t.nx, t.nu, len(wanted)
	a, b, c, d := make([]float64, nx*nx), make([]float64, nx*nu), make([]float64, ny*nx), make([]float64, ny*nu)
	next, y := make([]float64, nx), make([]float64, ny)
	t.evaluator.StateJacobians(a, b)
	t.evaluator.OutputJacobians(c, d)
	t.evaluator.Next(next)
	t.evaluator.Output(y)
	rows := nx + len(t.weights) + len(s)
	jacobian, residual := mat.NewDense(rows, len(s), nil), make([]float64, rows)
	add := func(row int, weight float64, byState, byInput []float64, value float64) {
		floats.AddScaled(jacobian.RawRowView(row), weight, floats.MulTo(make([]float64, len(s)), slices.Concat(byState, byInput), t.scales))
		residual[row] += weight * value
	}
	for i := range nx {
		a[i*nx+i]--
		add(i, steadiness/t.scales[i], a[i*nx:(i+1)*nx], b[i*nu:(i+1)*nu], next[i]-s[i])
	}
	for n, weights := range t.weights {
		for i, weight := range weights {
			add(nx+n, weight, c[i*nx:(i+1)*nx], d[i*nu:(i+1)*nu], y[i]-wanted[i])
		}
	}
	for j := range s {
		jacobian.Set(rows-1-j, j, damping)
	}
	return jacobian, mat.NewVecDense(rows, residual)
}
