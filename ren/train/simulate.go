package train

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/reins/reins/internal/dense"
	"github.com/reins/reins/internal/parallel"
	"github.com/reins/reins/ren"
	"github.com/reins/reins/ren/dataset"
)

// Simulation is a free run of a model on recorded inputs.
type Simulation struct {
	Names []string // of the outputs
	// Measured and Predicted have a row for each sample, record after record, and
	// a column for each output. Predicted is NaN from where a run diverges.
	Measured, Predicted *mat.Dense
	// RMSE and Fit have an entry for each output. Fit is 100·(1 - RMSE/deviation).
	RMSE, Fit []float64
	// Scored counts the samples past the warm-up, and Outside those of them at
	// which an input, state or output is beyond the range of the training data.
	Scored, Outside int
	// FirstOutside is the row of Predicted where that first happens, or -1.
	FirstOutside int
	Diverged     bool
}

// DefaultWarmup returns a warm-up for Simulate: 1 if the state is measured, and
// otherwise 50 samples or a quarter of the longest record.
func DefaultWarmup(m *ren.Model, d *dataset.Data) int {
	if !m.HasOutput() || len(d.States) > 0 {
		return 1
	}
	record := slices.MaxFunc(d.Records, func(a, b dataset.Record) int { return a.Len() - b.Len() })
	return min(estimationWindow, record.Len()/4)
}

// Simulate runs a model on the inputs of each record and compares it with the
// measured outputs, or with the measured states if y = x.
//
// The first warmup samples of a record only set the state, and are not scored. A
// measured state is taken from the last of them. Otherwise the state is fitted to
// their outputs, or with no warm-up is the model's InitialState.
func Simulate(ctx context.Context, m *ren.Model, d *dataset.Data, warmup int) (*Simulation, error) {
	if err := d.Validate(); err != nil {
		return nil, err
	}
	s, names := gather(d), d.Outputs
	if !m.HasOutput() && s.x.Cols == 0 {
		s.x = s.y
	} else if !m.HasOutput() {
		s.y, names = s.x, d.States
	}
	nx, nu, _, ny := m.Dims()
	switch {
	case s.u.Cols != nu || s.y.Cols != ny:
		return nil, fmt.Errorf("the model has %d inputs and %d outputs, but the data has %d and %d", nu, ny, s.u.Cols, s.y.Cols)
	case s.x.Cols != 0 && s.x.Cols != nx:
		return nil, fmt.Errorf("the model has %d states, but the data has %d", nx, s.x.Cols)
	case warmup < 0:
		return nil, errors.New("the warm-up cannot be negative")
	case warmup >= longest(s.records):
		return nil, fmt.Errorf("a warm-up of %d samples leaves none to score", warmup)
	}

	run := simulator{model: m, samples: s, warmup: warmup, predicted: dense.New(s.y.Rows, ny), outside: make([]bool, s.y.Rows)}
	estimators := make([]stateEstimator, parallel.Workers())
	parallel.For(len(s.records), func(worker, i int) {
		if estimators[worker].evaluator == nil {
			estimators[worker] = newStateEstimator(m)
		}
		if ctx.Err() == nil {
			run.record(estimators[worker], s.records[i])
		}
	})
	return run.score(names), ctx.Err()
}

type simulator struct {
	model *ren.Model
	samples
	warmup    int
	predicted dense.Matrix
	outside   []bool
}

func (s simulator) record(estimator stateEstimator, r span) {
	m, e := s.model, estimator.evaluator
	known := min(r.from+s.warmup, r.to)
	x := slices.Clone(estimator.prior.mean)
	copy(x, m.InitialState)
	if s.x.Cols == 0 && known > r.from {
		x = estimator.estimate(rowRange(s.u, r.from, known), rowRange(s.y, r.from, known), x)
	}
	e.Reset()
	for k := r.from; k < r.to; k++ {
		if s.x.Cols > 0 && (k < known || k == r.from) {
			copy(x, s.x.Row(k))
		}
		if e.Solve(x, s.u.Row(k)) != nil {
			dense.Scale(math.NaN(), s.predicted.Data[k*s.y.Cols:r.to*s.y.Cols])
			return
		}
		e.Output(s.predicted.Row(k))
		s.outside[k] = max(m.Inputs.Outside(s.u.Row(k)), m.States.Outside(x), m.Outputs.Outside(s.predicted.Row(k))) >= 0
		e.Next(x)
	}
}

func (s simulator) score(names []string) *Simulation {
	ny := s.y.Cols
	sim := &Simulation{
		Names: names, Measured: s.y.Dense(), Predicted: s.predicted.Dense(),
		RMSE: make([]float64, ny), Fit: make([]float64, ny), FirstOutside: -1,
	}
	measured, errs := make([][]float64, ny), make([][]float64, ny)
	for _, r := range s.records {
		for k := r.from + s.warmup; k < r.to; k++ {
			for j, y := range s.y.Row(k) {
				measured[j], errs[j] = append(measured[j], y), append(errs[j], s.predicted.At(k, j)-y)
			}
			sim.Scored++
			if s.outside[k] {
				if sim.Outside++; sim.Outside == 1 {
					sim.FirstOutside = k
				}
			}
		}
	}
	for j := range ny {
		sim.RMSE[j] = math.Sqrt(dense.Dot(errs[j], errs[j]) / float64(sim.Scored))
		sim.Fit[j] = 100 * (1 - sim.RMSE[j]/stat.PopStdDev(measured[j], nil))
		sim.Diverged = sim.Diverged || !(sim.RMSE[j] < math.Inf(1))
	}
	return sim
}

// OneStepNRMSE returns the RMS error of a model's derivative on every transition
// between measured states, over the derivative's standard deviation, averaged
// over the states.
func OneStepNRMSE(m *ren.Model, d *dataset.Data) (float64, error) {
	if err := d.Validate(); err != nil {
		return 0, err
	}
	nx, nu, _, _ := m.Dims()
	if len(d.States) != nx || len(d.Inputs) != nu || d.Len() == len(d.Records) {
		return 0, fmt.Errorf("the data must have transitions of the model's %d states and %d inputs", nx, nu)
	}
	s := gather(d)
	s.y = dense.New(s.u.Rows, 0)
	p := oneStepProblem(s, rand.New(rand.NewPCG(0, 0))).withoutValidation()
	e, residual := ren.NewEvaluator(m), dense.New(p.x.Rows, nx)
	for k := range p.x.Rows {
		row := residual.Row(k)
		if err := e.Step(row, p.x.Row(k), p.u.Row(k)); err != nil {
			return 0, err
		}
		for j, change := range p.target.Row(k) {
			row[j] = (row[j] - p.x.At(k, j) - change) * p.scale[j]
		}
	}
	return p.score(residual).validation, nil
}
