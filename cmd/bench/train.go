package main

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/stat"

	"github.com/reins/reins/ren"
	"github.com/reins/reins/ren/dataset"
	"github.com/reins/reins/ren/param"
	"github.com/reins/reins/ren/plant"
	"github.com/reins/reins/ren/train"
)

const trainingSeeds = 5

// A trainingCase is a run of reins train and the tests of its model.
type trainingCase struct {
	name    string
	data    string // a plant to sample, or a path in the corpus
	flags   string
	seconds float64 // the goal, or 0
	tests   []trainingTest
}

// A trainingTest scores a model: on a plant by the NRMSE of the derivative at
// new samples, and on a file by the RMSE of reins simulate with the flags.
type trainingTest struct {
	name  string
	data  string // a path in the corpus, or "" for the file that was trained on
	flags string
	goal  float64 // or 0
}

func trainingCases() []trainingCase {
	const tanh, relu = " --activation tanh", " --activation relu"
	nrmse := func(goal float64) []trainingTest { return []trainingTest{{name: "NRMSE", goal: goal}} }
	cases := []trainingCase{
		{"pendulum-8", "pendulum", "--hidden 8 --guarantee wellposed" + tanh, 1, nrmse(1e-4)},
		{"pendulum-8-0.2s", "pendulum", "--hidden 8 --time-limit 180ms --guarantee wellposed" + tanh, 0.2, nrmse(9.4e-4)},
		{"cartpole-16", "cartpole", "--hidden 16" + tanh, 2, nrmse(2e-4)},
		{"pendulum-relu-32", "pendulum", "--hidden 32" + relu, 0, nrmse(5e-3)},
		{"cartpole-relu-32", "cartpole", "--hidden 32" + relu, 0, nrmse(5e-3)},
		{"pendulum-100", "pendulum", "--hidden 100", 0, nrmse(9.4e-4)},
		{"cartpole-100", "cartpole", "--hidden 100", 0, nrmse(2.2e-3)},
	}
	return slices.Concat(cases, measuredCases(), logCases())
}

// measuredCases trains on each measured record with its usual order, and with none
// given. Choosing the order may cost a tenth in the error.
func measuredCases() (cases []trainingCase) {
	test := func(name, flags string, goal float64) trainingTest {
		return trainingTest{name: name, flags: "--warmup 50 " + flags, goal: goal}
	}
	for _, c := range []struct {
		trainingCase
		order string
	}{
		{trainingCase{"tanks", "sysid/cascaded_tanks.csv", "--input uEst --output yEst", 20, []trainingTest{test("RMSE", "--input uVal --output yVal", 0.25)}}, "2"},
		{trainingCase{"silverbox", "sysid/silverbox_SNLS80mV.csv", "--input V1 --output V2 --rows 40650:105712", 60,
			[]trainingTest{test("multisine", "--rows 105712:127400", 0.21e-3), test("arrow", "--rows 100:40575", 0.262e-3)}}, "2"},
		{trainingCase{"robot-arm", "sysid/daisy_robot-arm.csv", "--input u --output y --rows :700", 0, []trainingTest{test("RMSE", "--rows 700:", 0.0082)}}, "5"},
		{trainingCase{"exchanger", "sysid/daisy_exchanger.csv", "--input q --output th --rows :3000", 0, []trainingTest{test("RMSE", "--rows 3000:", 0.086)}}, "4"},
		{trainingCase{"ball-beam", "sysid/daisy_ball-and-beam.csv", "--input u --output y --rows :700", 0, []trainingTest{test("RMSE", "--rows 700:", 0.07)}}, "2"},
	} {
		chosen := c.trainingCase
		chosen.name, chosen.tests = c.name+"-auto", slices.Clone(c.tests)
		for i := range chosen.tests {
			chosen.tests[i].goal *= 1.1
		}
		c.flags += " --order " + c.order
		cases = append(cases, c.trainingCase, chosen)
	}
	return cases
}

// logCases trains on logs with dead time, gaps, failed readings or a single step, given only their columns.
func logCases() []trainingCase {
	log := func(name, test string, goal float64) trainingCase {
		tests := []trainingTest{{"RMSE", "logs/" + test + "_test.csv", "--warmup 80", goal}}
		return trainingCase{name, "logs/" + name + ".csv", "--input u --output y", 0, tests}
	}
	return []trainingCase{
		log("dead_time", "dead_time", 0.125), log("blank_cells", "plain", 0.125), log("missing_rows", "plain", 0.15),
		log("failed_readings", "plain", 0.125), log("one_step", "one_step", 0.5),
		{"tclab", "logs/tclab_1s.txt", "--input 1,2 --output 3,4", 0, []trainingTest{{name: "own RMSE"}}},
	}
}

func runTraining(b *bench) error {
	t := b.table("case            ", "test     ", "median  ", "least   ", "greatest", "median time")
	var goals []func() // printed below the table
	for _, c := range trainingCases() {
		if !b.selected(c.name) {
			continue
		}
		seconds, errs, err := b.trainSeeds(c)
		if err != nil {
			if err = ignoreSkip(err); err != nil {
				return err
			}
			continue
		}
		took, short := quantile(0.5, seconds), func(x float64) string { return fmt.Sprintf("%.3g", x) }
		for i, test := range c.tests {
			median := quantile(0.5, errs[i])
			t.row(c.name, test.name, short(median), short(slices.Min(errs[i])), short(slices.Max(errs[i])), duration(took))
			if test.goal > 0 {
				goals = append(goals, func() { b.goal(c.name+" "+test.name, short(median), short(test.goal), median <= test.goal) })
			}
		}
		if c.seconds > 0 {
			goals = append(goals, func() { b.goal(c.name+" time", duration(took), duration(c.seconds), took <= c.seconds) })
		}
	}
	for _, goal := range goals {
		goal()
	}
	if b.selected("relu-seeds") {
		return b.trainManyReLUs()
	}
	return nil
}

// trainSeeds returns the wall time of each seed, and each test's score of each.
func (b *bench) trainSeeds(c trainingCase) (seconds []float64, errs [][]float64, err error) {
	errs = make([][]float64, len(c.tests))
	data, model, flags := b.scratchPath("samples.csv"), b.scratchPath("model.json"), strings.Fields(c.flags)
	p, notPlant := plant.ByName(c.data)
	if notPlant == nil {
		flags = append(flags, "--input", "u", "--state", strings.Join(p.States, ","))
	} else if data, err = b.corpusPath(c.data); err != nil {
		return nil, nil, err
	}
	for seed := 1; seed <= trainingSeeds; seed++ {
		var result struct{}
		if notPlant == nil {
			if _, err := b.runReins(&result, "sample", p.Name, "--out", data, "--seed", strconv.Itoa(seed)); err != nil {
				return nil, nil, err
			}
		}
		e, err := b.runReins(&result, append([]string{"train", data, "--out", model, "--seed", strconv.Itoa(seed)}, flags...)...)
		if err != nil {
			return nil, nil, err
		}
		seconds = append(seconds, e.seconds)
		for i, test := range c.tests {
			var score float64
			if notPlant == nil {
				score, err = derivativeErrorOfFile(model, p)
			} else {
				score, err = b.simulationError(model, data, test)
			}
			if err != nil {
				return nil, nil, err
			}
			errs[i] = append(errs[i], score)
		}
	}
	return seconds, errs, nil
}

// simulationError returns the RMSE of a model's first output in a test.
func (b *bench) simulationError(model, trainedOn string, test trainingTest) (rmse float64, err error) {
	data := trainedOn
	if test.data != "" {
		data, err = b.corpusPath(test.data)
		if err != nil {
			return 0, err
		}
	}
	var result struct {
		RMSE []float64 `json:"rmse"`
	}
	if _, err := b.runReins(&result, append([]string{"simulate", model, data}, strings.Fields(test.flags)...)...); err != nil {
		return 0, err
	}
	return result.RMSE[0], nil
}

// derivativeErrorOfFile returns the RMS error of a step over the deviation of its change, averaged over the states.
func derivativeErrorOfFile(path string, p plant.Plant) (float64, error) {
	m, err := ren.Load(path)
	if err != nil {
		return 0, err
	}
	data := dataset.Sample(p, 2000, 0, 0)
	sim, err := train.Simulate(context.Background(), m, data, 1)
	if err != nil {
		return 0, err
	}
	mean, changes := 0.0, make([]float64, len(data.Records))
	for i, rmse := range sim.RMSE {
		for k, r := range data.Records {
			changes[k] = r.X.At(1, i) - r.X.At(0, i)
		}
		mean += rmse / stat.PopStdDev(changes, nil) / float64(len(sim.RMSE))
	}
	return mean, nil
}

// trainManyReLUs trains small fully implicit ReLU models from many seeds, and
// counts those that fail or end with a validation NRMSE above 0.1.
func (b *bench) trainManyReLUs() error {
	const seeds, worstAllowed = 100, 0.1
	for _, p := range []plant.Plant{plant.Pendulum(), plant.CartPole()} {
		diverged, worst := 0, 0.0
		for seed := range uint64(seeds) {
			fit, err := train.Fit(context.Background(), dataset.Sample(p, 500, 0, seed), train.Options{
				Hidden: 8, Activation: ren.Activation{Kind: ren.ReLU}, Structure: param.Full, Guarantee: train.WellPosed,
				Restarts: 1, Iterations: 5, Seed: seed,
			})
			if err != nil || !(fit.ValidationNRMSE < worstAllowed) {
				diverged++
				continue
			}
			worst = max(worst, fit.ValidationNRMSE)
		}
		b.goal(p.Name+" ReLU seeds that diverge", fmt.Sprintf("%d of %d (worst NRMSE of the rest %.2g)", diverged, seeds, worst), "0", diverged == 0)
	}
	return nil
}
