package mpc

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/reins/reins/ren"
)

// lag is the plant x₊ = pole·x + 0.1(u + load), with y = x read through noise. Its signals
// are in units of their own.
type lag struct {
	pole, yUnit, uUnit float64
	x, load, applied   float64
	dice
}

const lagNoise = 0.002

func newLag(pole float64) *lag { return &lag{pole: pole, yUnit: 1, uUnit: 1, dice: newDice(5)} }

// task tracks y = 1 with a model whose gain is 20% too high.
func (l *lag) task(outputs bool) *Task {
	one := func(x float64) *mat.Dense { return mat.NewDense(1, 1, []float64{x}) }
	within := func(name string, bound float64) ren.Signals {
		return ren.Signals{Names: []string{name}, Min: []float64{-bound}, Max: []float64{bound}}
	}
	m := &ren.Model{
		Activation: ren.Activation{Kind: ren.Tanh}, H: 1,
		Wx: one(0), Ax: one(l.pole - 1), Bx: one(0.12 * l.yUnit / l.uUnit), BiasX: []float64{0}, Wv: one(0), Av: one(0), Bv: one(0), BiasV: []float64{0},
		Inputs: within("u", 3*l.uUnit), States: within("x", 2*l.yUnit),
		Noise: &ren.Noise{Sensor: []float64{lagNoise * l.yUnit}, Process: one(0)},
	}
	tracking := Goal{Weight: diagonal(1 / (l.yUnit * l.yUnit)), Reference: Schedule{{l.yUnit}}}
	task := &Task{
		Model: m, Horizon: 15, State: tracking,
		Input: Goal{Weight: diagonal(0.1 / (l.uUnit * l.uUnit)), Min: []float64{-5 * l.uUnit}, Max: []float64{5 * l.uUnit}},
	}
	if outputs {
		m.Wy, m.Ay, m.By, m.BiasY, m.Outputs = one(0), one(1), one(0), []float64{0}, within("y", 2*l.yUnit)
		task.State, task.Output = Goal{}, tracking
	}
	return task
}

// run takes some steps, each with a change to the reading unless that is nil. It returns
// the last decision and the greatest error.
func (l *lag) run(t *testing.T, c *Controller, steps int, sensor func(float64) float64) (d *Decision, worst float64) {
	t.Helper()
	for range steps {
		y := l.x + lagNoise*l.NormFloat64()
		if sensor != nil {
			y = sensor(y)
		}
		m := Measurement{State: []float64{y * l.yUnit}, Input: []float64{l.applied * l.uUnit}}
		if c.task.Model.HasOutput() {
			m.State, m.Output = nil, m.State
		}
		var err error
		if d, err = c.Step(t.Context(), m); err != nil {
			t.Fatal(err)
		}
		l.applied = d.Input[0] / l.uUnit
		l.x = l.pole*l.x + 0.1*(l.applied+l.load)
		worst = max(worst, math.Abs(l.x-1))
	}
	return d, worst
}

func reads(value float64) func(float64) float64 { return func(float64) float64 { return value } }

// eachLag tests a stable, an integrating and an unstable plant, by its state and by its
// output, once it has settled under a load.
func eachLag(t *testing.T, test func(t *testing.T, l *lag, c *Controller)) {
	for _, pole := range []float64{0.9, 1, 1.1} {
		for _, outputs := range []bool{false, true} {
			t.Run(fmt.Sprint(pole, outputs), func(t *testing.T) {
				l := newLag(pole)
				c := newController(t, l.task(outputs), Options{Method: Local})
				l.run(t, c, 50, nil)
				l.load = -0.7
				l.run(t, c, 300, nil)
				test(t, l, c)
			})
		}
	}
}

func TestLoadLeavesNoOffset(t *testing.T) {
	eachLag(t, func(t *testing.T, l *lag, c *Controller) {
		if d, worst := l.run(t, c, 100, nil); worst > 3*lagNoise || len(d.Rejected)+len(d.Outside)+len(d.Threats) > 0 {
			t.Errorf("%v off, with %+v", worst, d)
		}
	})
}

func TestLoadIsFoundUnderTheNoiseOfARestlessLog(t *testing.T) {
	for _, pole := range []float64{0.9, 1} {
		l := newLag(pole)
		task := l.task(true)
		task.Model.Noise.Process.Set(0, 0, 0.2)
		c := newController(t, task, Options{Method: Local})
		l.run(t, c, 600, nil)
		l.load = -0.3
		l.run(t, c, 250, nil)
		if _, worst := l.run(t, c, 50, nil); worst > 4*lagNoise {
			t.Errorf("pole %v: %v off", pole, worst)
		}
	}
}

func TestWildReportOfTheInputChangesNothing(t *testing.T) {
	eachLag(t, func(t *testing.T, l *lag, c *Controller) {
		for _, report := range []float64{-9999, 12} {
			l.applied = report
			d, _ := l.run(t, c, 1, nil)
			if len(d.RejectedInputs) != 1 {
				t.Errorf("%v was believed", report)
			}
			if _, worst := l.run(t, c, 30, nil); worst > 5*lagNoise {
				t.Errorf("after %v: %v off", report, worst)
			}
		}
	})
}

func TestLastingJumpOutOfRangeIsBelieved(t *testing.T) {
	var s screen
	usual := dataRange{40, 60, 20}
	if !s.believes(60, 40, usual) || s.believes(0, 50, usual) {
		t.Error("want a jump within the range believed at once, and one to 0 doubted")
	}
	for steps := 0; !s.believes(0, 50, usual); steps++ {
		if steps > 20 {
			t.Fatal("it is never believed")
		}
	}
}

func TestLoopDoesNotDependOnUnits(t *testing.T) {
	var ends []float64
	for _, unit := range []float64{1, 1e9, 1e-9} {
		l := newLag(1.1)
		l.yUnit, l.uUnit, l.load = unit, 1/unit, 0.5
		task := l.task(true)
		task.Output.Max, task.Rate.Min, task.Rate.Max = []float64{0.9 * unit}, []float64{-0.5 / unit}, []float64{0.5 / unit}
		l.run(t, newController(t, task, Options{Method: Local}), 40, nil)
		ends = append(ends, l.x)
	}
	if slices.Max(ends)-slices.Min(ends) > 1e-5 {
		t.Errorf("the runs end at %v", ends)
	}
}

func TestWildAndMissingReadingsChangeNothing(t *testing.T) {
	eachLag(t, func(t *testing.T, l *lag, c *Controller) {
		for _, value := range []float64{0, 1.3, -9999, math.Inf(1), math.NaN()} {
			d, _ := l.run(t, c, 3, reads(value))
			rejected := len(d.Rejected) == 1
			if _, worst := l.run(t, c, 30, nil); worst > 5*lagNoise || rejected == math.IsNaN(value) {
				t.Errorf("after %v: %v off, rejected %v", value, worst, rejected)
			}
		}
	})
}

func TestLastingJumpIsFollowed(t *testing.T) {
	eachLag(t, func(t *testing.T, l *lag, c *Controller) {
		if d, _ := l.run(t, c, 300, func(y float64) float64 { return y + 0.3 }); math.Abs(l.x-0.7) > 5*lagNoise || len(d.Rejected) > 0 {
			t.Errorf("ends at %v, with %v rejected", l.x, d.Rejected)
		}
	})
}

func TestTakingOverIsBumpless(t *testing.T) {
	eachLag(t, func(t *testing.T, l *lag, old *Controller) {
		for _, first := range []func(float64) float64{nil, reads(math.NaN()), reads(-9999)} {
			c, held := newController(t, l.task(old.task.Model.HasOutput()), Options{Method: Local}), l.applied
			d, _ := l.run(t, c, 1, first)
			if math.Abs(d.Input[0]-held) > 0.05 || errors.Is(d.Fault, ErrNoReading) != (first != nil) {
				t.Errorf("the input goes from %v to %v, with fault %v", held, d.Input, d.Fault)
			}
			if _, worst := l.run(t, c, 100, nil); worst > 10*lagNoise {
				t.Errorf("%v off", worst)
			}
		}
	})
}

func TestFirstReadingCanBeRefuted(t *testing.T) {
	l := newLag(0.9)
	l.x, l.applied = 1, 1
	c := newController(t, l.task(true), Options{Method: Local})
	l.run(t, c, 1, reads(-1.5))
	if d, _ := l.run(t, c, 1, nil); len(d.Rejected) > 0 || d.Predicted[0][0] < 1 {
		t.Errorf("the second reading, near %v, gives %v", l.x, d.Predicted[0])
	}
}

func TestNoisierSensorIsLearned(t *testing.T) {
	eachLag(t, func(t *testing.T, l *lag, c *Controller) {
		const noise = 20 * lagNoise
		noisy := func(y float64) float64 { return y + noise*l.NormFloat64() }
		l.run(t, c, 400, noisy)
		if _, worst := l.run(t, c, 100, noisy); worst > 2*noise {
			t.Errorf("%v off", worst)
		}
	})
}

func TestLimitIsRiddenFromInside(t *testing.T) {
	l := newLag(0.9)
	task := l.task(true)
	task.Output.Max = []float64{0.8}
	c := newController(t, task, Options{Method: Local})
	l.run(t, c, 100, nil)
	for range 200 {
		before := l.applied
		d, _ := l.run(t, c, 1, nil)
		if l.x > 0.8 || l.x < 0.78 || math.Abs(l.applied-before) > 0.1 || d.Status != Feasible || len(d.Threats) != 1 || d.Threats[0].Limit != "y_max" {
			t.Fatalf("at %v, the input goes from %v: %+v", l.x, before, d)
		}
	}
}

func TestLoopSaysWhatIsOutsideTheData(t *testing.T) {
	l := newLag(0.9)
	task := l.task(true)
	task.Output.Reference = Schedule{{4}}
	if d, _ := l.run(t, newController(t, task, Options{Method: Local}), 100, nil); !slices.Equal(d.Outside, []string{"y", "u"}) {
		t.Errorf("outside: %q", d.Outside)
	}
}

// On its own model, a controller's predictions come true through every dead time and forecast.
func TestLoopOnTheModelHasNoSurprises(t *testing.T) {
	for seed := range 30 {
		task := newDice(seed).scheduledTask(activations()[1+2*(seed%2)])
		if task.Model.HasOutput() {
			task.Model.By.Zero() // a reading is taken before the input of its step
			task.Model.Wy.Zero()
		}
		run := simulate(t, task, Options{Method: Local}, ModelPlant(task), 6)
		for k, d := range run.Decisions {
			for i, x := range d.State {
				if math.Abs(x-run.States[k][i]) > 1e-7*(1+math.Abs(x)) {
					t.Fatalf("seed %d, step %d: the estimate is %v, and the state %v", seed, k, d.State, run.States[k])
				}
			}
		}
	}
}
