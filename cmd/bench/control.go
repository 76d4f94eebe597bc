package main

import (
	_ "embed"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

//go:embed mpc.py
var mpcScript string

// runGaps gives every task to the default method, with the time that its goal allows.
func runGaps(b *bench) error {
	simulated, err := b.references("control")
	if err != nil {
		return err
	}
	measured, err := b.references("measured")
	if err != nil {
		return err
	}
	t := b.table("task", "cost", "best known", "bound", "gap", "engine", "time", "memory")
	var shortGap, shortTime, swingGap, measuredGap float64
	closed := 0
	for i, r := range slices.Concat(simulated, measured) {
		swing, limit := strings.Contains(r.name, "swing"), "10s"
		if swing {
			limit = "15s"
		}
		var plan struct {
			Cost, Gap  float64
			LowerBound float64 `json:"lower_bound"`
			Engine     string
		}
		e, err := b.runReins(&plan, "plan", r.path, "--time-limit", limit)
		if err != nil {
			return err
		}
		if best := r.number("best_known_cost"); plan.LowerBound > best+costRounding {
			b.wrong("%s: the bound %.6g is above a plan that costs %.6g", r.name, plan.LowerBound, best)
		}
		switch {
		case swing:
			swingGap = max(swingGap, plan.Gap)
		case i < len(simulated):
			shortGap, shortTime = max(shortGap, plan.Gap), max(shortTime, e.seconds)
		case plan.Gap <= 1e-3:
			closed++
			fallthrough
		default:
			measuredGap = max(measuredGap, plan.Gap)
		}
		t.row(r.name, fmt.Sprintf("%.4f", plan.Cost), r.fields["best_known_cost"], fmt.Sprintf("%.4f", plan.LowerBound),
			percent(plan.Gap), plan.Engine, duration(e.seconds), megabytes(e.peak))
	}
	b.printf("\n")
	if shortTime > 0 {
		b.goal("Widest gap of a short task", percent(shortGap)+", slowest "+duration(shortTime), "0.1% in 5 s", shortGap <= 1e-3 && shortTime <= 5)
	}
	if swingGap > 0 {
		b.goal("Widest gap of a swing-up", percent(swingGap), "1% in 15 s", swingGap <= 0.01)
	}
	if len(measured) > 0 {
		b.goal("Measured plants: widest gap, and tasks within 0.1%", fmt.Sprintf("%s, %d of %d", percent(measuredGap), closed, len(measured)),
			"1%, all but one", measuredGap <= 0.01 && closed >= len(measured)-1)
	}
	return nil
}

// A closedLoop is the output of reins control, or of the CasADi script.
type closedLoop struct {
	Cost      float64
	Seconds   []float64 `json:"step_seconds"`
	Certified int       `json:"certified_steps"`
}

// runSteps closes the loop on the true plants, beside IPOPT and Fatrop.
func runSteps(b *bench) error {
	const steps = 100
	references, err := b.references("control")
	if err != nil {
		return err
	}
	t := b.table("task", "IPOPT", "Fatrop", "local", "best/local", "cost ratio", "certified", "99%", "proved")
	speedUp, slowdown, tail, unproved := math.Inf(1), 0.0, 0.0, 0
	for _, r := range references {
		plant, rest, _ := strings.Cut(r.name, "_")
		balances := strings.Contains(rest, "balance") && !strings.Contains(rest, "32")
		if !balances && !strings.HasPrefix(r.name, "cartpole_tanh_16") {
			continue
		}
		var ipopt, fatrop, local, certified closedLoop
		for solver, loop := range map[string]*closedLoop{"ipopt": &ipopt, "fatrop": &fatrop} {
			if _, err := b.runPython(loop, mpcScript, r.path, plant, strconv.Itoa(steps), solver); ignoreSkip(err) != nil {
				return err
			}
		}
		for method, loop := range map[string]*closedLoop{"local": &local, "certified": &certified} {
			if _, err := b.runReins(loop, "control", r.path, "--plant", plant, "--steps", strconv.Itoa(steps), "--method", method); err != nil {
				return err
			}
		}
		byIPOPT, byFatrop := quantile(0.5, ipopt.Seconds), quantile(0.5, fatrop.Seconds)
		theirs, ours, proving := min(byIPOPT, byFatrop), quantile(0.5, local.Seconds), quantile(0.5, certified.Seconds)
		if strings.Contains(rest, "16") {
			speedUp = min(speedUp, theirs/ours)
		}
		if balances {
			slowdown, tail = max(slowdown, proving/byIPOPT), max(tail, quantile(0.99, certified.Seconds))
			unproved += steps - certified.Certified
		}
		t.row(r.name, duration(byIPOPT), duration(byFatrop), duration(ours), times(theirs/ours), fmt.Sprintf("%.5f", local.Cost/ipopt.Cost),
			duration(proving), duration(quantile(0.99, certified.Seconds)), fmt.Sprintf("%d/%d", certified.Certified, steps))
	}
	b.printf("\nTimes are medians of a step. The cost ratio is local's closed-loop cost over IPOPT's.\n\n")
	b.goal("Local step against the better peer, 16 neurons, least", times(speedUp), "10×", speedUp >= 10)
	b.goal("Certified step over IPOPT's on balance, most", times(slowdown), "1×", slowdown <= 1 && unproved == 0)
	b.goal("Certified step on balance, 99th percentile", duration(tail), "20 ms", tail < 0.02 && unproved == 0)
	return nil
}
