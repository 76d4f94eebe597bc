package mpc

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

func TestSpareInputsSettleAtTheCheapest(t *testing.T) {
	// A heater and a cooler, which start by fighting. The output is 1 where u₀ - u₁ = 0.5.
	system := Plant{
		X0:      []float64{0},
		Step:    func(next, x, u []float64) { next[0] = 0.8*x[0] + 0.2*(u[0]-u[1]) },
		Measure: func(y, x, _ []float64) { y[0] = 2 * x[0] },
	}
	for least, want := range map[float64][]float64{-1: {0.25, -0.25}, 0: {0.5, 0}} {
		task := outputTask()
		m := task.Model
		m.H, m.Wx, m.Ax, m.Bx = 1, mat.NewDense(1, 1, nil), mat.NewDense(1, 1, []float64{-0.2}), mat.NewDense(1, 2, []float64{0.25, -0.25})
		m.Bv, m.By = mat.NewDense(1, 2, nil), mat.NewDense(1, 2, nil)
		task.Input = Goal{Weight: diagonal(0.1, 0.1), Min: []float64{0, least}, Max: []float64{2, 2}}
		task.PreviousInput = []float64{2, 1.5}
		run := simulate(t, task, Options{Method: Local}, system, 300)
		if u, y := run.Decisions[299].Input, run.Outputs[299][0]; !floats.EqualApprox(u, want, 1e-2) || math.Abs(y-1) > 1e-3 {
			t.Errorf("with the cooler above %v, the inputs settle at %v and the output at %v", least, u, y)
		}
	}
}
