package mpc

import "slices"

// fence stands in for u_min or u_max where a closed loop's task leaves the key out. It
// keeps the inputs within the training data, which are all that the plant is known to take
// and the model to describe. It is put up for each step, so that between steps the task
// has only the user's limits.
type fence struct {
	least, most  []float64 // the data's range, widened to the input that the plant was found at
	lo, hi       []float64 // the limits of this step
	onMin, onMax bool      // it is up on that side
}

func newFence(task *Task) fence {
	known := task.Model.Inputs
	f := fence{least: slices.Clone(known.Min), most: slices.Clone(known.Max), lo: slices.Clone(known.Min), hi: slices.Clone(known.Max)}
	for i, u := range task.PreviousInput {
		f.include(i, u)
	}
	return f
}

// include widens the fence to a value that input i has had.
func (f *fence) include(i int, u float64) {
	if len(f.least) > 0 {
		f.least[i], f.most[i] = min(f.least[i], u), max(f.most[i], u)
	}
}

// put gives the task the limits that it lacks. They yield to those that it has: on the other
// side, and on the change from the last inputs.
func (f *fence) put(t *Task, last []float64) {
	g := &t.Input
	f.onMin = len(f.least) > 0 && g.Min == nil && g.MinByStep == nil
	f.onMax = len(f.least) > 0 && g.Max == nil && g.MaxByStep == nil
	for i := range f.least {
		fall, rise := t.Rate.hardLimitsAt(0, i)
		f.lo[i], f.hi[i] = min(f.least[i], last[i]+rise), max(f.most[i], last[i]+fall)
		for step := range g.limitRows() {
			lo, hi := g.LimitsAt(step, i)
			f.lo[i], f.hi[i] = min(f.lo[i], hi), max(f.hi[i], lo)
		}
	}
	if f.onMin {
		g.Min = f.lo
	}
	if f.onMax {
		g.Max = f.hi
	}
}

// lift undoes put.
func (f *fence) lift(t *Task) {
	if f.onMin {
		t.Input.Min = nil
	}
	if f.onMax {
		t.Input.Max = nil
	}
}

// report lists the inputs of a decision that the fence holds back.
func (f *fence) report(d *Decision) {
	const nearShare = 1e-6 // of the range
	for i := range f.least {
		u, near := d.Input[i], nearShare*(f.hi[i]-f.lo[i])
		if f.onMin && u <= f.lo[i]+near {
			d.Threats = append(d.Threats, Threat{Limit: "u_min", Index: i})
		}
		if f.onMax && u >= f.hi[i]-near {
			d.Threats = append(d.Threats, Threat{Limit: "u_max", Index: i})
		}
	}
}
