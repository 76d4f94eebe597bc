package mpc

import (
	"errors"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/reins/reins/ren"
)

func TestInputsWithoutLimitsStayInTheData(t *testing.T) {
	for name, c := range map[string]struct {
		min, max []float64
		held     float64
		want     float64
		fenced   bool
	}{
		"no limits":          {want: 3, fenced: true},
		"only the other one": {min: []float64{0}, want: 3, fenced: true},
		"one past the data":  {min: []float64{4}, held: 4, want: 4, fenced: true},
		"found further out":  {held: 3.5, want: 3.5, fenced: true},
		"a wider limit":      {max: []float64{5}, want: 5},
		"none, on purpose":   {max: []float64{math.Inf(1)}, want: 8},
	} {
		l := newLag(0.9)
		task := l.task(true)
		l.applied, task.Input.Min, task.Input.Max, task.Output.Reference = c.held, c.min, c.max, Schedule{{8}}
		d, _ := l.run(t, newController(t, task, Options{Method: Local}), 400, nil)
		if math.Abs(d.Input[0]-c.want) > 0.05 || slices.Contains(d.Threats, Threat{Limit: "u_max"}) != c.fenced {
			t.Errorf("%s: the input is %v, with threats %v", name, d.Input, d.Threats)
		}
	}
}

func TestInputReturnsToTheDataAtItsRate(t *testing.T) {
	l := newLag(0.9)
	task := l.task(true)
	task.Input.Min, task.Input.Max, task.Rate.Min, task.Rate.Max = nil, nil, []float64{-0.1}, []float64{0.1}
	c := newController(t, task, Options{Method: Local})
	l.run(t, c, 50, nil)
	l.applied = 4 // by an operator
	if d, _ := l.run(t, c, 1, nil); math.Abs(d.Input[0]-3.9) > 1e-9 {
		t.Errorf("the input is %v", d.Input)
	}
}

func TestNoInputIsInvented(t *testing.T) {
	nan := math.NaN()
	for _, outputs := range []bool{false, true} {
		task := newLag(0.9).task(outputs)
		task.Rate.Min, task.Rate.Max = []float64{-0.01}, []float64{0.01}
		c := newController(t, task, Options{Method: Local})
		for _, m := range []Measurement{{Output: []float64{nan}}, {Output: []float64{-9999}}, {Output: []float64{nan}, Input: []float64{nan}}} {
			if d, err := c.Step(t.Context(), m); !errors.Is(err, ErrNothingToHold) {
				t.Errorf("%v gives %+v, %v", m, d, err)
			}
		}
		d, err := c.Step(t.Context(), Measurement{Output: []float64{1}})
		if holding := 0.1 / 0.12; err != nil || math.Abs(d.Input[0]-holding) > 0.02 {
			t.Errorf("the first reading gives %+v, %v", d, err)
		}
	}
}

// warmTask is that of a lag which was logged only near its reference.
func warmTask(l *lag) *Task {
	task := l.task(true)
	m := task.Model
	m.Outputs.Min, m.Outputs.Max, m.States.Min, m.States.Max = []float64{0.5}, []float64{1.5}, []float64{0.5}, []float64{1.5}
	return task
}

func TestFailedSensorIsNeverBelieved(t *testing.T) {
	for _, code := range []float64{0, -2} {
		for _, goodSteps := range []int{0, 100} {
			l := newLag(0.9)
			l.x, l.applied = 1, 1
			c := newController(t, warmTask(l), Options{Method: Local})
			l.run(t, c, goodSteps, nil)
			if d, worst := l.run(t, c, 1500, reads(code)); worst > 0.05 || len(d.Rejected) != 1 {
				t.Errorf("%v after %d good readings: %v off, with %v rejected", code, goodSteps, worst, d.Rejected)
			}
			if d, worst := l.run(t, c, 50, nil); worst > 0.05 || len(d.Rejected) != 0 {
				t.Errorf("once it is mended: %v off, with %v rejected", worst, d.Rejected)
			}
		}
	}
}

func TestPlantAtRestMayReadZero(t *testing.T) {
	zero := Measurement{Output: []float64{0}}
	d, err := newController(t, warmTask(newLag(0.9)), Options{Method: Local}).Step(t.Context(), zero)
	if err != nil || len(d.Rejected) > 0 || d.Input[0] < 1 {
		t.Errorf("%+v, %v", d, err)
	}
	if d, err := newController(t, warmTask(newLag(1.1)), Options{Method: Local}).Step(t.Context(), zero); !errors.Is(err, ErrNothingToHold) {
		t.Errorf("an unstable plant was believed to rest: %+v, %v", d, err)
	}
}

func TestDeadDisturbanceIsNotBelieved(t *testing.T) {
	task := newLag(0.9).task(true)
	m := task.Model
	m.Bx, m.Bv, m.By = mat.NewDense(1, 2, []float64{0.1, 0.1}), mat.NewDense(1, 2, nil), mat.NewDense(1, 2, nil)
	m.Disturbances = ren.Signals{Names: []string{"feed"}, Min: []float64{0.2}, Max: []float64{1.8}}
	c := newController(t, task, Options{Method: Local})
	for step, feed := range []float64{0, 1, 0, 0, 0, 0, 0, 1} {
		d, err := c.Step(t.Context(), Measurement{Output: []float64{1}, Input: []float64{0}, Outlook: Outlook{Disturbance: Schedule{{feed}}}})
		if err != nil || math.Abs(d.Input[0]) > 1e-3 || math.Abs(d.Load[0]) > 1e-3 || (len(d.RejectedDisturbances) > 0) != (feed == 0) {
			t.Errorf("step %d: %+v, %v", step, d, err)
		}
	}
}

func TestReadingsOfASaturatedPlantAreBelieved(t *testing.T) {
	const deadTime = 15
	task := newLag(0.5).task(true)
	task.Model.Bx.Set(0, 0, 0.5)
	task.Model.Taps, task.Input.Weight, task.Rate.Weight = []ren.Tap{{Delay: deadTime}}, nil, diagonal(1)
	task.Output.Reference = slices.Concat(slices.Repeat(Schedule{{0}}, 50), slices.Repeat(Schedule{{1.3}}, 150), Schedule{{-1}})
	sent, noise := make([]float64, deadTime), newDice(1)
	system := Plant{
		X0: []float64{0}, Input: []float64{0},
		Step: func(next, x, u []float64) {
			sent = append(sent, u[0])
			next[0], sent = 0.5*x[0]+0.5*min(sent[0], 1), sent[1:]
		},
		Measure: func(y, x, _ []float64) { y[0] = x[0] + lagNoise*noise.NormFloat64() },
	}
	for k, d := range simulate(t, task, Options{Method: Local}, system, 350).Decisions {
		if len(d.Rejected) > 0 {
			t.Fatalf("the reading of step %d was rejected", k)
		}
	}
}

// A mass must brake in time when a limit drops behind it, with a margin or without.
func TestReturnFromABrokenLimitDoesNotOvershoot(t *testing.T) {
	for _, noise := range []float64{1e-9, 0.005} {
		m := &ren.Model{
			Activation: ren.Activation{Kind: ren.Tanh}, H: 0.1,
			Wx: mat.NewDense(2, 1, nil), Ax: mat.NewDense(2, 2, []float64{0, 1, 0, 0}), Bx: mat.NewDense(2, 1, []float64{0, 1}), BiasX: []float64{0, 0},
			Wv: mat.NewDense(1, 1, nil), Av: mat.NewDense(1, 2, nil), Bv: mat.NewDense(1, 1, nil), BiasV: []float64{0},
			Noise: &ren.Noise{Sensor: []float64{noise, noise}, Process: mat.NewDense(2, 2, nil)},
		}
		task := &Task{
			Model: m, X0: []float64{2, 0}, Horizon: 50,
			State: Goal{Weight: diagonal(1, 0), Reference: Schedule{{2, 0}}, Max: []float64{1, math.Inf(1)}},
			Input: Goal{Weight: diagonal(0.1), Min: []float64{-1}, Max: []float64{1}},
		}
		run := simulate(t, task, Options{Method: Local}, ModelPlant(task), 100)
		for k, x := range run.States {
			if x[0] < 0.85 || k > 25 && x[0] > 1.001 {
				t.Fatalf("with noise %v it is at %v after %d steps", noise, x[0], k)
			}
		}
	}
}
