package train

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/reins/reins/internal/dense"
	"github.com/reins/reins/ren"
	"github.com/reins/reins/ren/dataset"
)

// Simulation is a run of a model on recorded inputs.
type Simulation struct {
	Names []string // of the outputs
	// Measured and Predicted have a row for each sample, record after record, and
	// a column for each output. Measured is NaN where nothing was, and Predicted
	// where a run has diverged or nothing is predicted.
	Measured, Predicted *mat.Dense
	// RMSE and Fit have an entry for each output. Fit is 100·(1 - RMSE/deviation).
	RMSE, Fit []float64
	// Scored counts the samples past the warm-up, and Outside those of them at
	// which an input, state or output is beyond the range of the training data.
	Scored, Outside int
	// FirstOutside is the row of Predicted where that first happens, or -1.
	FirstOutside int
	Diverged     bool // the errors are not finite, or a million times the signal
}

// DefaultWarmup returns a warm-up for Simulate: the model's dead time, and then 1
// sample if the state is measured and otherwise 50. It is at most a quarter of the
// longest record, unless that is less than 1.
func DefaultWarmup(m *ren.Model, d *dataset.Data) int {
	window := estimationWindow
	if !m.HasOutput() || len(d.States) > 0 {
		window = 1
	}
	record := slices.MaxFunc(d.Records, func(a, b dataset.Record) int { return a.Len() - b.Len() })
	return max(1, min(m.LongestDelay()+window, record.Len()/4))
}

// Simulate runs a model freely on the inputs of each record and compares it with
// the measured outputs, or with the measured states if y = x.
//
// The first warmup samples of a record only set the state, and are not scored. A
// measured state is taken from the last of them. Otherwise the state is fitted to
// their outputs, or with no warm-up is the model's InitialState. Before a record
// begins, each input is taken to have had its first value.
func Simulate(ctx context.Context, m *ren.Model, d *dataset.Data, warmup int) (*Simulation, error) {
	s, err := newSimulator(m, d, warmup)
	if err != nil {
		return nil, err
	}
	estimator := newStateEstimator(m)
	for _, r := range s.records {
		s.runFreely(ctx, estimator, r)
	}
	return s.score(warmup), ctx.Err()
}

// Predict is like Simulate, but predicts each sample from the measurements up to
// ahead samples before it, as a controller must. That stays meaningful on a plant
// that is integrating or unstable. A Kalman filter estimates the state, with the
// model's Noise, or if it has none with the noise that fits d.
func Predict(ctx context.Context, m *ren.Model, d *dataset.Data, warmup, ahead int) (*Simulation, error) {
	s, err := newSimulator(m, d, warmup)
	if err != nil {
		return nil, err
	}
	warmup = max(warmup, 1)
	if ahead < 1 || ahead > longest(s.records)-warmup {
		return nil, fmt.Errorf("after a warm-up of %d, these records allow predictions from 1 to %d samples ahead", warmup, longest(s.records)-warmup)
	}
	noise := m.Noise
	if noise == nil {
		noise = fitNoise(ctx, m, s.samples, dense.Matrix{})
	}
	if noise == nil && s.x.Cols == 0 {
		return nil, cmp.Or(ctx.Err(), errors.New("the model records no noise, and these records are too short to show it"))
	}
	if noise == nil { // the states are measured, and are believed
		nx, _, _, _ := m.Dims()
		noise = &ren.Noise{Process: mat.NewDense(nx, nx, nil)}
	}
	filter := newFilter(m, noise)
	for _, r := range s.records {
		s.runAhead(ctx, filter, r, ahead)
	}
	return s.score(warmup + ahead - 1), ctx.Err()
}

type simulator struct {
	model *ren.Model
	samples
	signals   dense.Matrix // the inputs and the disturbances
	names     []string
	warmup    int
	predicted dense.Matrix
	outside   []bool
}

func newSimulator(m *ren.Model, d *dataset.Data, warmup int) (*simulator, error) {
	if err := d.Validate(); err != nil {
		return nil, err
	}
	recorded := gather(d, nil)
	s := &simulator{model: m, signals: recorded.u, names: d.Outputs, warmup: warmup}
	if !m.HasOutput() && len(d.States) > 0 {
		s.names = d.States
	}
	nx, _, _, ny := m.Dims()
	inputs, disturbances := m.SignalCounts()
	switch {
	case len(d.Inputs) != inputs || len(s.names) != ny:
		return nil, fmt.Errorf("the model has %d inputs and %d outputs, but the data has %d and %d", inputs, ny, len(d.Inputs), len(s.names))
	case len(d.Disturbances) != disturbances:
		return nil, fmt.Errorf("the model has %d disturbances, but the data has %d", disturbances, len(d.Disturbances))
	case len(d.States) != 0 && len(d.States) != nx:
		return nil, fmt.Errorf("the model has %d states, but the data has %d", nx, len(d.States))
	case warmup < 0:
		return nil, errors.New("the warm-up cannot be negative")
	case warmup >= longest(recorded.records):
		return nil, fmt.Errorf("a warm-up of %d samples leaves none to score", warmup)
	}
	s.samples = againstModel(m, recorded)
	if !m.HasOutput() {
		s.x = s.y
	}
	s.predicted, s.outside = dense.New(s.y.Rows, ny), make([]bool, s.y.Rows)
	dense.Scale(math.NaN(), s.predicted.Data)
	return s, nil
}

func (s *simulator) runFreely(ctx context.Context, estimator stateEstimator, r span) {
	m, e := s.model, estimator.evaluator
	known := span{r.from, min(r.from+s.warmup, r.to)}
	x := slices.Clone(estimator.prior.mean)
	copy(x, m.InitialState)
	if s.x.Cols == 0 && known.len() > 0 {
		// Within the dead time the outputs answer to inputs that were not recorded.
		if known.len() >= m.LongestDelay()+settling {
			known.from += m.LongestDelay()
		}
		x = estimator.estimateOn(s.samples, known, x)
	}
	e.Reset()
	y := make([]float64, s.y.Cols)
	for k := known.from; k < r.to && ctx.Err() == nil; k++ {
		if s.x.Cols > 0 && (k < known.to || k == r.from) {
			copy(x, s.x.Row(k))
		}
		if e.Solve(x, s.u.Row(k)) != nil {
			return
		}
		e.Output(y)
		s.note(k, x, y)
		e.Next(x)
	}
}

func (s *simulator) runAhead(ctx context.Context, f *filter, r span, ahead int) {
	if f.sensor != nil {
		f.begin(s.samples, r, max(1, s.warmup))
	}
	for k := r.from; k+ahead < r.to && ctx.Err() == nil; k++ {
		if f.sensor == nil {
			copy(f.x, s.x.Row(k))
		} else {
			f.correct(s.u.Row(k), s.y.Row(k), s.seen.Row(k), nil)
		}
		f.forecast(rowRange(s.u, k, k+ahead+1), func(steps int, x, y []float64) {
			if steps == ahead {
				s.note(k+ahead, x, y)
			}
		})
		f.predict(s.u.Row(k))
	}
}

// note records the prediction for sample k.
func (s *simulator) note(k int, x, y []float64) {
	m, signals := s.model, s.signals.Row(k)
	disturbances := signals[len(signals)-len(m.Disturbances.Names):]
	copy(s.predicted.Row(k), y)
	s.outside[k] = max(m.Inputs.Outside(signals), m.Disturbances.Outside(disturbances), m.States.Outside(x), m.Outputs.Outside(y)) >= 0
}

// score compares the predictions with the measurements, but for the first samples of each record.
func (s *simulator) score(skipped int) *Simulation {
	ny := s.y.Cols
	sim := &Simulation{
		Names: s.names, Measured: join(s.y).Dense(), Predicted: s.predicted.Dense(),
		RMSE: make([]float64, ny), Fit: make([]float64, ny),
	}
	measured, errs := make([][]float64, ny), make([][]float64, ny)
	for _, r := range s.records {
		for k := r.from; k < r.to; k++ {
			scored := k >= r.from+skipped
			for j, y := range s.y.Row(k) {
				if s.seen.At(k, j) == 0 {
					sim.Measured.Set(k, j, math.NaN())
				} else if scored {
					measured[j], errs[j] = append(measured[j], y), append(errs[j], s.predicted.At(k, j)-y)
				}
			}
			if scored {
				sim.Scored++
			}
			s.outside[k] = s.outside[k] && scored
			if s.outside[k] {
				sim.Outside++
			}
		}
	}
	sim.FirstOutside = slices.Index(s.outside, true)
	for j := range ny {
		sim.RMSE[j] = math.Sqrt(dense.Dot(errs[j], errs[j]) / float64(len(errs[j])))
		sim.Fit[j] = 100 * (1 - sim.RMSE[j]/stat.PopStdDev(measured[j], nil))
		const blownUp = 1e6 // times the size of the signal
		size := max(dense.MaxNorm(measured[j]), dense.MaxNorm(slices.Concat(s.model.Outputs.Min, s.model.Outputs.Max)))
		sim.Diverged = sim.Diverged || len(errs[j]) > 0 && !(sim.RMSE[j] < blownUp*cmp.Or(size, math.Inf(1)))
	}
	return sim
}
