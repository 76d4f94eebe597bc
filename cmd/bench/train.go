package main

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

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
	data    string // a plant to sample, or a file of the corpus
	flags   string
	seconds float64 // the goal, or 0
	tests   []trainingTest
}

// A trainingTest scores a model: on a plant by the NRMSE of the derivative at
// new samples, and on a file by the RMSE of reins simulate with the flags.
type trainingTest struct {
	name, flags string
	goal        float64 // or 0
}

func trainingCases() []trainingCase {
	const tanh, relu = " --activation tanh", " --activation relu"
	nrmse := func(goal float64) []trainingTest { return []trainingTest{{"NRMSE", "", goal}} }
	rest := func(from string) []trainingTest { return []trainingTest{{"RMSE", "--rows " + from + ":", 0}} }
	return []trainingCase{
		{"pendulum-8", "pendulum", "--hidden 8 --guarantee wellposed" + tanh, 1, nrmse(1e-4)},
		{"pendulum-8-0.2s", "pendulum", "--hidden 8 --time-limit 180ms --guarantee wellposed" + tanh, 0.2, nrmse(9.4e-4)},
		{"cartpole-16", "cartpole", "--hidden 16" + tanh, 2, nrmse(2e-4)},
		{"pendulum-relu-32", "pendulum", "--hidden 32" + relu, 0, nrmse(5e-3)},
		{"cartpole-relu-32", "cartpole", "--hidden 32" + relu, 0, nrmse(5e-3)},
		{"pendulum-100", "pendulum", "--hidden 100", 0, nrmse(9.4e-4)},
		{"cartpole-100", "cartpole", "--hidden 100", 0, nrmse(2.2e-3)},
		{"tanks", "cascaded_tanks.csv", "--input uEst --output yEst --order 2", 20, []trainingTest{{"RMSE", "--input uVal --output yVal", 0.30}}},
		{"silverbox", "silverbox_SNLS80mV.csv", "--input V1 --output V2 --order 2 --rows 40650:105712", 60,
			[]trainingTest{{"multisine", "--rows 105712:127400", 0.22e-3}, {"arrow", "--rows 100:40575", 0.26e-3}}},
		{"robot-arm", "daisy_robot-arm.csv", "--input u --output y --order 5 --rows :700", 0, rest("700")},
		{"exchanger", "daisy_exchanger.csv", "--input q --output th --order 4 --rows :3000", 0, rest("3000")},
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
	} else if data, err = b.corpusPath("sysid", c.data); err != nil {
		return nil, nil, err
	}
	for seed := 1; seed <= trainingSeeds; seed++ {
		var result struct {
			RMSE []float64 `json:"rmse"`
		}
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
			score := math.NaN()
			if notPlant == nil {
				score, err = derivativeErrorOfFile(model, p)
			} else if _, err = b.runReins(&result, append([]string{"simulate", model, data, "--warmup", "50"}, strings.Fields(test.flags)...)...); err == nil {
				score = result.RMSE[0]
			}
			if err != nil {
				return nil, nil, err
			}
			errs[i] = append(errs[i], score)
		}
	}
	return seconds, errs, nil
}

func derivativeErrorOfFile(path string, p plant.Plant) (float64, error) {
	m, err := ren.Load(path)
	if err != nil {
		return 0, err
	}
	return train.OneStepNRMSE(m, dataset.Sample(p, 2000, 0, 0))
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
