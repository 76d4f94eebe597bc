package main

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"

	"gonum.org/v1/gonum/mat"

	"github.com/reins/reins/internal/files"
	"github.com/reins/reins/ren"
)

// A planSize is a planning task on a generated model.
type planSize struct{ neurons, horizon int }

func (s planSize) String() string { return fmt.Sprintf("tanh_z%d_t%d", s.neurons, s.horizon) }

// linearSlack is how much the cost per stage may grow and still count as constant.
const linearSlack = 1.25

func runScaling(b *bench) error {
	short, long := planSize{32, 20}, planSize{32, 200}
	large := []planSize{{64, 50}, {128, 20}}
	t := b.table("task", "gap", "iterations", "whole run", "solver", "per iteration", "building/solver", "peak")
	plans := map[planSize]momentPlan{}
	var share float64
	for _, size := range append([]planSize{short, {32, 50}, {32, 100}, long}, large...) {
		if !b.selected(size.String()) {
			continue
		}
		task, err := size.writeTask(b)
		if err != nil {
			return err
		}
		p, err := b.planByMoments(task)
		if err != nil {
			return err
		}
		if p.timedOut {
			t.row(size.String(), noValue, noValue, ">"+duration(p.seconds))
			continue
		}
		if !(p.LowerBound > 0 && p.LowerBound <= p.Cost) {
			b.wrong("%v: bound %g on a plan that costs %g", size, p.LowerBound, p.Cost)
		}
		plans[size], share = p, max(share, p.buildShare())
		t.row(size.String(), percent(1-p.LowerBound/p.Cost), strconv.Itoa(p.Iterations), duration(p.seconds), duration(p.SolverSeconds),
			duration(p.iterationSeconds()), percent(p.buildShare()), megabytes(p.peak))
	}
	b.printf("\n")
	if from, to := plans[short], plans[long]; from.Iterations > 0 && to.Iterations > 0 {
		stages := float64(long.horizon) / float64(short.horizon)
		slower, larger := to.iterationSeconds()/from.iterationSeconds(), float64(to.peak)/float64(from.peak)
		b.goal(fmt.Sprintf("%.0f times the horizon", stages), times(slower)+" the time per iteration, "+times(larger)+" the memory",
			"linear", slower <= linearSlack*stages && !(larger > linearSlack*stages))
	}
	for _, size := range large {
		if p, ok := plans[size]; ok {
			b.goal(size.String(), duration(p.seconds)+", "+megabytes(p.peak), "5 s, 500 MB", p.seconds < 5 && p.peak < 500e6)
		}
	}
	if len(plans) > 0 {
		b.goal("Building and compiling over solving, at worst", percent(share), "10%", share < 0.1)
	}
	return nil
}

func (p momentPlan) iterationSeconds() float64 { return p.SolverSeconds / float64(p.Iterations) }

// writeTask saves a task and its model, and returns the task's path. The model
// is stable, and well-posed since |Wv| < 1. Every neuron is coupled to every other.
func (s planSize) writeTask(b *bench) (string, error) {
	const states, inputs = 4, 1
	rng := rand.New(rand.NewPCG(uint64(s.neurons), 3))
	model := &ren.Model{
		Activation: ren.Activation{Kind: ren.Tanh}, H: 0.05,
		Wx: gaussian(rng, states, s.neurons, 1), Ax: gaussian(rng, states, states, 0.5), Bx: gaussian(rng, states, inputs, 1),
		Wv: gaussian(rng, s.neurons, s.neurons, 0.1), Av: gaussian(rng, s.neurons, states, 0.5), Bv: gaussian(rng, s.neurons, inputs, 0.2),
		BiasX: make([]float64, states), BiasV: mat.Col(nil, 0, gaussian(rng, s.neurons, 1, 0.5)),
	}
	for i := range states {
		model.Ax.Set(i, i, model.Ax.At(i, i)-2)
	}
	modelPath, taskPath := b.scratchPath("model.json"), b.scratchPath("task.json")
	task := map[string]any{
		"model": modelPath, "horizon": s.horizon, "x0": []float64{1, -1, 0.5, 0}, "reference": make([]float64, states),
		"Jx": []float64{10, 10, 1, 1}, "Ju": []float64{0.1}, "u_min": []float64{-2}, "u_max": []float64{2},
	}
	return taskPath, errors.Join(model.Save(modelPath), files.WriteJSON(taskPath, task))
}
