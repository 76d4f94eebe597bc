package mpc

import (
	"math"
	"slices"
)

// start sets the first estimate: the steady state that fits the readings and the taps.
// A start that the task states is believed instead. So is a measured state, which is taken
// to be at rest only if loads of at most the given share of their spans would hold it.
// With nothing to go by, the estimator stays as it is, not started.
func (e *Estimator) start(c channel, readings, taps []float64, mostLoad float64) {
	const firstDoubt = 0.02 // of the spans
	t := e.task
	stated, ofState := t.X0 != nil && !e.restarted, c == state || !t.Model.HasOutput()
	believed := e.admit(c, readings, taps, stated)
	mean, missing := make([]float64, len(e.scales)), 0
	copy(mean, t.start())
	for i, reading := range believed {
		if math.IsNaN(reading) {
			missing++
		} else if ofState {
			mean[i] = reading
		}
	}
	e.started, e.restarted = stated || missing < len(believed), true
	switch {
	case !e.started:
		e.bank.reset(mean)
		return
	case !stated && (!ofState || missing > 0):
		point, _ := e.rest(c, believed, taps, mean)
		copy(mean, point)
	case ofState && mostLoad > 0:
		if point, load := e.rest(c, believed, taps, mean); load < mostLoad {
			copy(mean[e.nx:], point[e.nx:])
		}
	}
	if !ofState && e.model.solve(mean, taps) {
		e.model.sense()
		for i, reading := range believed {
			if !math.IsNaN(reading) {
				mean[e.nx+e.inputs+i] = reading - e.model.y[i]
			}
		}
	}
	e.bank.reset(mean)
	for i, scale := range e.scales {
		if i < e.nx+e.inputs {
			e.bank.doubt(i, firstDoubt*scale)
		} else if !ofState {
			e.bank.doubt(i, mean[i])
		}
	}
}

// admit returns the readings with NaN for each that is not believed.
func (e *Estimator) admit(c channel, readings, taps []float64, stated bool) []float64 {
	believed, expected := slices.Clone(readings), readings
	for i, reading := range readings {
		if e.sensors[c][i].spill(reading) > 0 {
			expected = e.expectedAtStart(c, taps, stated)
			break
		}
	}
	e.rejected = e.rejected[:0]
	for i, reading := range readings {
		s := &e.sensors[c][i]
		s.believed = 0
		if !math.IsNaN(reading) && !s.admits(reading, expected[i]) {
			believed[i], e.rejected = math.NaN(), append(e.rejected, i)
		}
	}
	return believed
}

// expectedAtStart returns what the sensors should read at a stated start, or else where the
// taps take the model from the middle of its data. That tells a motor that stands still from a dead sensor.
func (e *Estimator) expectedAtStart(c channel, taps []float64, stated bool) []float64 {
	const steps = 3000
	point := make([]float64, e.nx+e.inputs)
	if stated {
		copy(point, e.task.X0)
	} else {
		for i, least := range e.task.Model.States.Min {
			point[i] = (least + e.task.Model.States.Max[i]) / 2
		}
		for k := 0; k < steps && e.model.solve(point, taps); k++ {
			e.model.evaluator.Next(point[:e.nx])
		}
	}
	if c == state {
		return point
	}
	if e.model.solve(point, taps) {
		e.model.sense()
	}
	return e.model.y
}

// rest returns the steady state and the loads that come nearest to the readings. Their
// distance is given as the load, in spans, that would be as far.
func (e *Estimator) rest(c channel, readings, taps, guess []float64) (point []float64, distance float64) {
	const (
		loadStrength  = 0.03
		guessStrength = 1e-3
		strict        = 1e5 // so that a slow state cannot pass for a still one
	)
	wishes := slices.Concat(
		entryWishes(c, readings, e.spans[c], 1),
		entryWishes(input, make([]float64, e.inputs), e.spans[input], loadStrength),
		entryWishes(state, guess[:e.nx], e.spans[state], guessStrength))
	s := newSteadyState(e.task, e.spans, wishes)
	copy(s.taps, taps)
	s.problem.Tolerance = 1e-6
	point, _ = s.find(guess[:e.nx+e.inputs])
	s.steadiness = strict // from nearby, or the search would crawl
	point, miss := s.find(slices.Clone(point))
	return point, miss / loadStrength
}

// takeLoad returns the load on input i, and sets it to zero.
func (e *Estimator) takeLoad(i int) float64 {
	load := e.Load()[i]
	e.Load()[i] = 0
	for _, f := range e.bank.filters {
		f.mean[e.nx+i] = 0
	}
	return load
}
