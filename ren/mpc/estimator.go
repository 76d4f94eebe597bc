package mpc

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"github.com/reins/reins/internal/dense"
	"github.com/reins/reins/internal/shape"
	"github.com/reins/reins/ren/mpc/internal/ocp"
)

// Noise holds standard deviations per step. A zero field takes what training recorded
// in the model, or else a default. All but Sensor are fractions of the range that each
// signal had in the training data.
type Noise struct {
	Sensor      []float64 // of each output, in its own unit
	Measurement float64   // of all outputs, unless Sensor is set
	State       float64
	// Offset is that of the drift of the loads and offsets while the plant is quiet.
	// The estimator finds out for itself when they move faster.
	Offset float64
}

func (n Noise) check(outputs shape.Axis) error {
	if err := checkRow("noise.sensor", n.Sensor, outputs); err != nil {
		return err
	}
	if len(n.Sensor) > 0 && slices.Min(n.Sensor) <= 0 || !(min(n.Measurement, n.State, n.Offset) >= 0 && max(n.Measurement, n.State, n.Offset) <= 1) {
		return errors.New("noise.sensor must be positive, and noise.state and noise.offset must be fractions from 0 to 1")
	}
	return nil
}

// The defaults of [Noise].
const (
	defaultMeasurement = 0.005
	exactMeasurement   = 1e-7 // of a state that is measured, if training recorded nothing
	defaultState       = 0.001
	defaultOffset      = 1e-4
)

// leastMemory bounds the steps within which a load is made to follow, which are otherwise
// one horizon. The noise that training recorded includes the log's own upsets, and by that
// noise alone a lasting load would pass for chance during hundreds of steps.
const leastMemory = 50

// moods are the ways in which the plant may be changing: quiet, wandering and upset. Each
// gives the drift of the loads and of the offsets as a multiple of [Noise.Offset], and the
// chance of entering it at a step. Both drift in every mood. With loads alone, a plant that
// first moves the wrong way would have a leak explained by a load that grows without end.
var moods = [...]struct{ load, offset, chance float64 }{
	{1, 0.3, 0.05},
	{15, 6, 3e-3},
	{200, 50, 1e-3},
}

// Estimator follows the state of a plant and what its model lacks: a load on each input,
// and an offset of each output. Together they take up any steady difference between the
// two, whether the plant is stable, integrating or unstable. It is an extended Kalman
// filter that keeps several hypotheses of how fast they drift, so it is calm while the
// plant is quiet and quick after an upset.
type Estimator struct {
	Noise Noise

	task       *Task
	spans      spans
	nx, inputs int
	model      *linearisation
	bank       *bank // of the state, the loads and the offsets
	scales     []float64
	sensors    [channels][]sensor // of the state and of the output

	started   bool // there is an estimate
	restarted bool // and it no longer rests on the task's start
	rejected  []int
	next, row []float64
	jacobian  dense.Matrix
}

func newEstimator(task *Task, spans spans) *Estimator {
	nx, inputs := task.size(state), task.size(input)
	n := nx + inputs + task.size(output)
	var chances []float64
	for _, mood := range moods {
		chances = append(chances, mood.chance)
	}
	e := &Estimator{
		Noise: task.Noise, task: task, spans: spans, nx: nx, inputs: inputs, model: newLinearisation(task), bank: newBank(n, chances),
		scales: slices.Concat(spans[state], spans[input], spans[output]), rejected: make([]int, 0, n),
		next: make([]float64, n), row: make([]float64, n), jacobian: dense.Identity(n),
	}
	for _, c := range []channel{state, output} {
		for i, span := range spans[c] {
			e.sensors[c] = append(e.sensors[c], sensor{dataRange: rangeOf(task.signals(c), i, span)})
		}
	}
	for i := range e.drift() {
		e.jacobian.Set(i, nx+inputs+i, 1)
	}
	return e
}

// State returns the estimate of the state. Like the others it is valid until the next step.
func (e *Estimator) State() []float64 { return e.bank.mean[:e.nx] }

// Load returns what seems to be added to each input on its way into the plant.
func (e *Estimator) Load() []float64 { return e.bank.mean[e.nx : e.nx+e.inputs] }

// Offset returns what seems to be added to each of the model's outputs or, if the
// outputs are the states, to each state at every step.
func (e *Estimator) Offset() []float64 { return e.bank.mean[e.nx+e.inputs:] }

// drift returns the offsets if they move the state, and otherwise nil.
func (e *Estimator) drift() []float64 {
	if e.task.Model.HasOutput() {
		return nil
	}
	return e.Offset()
}

// deviation returns the nominal noise of a sensor, and whether anything is known of it.
func (e *Estimator) deviation(c channel, i int) (_ float64, known bool) {
	recorded, span := e.task.Model.Noise, e.spans[c][i]
	switch {
	case !e.task.measured(c):
	case e.Noise.Sensor != nil:
		return e.Noise.Sensor[i], true
	case e.Noise.Measurement > 0:
		return e.Noise.Measurement * span, true
	case recorded != nil:
		return max(recorded.Sensor[i], exactMeasurement*span), true
	case c == output:
		return defaultMeasurement * span, e.task.recordedSpan(c, i) > 0
	}
	return exactMeasurement * span, false
}

// predict moves the estimate on by the step at which the model read the given taps.
// It reports whether the estimate is still finite.
func (e *Estimator) predict(taps []float64) bool {
	l, b := e.model, e.bank
	if !l.solve(b.mean, taps) {
		return false
	}
	l.step()
	copy(e.next, b.mean)
	copy(e.next, l.next)
	for i, drift := range e.drift() {
		e.next[i] += drift
	}
	e.jacobian.Slice(0, e.nx, 0, l.dynamics.Cols).CopyFrom(l.dynamics)
	b.predict(e.next, e.jacobian)
	e.addNoise()
	b.forget(e.nx, e.inputs, 1/float64(max(e.task.Horizon, leastMemory)))
	total := 0.0
	for i, scale := range e.scales {
		// A load and an offset can stand in for each other, so their doubts need a cap.
		b.limit(i, scale)
		total += b.mean[i] + b.filters[0].covariance.At(i, i)
	}
	return ocp.Finite(total)
}

func (e *Estimator) addNoise() {
	const driftShare = 0.1 // a drift of the state adds up, unlike an offset of the output
	recorded, base := e.task.Model.Noise, cmp.Or(e.Noise.Offset, defaultOffset)
	for m, f := range e.bank.filters {
		for i, scale := range e.scales {
			share := base * moods[m].offset
			switch {
			case i < e.nx && recorded != nil && e.Noise.State == 0:
				dense.Axpy(1, recorded.Process.RawRowView(i), f.covariance.Row(i)[:e.nx])
				share = exactMeasurement
			case i < e.nx:
				share = cmp.Or(e.Noise.State, defaultState)
			case i < e.nx+e.inputs:
				share = base * moods[m].load
			case e.drift() != nil:
				share *= driftShare
			}
			f.covariance.Row(i)[i] += share * scale * share * scale
		}
	}
}

// correct takes in readings of the state or the output, made while the model read the
// given taps. It reports whether the estimate holds, or else must be started again.
func (e *Estimator) correct(c channel, readings, taps []float64) bool {
	e.rejected = e.rejected[:0]
	viaModel := c == output && e.task.Model.HasOutput()
	if viaModel {
		if !e.model.solve(e.bank.mean, taps) {
			return false
		}
		e.model.sense()
	}
	for i, reading := range readings {
		if math.IsNaN(reading) {
			continue
		}
		clear(e.row)
		own, expected := i, 0.0 // own is the entry that belongs to this sensor alone
		if viaModel {
			own, expected = e.nx+e.inputs+i, e.model.y[i]
			copy(e.row, e.model.sensing.Row(i))
		}
		e.row[own] = 1
		expected += e.bank.mean[own]
		surprise, s := reading-expected, &e.sensors[c][i]
		deviation, known := e.deviation(c, i)
		s.trusted = !known
		noise := deviation*deviation + s.extra
		doubt := e.bank.variance(e.row)
		switch s.judge(reading, expected, noise+doubt) {
		case refuting:
			return false
		case surged:
			e.bank.fade(surprise * surprise / (noise + doubt))
		case wild:
			e.rejected = append(e.rejected, i)
			continue
		case jumped:
			e.unsettle(own, math.Abs(surprise)/s.span)
		case usual:
		}
		e.bank.correct(e.row, surprise, noise)
	}
	e.bank.merge()
	return true
}

// unsettle makes room for a jump by a share of a signal's span. It may have come from
// the sensor, from the state or from a load, and the next readings will tell which.
func (e *Estimator) unsettle(own int, share float64) {
	const elsewhere = 0.3
	e.bank.doubt(own, share*e.scales[own])
	for i, scale := range e.scales[:e.nx+e.inputs] {
		e.bank.doubt(i, elsewhere*min(share, 1)*scale)
	}
}
