package trial

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/reins/reins/ren"
	"github.com/reins/reins/ren/mpc"
	"github.com/reins/reins/ren/plant"
)

var seeds = flag.Uint64("seeds", 1, "the number of seeds to run the trials from")

// lab runs trials from one seed, and trains each rig's model once.
type lab struct {
	*testing.T
	seed   uint64
	models map[string]*ren.Model
}

func TestEveryTrialMeetsItsGoal(t *testing.T) {
	if testing.Short() {
		t.Skip("trains seven models")
	}
	trials := map[string]func(lab){
		"bad_sample": badSample, "dead_sensor": deadSensor, "true_jump": trueJump, "dropout": dropout, "manual": manual, "restart": restart,
		"ride_limit": rideLimit, "overheated": overheated, "dropped_limit": droppedLimit, "economy": economy,
	}
	for _, rig := range plant.Rigs() {
		if rig.Jy != nil {
			trials[rig.Name] = func(l lab) { tracking(l, rig) }
		}
	}
	for seed := uint64(1); seed <= *seeds; seed++ {
		models := map[string]*ren.Model{}
		for name, trial := range trials {
			t.Run(fmt.Sprint(name, seed), func(t *testing.T) { trial(lab{t, seed, models}) })
		}
	}
}

func TestStoppedTrainingSaysSo(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	rig := plant.SurgeTank()
	model, err := Train(ctx, rig, 1, 1)
	if err == nil {
		_, _, err = Compare(ctx, rig, model, 1)
	}
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func (l lab) must(err error) {
	l.Helper()
	if err != nil {
		l.Fatal(err)
	}
}

// atMost holds a figure to its goal.
func (l lab) atMost(what string, figure, goal float64) {
	l.Helper()
	l.Logf("%s is %.4g, and may be %.4g", what, figure, goal)
	if !(figure <= goal) {
		l.Fail()
	}
}

func (l lab) model(rig *plant.Rig) *ren.Model {
	if l.models[rig.Name] == nil {
		model, err := Train(l.Context(), rig, l.seed, 0)
		l.must(err)
		l.models[rig.Name] = model
	}
	return l.models[rig.Name]
}

// controller returns a new one for a rig, with some changes to its task.
func (l lab) controller(rig *plant.Rig, changes ...func(*mpc.Task)) control {
	task := newTask(rig, l.model(rig))
	for _, change := range changes {
		change(task)
	}
	c, err := mpc.NewController(task, mpc.Options{Method: mpc.Local})
	l.must(err)
	l.Cleanup(c.Close)
	return mpcOf(l.Context(), c)
}

// told returns c with a change to what it is told.
func (c control) told(change func(*mpc.Measurement)) control {
	return func(m *mpc.Measurement) ([]float64, error) {
		change(m)
		return c(m)
	}
}

func (c control) aiming(reference ...float64) control {
	return c.told(func(m *mpc.Measurement) { m.OutputReference = reference })
}

// reading replaces the first output.
func (c control) reading(value float64) control {
	return c.told(func(m *mpc.Measurement) { m.Output[0] = value })
}

func (c control) under(limits ...float64) control {
	return c.told(func(m *mpc.Measurement) { m.Outlook.Output.Max = mpc.Schedule{limits} })
}

// worst returns the greatest error from a step on.
func (r *Record) worst(from int) (worst float64) {
	for i := range r.Outputs[0] {
		worst = max(worst, floats.Norm(r.errors(i, from), math.Inf(1)))
	}
	return worst
}

// tracking follows steps of the reference and rejects an upset.
func tracking(l lab, rig *plant.Rig) {
	ours, pid, err := Compare(l.Context(), rig, l.model(rig), l.seed)
	l.must(err)
	l.atMost("the mean error", ours.MeanError(), pid.MeanError())
	l.atMost("the offset", ours.Offset(), 2*max(rig.Noise, rig.Quantum))
	for i, limit := range rig.YMax {
		l.atMost("the peak", slices.Max(column(ours.Outputs, i)), limit)
	}
}

const settling = 500 // steps

// settled returns the heaters after they have come to 55 and 48 degrees, and their controller.
func (l lab) settled(changes ...func(*mpc.Task)) (*loop, control) {
	rig := plant.Heaters()
	heaters, c := newLoop(rig, l.seed), l.controller(rig, changes...)
	l.must(heaters.run(c.aiming(55, 48), settling))
	return heaters, c
}

// badSample has one reading fail, which must change nothing.
func badSample(l lab) {
	for _, value := range []float64{0, 850, -9999} {
		heaters, c := l.settled()
		l.must(errors.Join(heaters.run(c.aiming(55, 48).reading(value), 1), heaters.run(c.aiming(55, 48), 300)))
		l.atMost("the heaters' error", heaters.worst(settling), 0.5)
	}
	rig := plant.Reactor()
	reactor, c := newLoop(rig, l.seed), l.controller(rig)
	l.must(errors.Join(reactor.run(c, 200), reactor.run(c.reading(0), 1), reactor.run(c, 90)))
	l.atMost("the reactor's peak", slices.Max(column(reactor.Outputs, 0)), 351)
}

// deadSensor has a new controller take over while one thermometer reads 0 for good.
func deadSensor(l lab) {
	heaters, _ := l.settled()
	l.must(heaters.run(l.controller(plant.Heaters()).aiming(55, 48).reading(0), 600))
	l.atMost("the error", heaters.worst(settling), 1.5)
}

// trueJump has a reading jump for good, which must be followed.
func trueJump(l lab) {
	const jump = 8
	heaters, c := l.settled()
	l.must(heaters.run(c.aiming(55, 48).told(func(m *mpc.Measurement) { m.Output[0] += jump }), 500))
	l.atMost("the error", math.Abs(stat.Mean(heaters.errors(0, heaters.rig.Step-100), nil)+jump), 0.3)
}

// dropout silences a sensor while the reference falls.
func dropout(l lab) {
	heaters, c := l.settled()
	l.must(errors.Join(heaters.run(c.aiming(45, 48).reading(math.NaN()), 40), heaters.run(c.aiming(45, 48), 300)))
	l.atMost("the undershoot", -slices.Min(heaters.errors(0, settling)), 1.5)
}

// manual has an operator hold the heaters for a while, and then hand them back.
func manual(l lab) {
	const handOver = settling + 150
	heaters, c := l.settled(func(t *mpc.Task) { t.Rate.Min, t.Rate.Max = []float64{-2, -2}, []float64{2, 2} })
	held, automatic := []float64{40, 40}, c.aiming(55, 48)
	operator := func(m *mpc.Measurement) ([]float64, error) {
		_, err := automatic(m)
		return held, err
	}
	l.must(errors.Join(heaters.run(operator, handOver-settling), heaters.run(automatic, 400)))
	l.atMost("the first move", floats.Distance(heaters.Inputs[handOver], held, math.Inf(1)), 2+1e-6)
	l.atMost("the overshoot", slices.Max(slices.Concat(heaters.errors(0, handOver), heaters.errors(1, handOver))), 1.5)
}

// restart has a new controller take over a settled rig.
func restart(l lab) {
	heaters, _ := l.settled()
	l.must(heaters.run(l.controller(plant.Heaters()).aiming(55, 48), 300))
	l.atMost("the error", heaters.worst(settling), 0.6)
}

// rideLimit puts the reference beyond a limit, so the rig should sit calmly just inside it.
func rideLimit(l lab) {
	heaters, c := l.settled(func(t *mpc.Task) { t.Output.Max = []float64{52, math.Inf(1)} })
	l.must(heaters.run(c.aiming(55, 48), 300))
	all := column(heaters.Outputs, 0)
	l.atMost("the peak", slices.Max(all), 52.5)
	l.atMost("the later distance from the limit", 52-slices.Min(all[400:]), 1)
}

// overheated imposes a limit that is already broken, and that the dead time keeps broken.
// That heater must go off at once, and the other must stay calm.
func overheated(l lab) {
	heaters, c := l.settled()
	l.must(heaters.run(c.aiming(55, 48).under(50, math.Inf(1)), 100))
	l.atMost("its heater", heaters.Inputs[settling][0], 5)
	l.atMost("the other", slices.Max(column(heaters.Inputs[settling:], 1)), 80)
	l.atMost("the later peak", slices.Max(column(heaters.Outputs[settling+40:], 0)), 50.2)
}

// droppedLimit lowers a limit under the levitator's ball, which must not fly past it.
func droppedLimit(l lab) {
	rig := plant.Levitator()
	ball, c := newLoop(rig, l.seed), l.controller(rig).aiming(10)
	l.must(errors.Join(ball.run(c, 300), ball.run(c.under(9.5), 100)))
	gaps := column(ball.Outputs[300:], 0)
	l.atMost("the overshoot", 9.5-slices.Min(gaps), 0.2)
	l.atMost("the later peak", slices.Max(gaps[20:]), 9.52)
}

// economy keeps a room comfortable at the least cost, from a forecast and a tariff.
func economy(l lab) {
	rig := plant.Zone()
	account := func(c control, tell func(step int, m *mpc.Measurement)) (bill, cold float64) {
		room := newLoop(rig, l.seed)
		l.must(room.run(c.told(func(m *mpc.Measurement) { tell(room.rig.Step, m) }), rig.Steps))
		for k, y := range room.Outputs {
			bill, cold = bill+plant.ZonePrice(k)*room.Inputs[k][0], cold+rig.H*max(0, rig.Reference(k)[0]-y[0])
		}
		return bill, cold
	}
	pidBill, _ := account(pidOf(rig), func(step int, m *mpc.Measurement) {
		const early, spare = 6, 0.2
		m.OutputReference = []float64{max(rig.Reference(step)[0], rig.Reference(step + early)[0]) + spare}
	})
	bill, cold := account(l.controller(rig), func(step int, m *mpc.Measurement) {
		m.OutputReference = nil
		for k := step; k < step+rig.Horizon; k++ {
			m.Outlook.Output.Min = append(m.Outlook.Output.Min, rig.Reference(k))
			m.Outlook.Price = append(m.Outlook.Price, []float64{plant.ZonePrice(k)})
		}
	})
	l.atMost("the bill", bill, 0.7*pidBill)
	l.atMost("the kelvin-hours too cold", cold, 1.5)
}
