package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reins/reins/ren/mpc"
	"github.com/reins/reins/ren/plant"
)

const (
	defaultLoopSteps = 100
	maxLoopSteps     = 1_000_000 // that are kept in memory
)

type loopFlags struct {
	methodFlags
	plant      string
	plantState []float64
	stream     bool
	steps      int
}

type controlResult struct {
	Cost        float64     `json:"cost"`
	States      [][]float64 `json:"states"`
	Inputs      [][]float64 `json:"inputs"`
	Outputs     [][]float64 `json:"outputs,omitzero"`
	StepSeconds []float64   `json:"step_seconds"`
	PlanCosts   []float64   `json:"plan_costs"`
	LowerBounds []float64   `json:"lower_bounds"`
	Method      mpc.Method  `json:"method"`
	Engines     []string    `json:"engines,omitzero"` // that gave a bound at some step
	Stable      []bool      `json:"stable,omitzero"`  // with a certified terminal set
	loopSummary `json:",inline"`
}

func (r *controlResult) summarize(w io.Writer) {
	fmt.Fprintf(w, "steps\t%d\ncost\t%s\nlast state\t%s\n", r.Steps, costText(r.Cost), rowText(r.States[r.Steps]))
	if r.Outputs != nil {
		fmt.Fprintf(w, "last output\t%s\n", rowText(r.Outputs[r.Steps-1]))
	}
	fmt.Fprintf(w, "last input\t%s\nmethod\t%s\n", rowText(r.Inputs[r.Steps-1]), r.Method)
	fmt.Fprintf(w, "step time\tmedian %s, slowest %s\n", millisecondsText(r.Median), millisecondsText(r.Slowest))
	if r.Stable != nil {
		fmt.Fprintf(w, "proved stable\t%d of %d steps, on the model\n", r.StableSteps, r.Steps)
	}
	if r.Method != mpc.Local {
		fmt.Fprintf(w, "proved optimal\t%d of %d plans\nbounds by\t%s\n%s\n", r.Certified, r.Steps, cmp.Or(strings.Join(r.Engines, ", "), "none"), aboutTheModel)
	}
}

func (a *app) controlCommand() *cobra.Command {
	var f loopFlags
	cmd := &cobra.Command{
		Use:   "control TASK",
		Short: "Run model predictive control in closed loop",
		Long: `Control plans afresh at every step and applies the first input, to the model itself,
to a simulated plant, or to any process through --stream.

With --stream, each line of standard input is a measurement, {"x": [...]} or
{"y": [...]}, and is answered by one line, {"u": [...], ...} or {"error": "..."}.
A line may also say what was really applied ("u"), and give measured disturbances ("d"),
references, limits and prices. Measurements go through an estimator that removes
steady offsets and rejects wild readings. docs/control.md lists the keys.`,
		Example: `  reins control swing.yaml --plant pendulum --steps 200 --report swing.html
  reins control balance.yaml --plant pendulum --method certified --deadline 20ms
  echo '{"x": [2.7, 0]}' | reins control balance.yaml --stream`,
		Args: arguments("TASK"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if !f.stream && !cmd.Flags().Changed("steps") {
				f.steps = defaultLoopSteps
			}
			return a.runControl(cmd.Context(), &f, args[0])
		},
	}
	a.addMethodFlags(cmd, &f.methodFlags, mpc.Local)
	flags := cmd.Flags()
	flags.StringVar(&f.plant, "plant", "", "`name` of the plant: model (the default), pendulum, cartpole, "+strings.Join(plant.RigNames(), ", "))
	flags.Float64SliceVar(&f.plantState, "plant-state", nil, "initial `state` of the plant (default x0, or zero if only its outputs are measured)")
	flags.BoolVar(&f.stream, "stream", false, "read measurements from standard input and write inputs to standard output")
	flags.IntVar(&f.steps, "steps", 0, fmt.Sprintf("number of steps (default %d, or until the stream ends)", defaultLoopSteps))
	flags.DurationVar(&f.timeLimit, "deadline", 0, fmt.Sprintf("time allowed for a step (default %v, or for local about 10ms of counted work)", mpc.DefaultDeadline))
	flags.DurationVar(&f.timeLimit, "time-limit", 0, "the same as --deadline")
	return cmd
}

func (a *app) runControl(ctx context.Context, f *loopFlags, path string) error {
	switch {
	case f.stream && (f.plant != "" || f.plantState != nil):
		return errors.New("with --stream the plant is at the other end of the stream: leave out --plant and --plant-state")
	case f.steps < 0 || !f.stream && (f.steps == 0 || f.steps > maxLoopSteps):
		return fmt.Errorf("--steps must be from 1 to %d", maxLoopSteps)
	}
	task, o, err := a.prepare(ctx, &f.methodFlags, path)
	if err != nil {
		return err
	}
	controller, err := mpc.NewController(task, o)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	defer controller.Close()
	title := "Closed loop for " + filepath.Base(path)
	if f.stream {
		return a.stream(ctx, f, task, controller, title)
	}
	system, err := a.choosePlant(task, f)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	h, run, diverged := a.closeLoop(ctx, task, controller, system, f.steps)
	if run == nil {
		return fmt.Errorf("%s: %w", path, diverged)
	}
	if err := f.save(h, title, h.describeLoop); err != nil {
		return err
	}
	r := &controlResult{
		Cost: run.Cost, States: run.States, Inputs: h.inputs.rows, Outputs: run.Outputs,
		StepSeconds: h.stepSeconds(), Method: o.Method, loopSummary: h.summary(),
	}
	for _, d := range run.Decisions {
		r.PlanCosts, r.LowerBounds = append(r.PlanCosts, d.Cost), append(r.LowerBounds, d.LowerBound)
		if task.CertifiedTerminal {
			r.Stable = append(r.Stable, d.Stable)
		}
		if d.Engine != "" && !slices.Contains(r.Engines, d.Engine) {
			r.Engines = append(r.Engines, d.Engine)
		}
	}
	if err := a.print(r); err != nil || diverged == nil {
		return err
	}
	return unanswered(fmt.Errorf("the plant diverged at %w", diverged))
}

// closeLoop simulates a closed loop, and warns of what went wrong in it.
func (a *app) closeLoop(ctx context.Context, task *mpc.Task, c *mpc.Controller, system mpc.Plant, steps int) (*history, *mpc.Run, error) {
	bar := a.progress(steps, "controlling")
	run, err := c.Simulate(ctx, system, steps, func(*mpc.Decision) { _ = bar.Add(1) }) // only a display
	_ = bar.Finish()
	if run == nil {
		return nil, nil, err
	}
	h := newHistory(task)
	h.states.rows, h.outputs.rows = run.States, run.Outputs
	if system.StateNames != nil {
		h.states.names, h.states.goal = system.StateNames, mpc.Goal{}
	}
	var fault error
	for _, d := range run.Decisions {
		h.addDecision(d)
		fault = cmp.Or(fault, d.Fault)
	}
	for _, line := range h.summary().troubles() {
		a.warn("%s", line)
	}
	if fault != nil {
		a.warn("the first fault: %s", oneLine(fault.Error()))
	}
	warnings := rangeWarnings{}
	for step := range run.Decisions {
		warnings.give(a, step, &run.Decisions[step])
	}
	return h, run, err
}

// rangeWarnings are those that have been given about the range of the training data.
type rangeWarnings map[string]bool

// give gives each warning once.
func (given rangeWarnings) give(a *app, step int, d *mpc.Decision) {
	once := func(format string, signal any) {
		if text := fmt.Sprintf(format, signal); !given[text] {
			given[text] = true
			a.warn("%s at step %d", text, step)
		}
	}
	for _, name := range d.Outside {
		once("the loop leaves the range of the training data in %q", name)
	}
	for _, threat := range d.Threats {
		if strings.HasPrefix(threat.Limit, "u_") {
			once("the task has no "+threat.Limit+", so the range of the training data holds input %d back", threat.Index+1)
		}
	}
}

// choosePlant returns the plant that the flags ask for.
func (a *app) choosePlant(task *mpc.Task, f *loopFlags) (mpc.Plant, error) {
	system, err := mpc.NamedPlant(task, strings.ToLower(cmp.Or(f.plant, "model")), a.seed)
	if err != nil || f.plantState == nil {
		return system, err
	}
	if len(f.plantState) != len(system.X0) {
		return system, fmt.Errorf("--plant-state has %d entries, but the plant has %d states", len(f.plantState), len(system.X0))
	}
	system.X0 = f.plantState
	return system, nil
}
