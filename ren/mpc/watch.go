package mpc

import (
	"fmt"
	"math"
	"strconv"

	"github.com/reins/reins/ren"
)

// watch notices when a plan or a closed loop leaves the training data. It leaves out states
// that are not measured. A good controller often drives an input to its limit for a while, so
// it goes by the running mean of that. On a side without a limit a single value counts, since
// the plant may be unable to take it.
type watch struct {
	outputs, inputs, disturbances []watched
	means                         []float64 // of the inputs
}

// watched is a signal with its range in the training data.
type watched struct {
	kind, name string
	min, max   float64
}

func newWatch(t *Task) watch {
	list := func(kind, letter string, known *ren.Signals) (signals []watched) {
		for i := range known.Min {
			name := letter + strconv.Itoa(i+1)
			if len(known.Names) > 0 {
				name = known.Names[i]
			}
			signals = append(signals, watched{kind, name, known.Min[i], known.Max[i]})
		}
		return signals
	}
	m, measured := t.Model, "output"
	if !m.HasOutput() {
		measured = "state"
	}
	w := watch{outputs: list(measured, "y", t.signals(output)), inputs: list("input", "u", &m.Inputs), disturbances: list("disturbance", "d", &m.Disturbances)}
	for _, s := range w.inputs {
		w.means = append(w.means, (s.min+s.max)/2)
	}
	return w
}

// outside reports whether a value is well beyond the range. A model is as good just past
// the edge of its data as just inside.
func (s watched) outside(value float64) bool {
	slack := 0.05 * (s.max - s.min)
	return value < s.min-slack || value > s.max+slack
}

// look takes in a step, and calls found for each signal that is outside. y may be nil.
func (w *watch) look(t *Task, step int, y, u []float64, found func(s watched, value float64)) {
	each := func(signals []watched, values []float64) {
		for i := range min(len(signals), len(values)) {
			if signals[i].outside(values[i]) {
				found(signals[i], values[i])
			}
		}
	}
	each(w.outputs, y)
	for i, s := range w.inputs {
		w.means[i] += (u[i] - w.means[i]) / float64(1+t.Horizon)
		lo, hi := t.Input.LimitsAt(step, i)
		unlimited := u[i] < s.min && math.IsInf(lo, -1) || u[i] > s.max && math.IsInf(hi, 1)
		if s.outside(w.means[i]) || unlimited && s.outside(u[i]) {
			found(s, u[i])
		}
	}
	each(w.disturbances, rowAt(t.Disturbance, step))
}

// extrapolation warns of the first value of each signal at which a plan leaves the training data.
func (t *Task) extrapolation(r *Result) (warnings []string) {
	w, measured, warned := newWatch(t), r.Outputs, map[watched]bool{}
	if !t.Model.HasOutput() {
		measured = r.States
	}
	for step, y := range measured {
		w.look(t, step, y, rowAt(r.Inputs, step), func(s watched, value float64) {
			if warned[s] {
				return
			}
			warned[s] = true
			text := fmt.Sprintf("the plan leaves the range of the training data: %s %q reaches %.4g, outside [%.4g, %.4g]", s.kind, s.name, value, s.min, s.max)
			if s.kind == "input" {
				text += "; check u_min and u_max"
			}
			warnings = append(warnings, text)
		})
	}
	return warnings
}
