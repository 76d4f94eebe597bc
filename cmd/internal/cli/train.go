package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/reins/reins/internal/files"
	"github.com/reins/reins/ren"
	"github.com/reins/reins/ren/dataset"
	"github.com/reins/reins/ren/param"
	"github.com/reins/reins/ren/train"
)

// trainFlags is the command line of reins train.
type trainFlags struct {
	selection dataset.Selection
	options   train.Options
	out       string
	step      float64
	timeLimit time.Duration

	activation, structure, supply string
}

func (a *app) trainCommand() *cobra.Command {
	var f trainFlags
	cmd := &cobra.Command{
		Use:   "train CSV... --out MODEL --input COLS (--state COLS | --output COLS)",
		Short: "Learn a REN from measured states, or from inputs and outputs",
		Long: `Train fits a well-posed REN to one or more tables. Each file is a record, or several
if it has a column called record. A fifth of the samples is held out, and whatever the
flags leave open (order, dead time, neurons, activation, guarantee) is chosen on them:
the smallest model that is as good wins, and it may be linear.

A model that explains little, or whose gain the data cannot determine, is saved, but
the exit status is 1.

Ctrl-C or --time-limit saves the best model so far. Without them, the same data and
--seed give the same model.`,
		Example: `  reins train pendulum.csv --out pendulum.json --input u --state theta,omega
  reins train rig.csv --out rig.json --input volts --output level
  reins train room.csv --out room.json --input heat --disturbance outside,sun --output room
  reins train rig.csv --out rig.json --input 1 --output 2,3 --order 4 --guarantee lipschitz --gain 5`,
		Args: arguments("CSV..."),
		RunE: func(cmd *cobra.Command, paths []string) error {
			for _, name := range []string{"order", "step", "rate", "gain", "decay", "segment", "restarts", "iterations"} {
				flag := cmd.Flags().Lookup(name)
				if x, _ := strconv.ParseFloat(flag.Value.String(), 64); flag.Changed && !(x > 0 && x < math.Inf(1)) {
					return usageError(cmd, fmt.Errorf("--%s must be positive", name))
				}
			}
			f.options.Linear = cmd.Flags().Changed("hidden") && f.options.Hidden == 0
			if err := f.parse(); err != nil {
				return usageError(cmd, err)
			}
			return a.train(cmd.Context(), &f, paths)
		},
	}
	addSelectionFlags(cmd, &f.selection)
	flags, o := cmd.Flags(), &f.options
	flags.SortFlags = false
	flags.StringVar(&f.out, "out", "", "model `file` to write")
	flags.IntVar(&o.Order, "order", 0, "number of states, when they are not measured (default: chosen)")
	flags.IntSliceVar(&o.Delays, "delay", nil, "dead time in `samples`: one for all signals, or one for each (default: chosen for each path, up to 100)")
	flags.Float64Var(&f.step, "step", 0, "time between samples (default: from the time column, else 1)")
	flags.IntVar(&o.Hidden, "hidden", 0, "number of neurons, or 0 for a linear model (default: chosen, from none to 16)")
	flags.StringVar(&f.activation, "activation", "auto", "auto, tanh, relu, leaky_relu[:SLOPE] or sigmoid")
	flags.StringVar(&f.structure, "structure", "triangular", "pattern of Wv: triangular, full, or explicit for none")
	flags.StringVar((*string)(&o.Guarantee), "guarantee", "auto", "auto, wellposed, nonexpansive, contracting, lipschitz, passive or qsr")
	flags.Float64Var(&o.Rate, "rate", 0, "bound on the factor by which two runs move apart in a step (default 0.999 for contracting)")
	flags.Float64Var(&o.Gain, "gain", 0, "bound for lipschitz, in the data's units (default: from the best linear model)")
	flags.StringVar(&f.supply, "supply", "", "YAML or JSON `file` with the matrices Q, S and R, for qsr (default: a bound on the gain between standardised signals)")
	flags.StringVar((*string)(&o.Loss), "loss", "", "one-step, free-run or filtered (default: filtered for a log under feedback, else free-run if the records are long enough)")
	flags.IntVar(&o.Segment, "segment", 0, "longest simulation in the free-run loss, in samples (default: as long as can be followed, up to 1024)")
	flags.Float64Var(&o.Decay, "decay", 1, "factor on the weight decay: more gives plans that are easier to certify, and a looser fit")
	flags.IntVar(&o.Restarts, "restarts", 0, "random starts of each kind of model (default: by the size of the problem)")
	flags.IntVar(&o.Iterations, "iterations", 0, "most steps for the model that wins the search (default: by the size of the problem)")
	flags.DurationVar(&f.timeLimit, "time-limit", 0, "stop after this long, with the best model so far")
	cobra.CheckErr(errors.Join(cmd.MarkFlagRequired("out"), cmd.MarkFlagRequired("input")))
	cmd.MarkFlagsOneRequired("state", "output")
	return cmd
}

// parse completes f.options from the flags that are text.
func (f *trainFlags) parse() (err error) {
	o := &f.options
	if f.timeLimit < 0 {
		return errors.New("--time-limit must be positive")
	}
	for _, s := range []param.Structure{param.Full, param.Triangular, param.Explicit} {
		if s.String() == f.structure {
			o.Structure = s
		}
	}
	if o.Structure == 0 {
		return fmt.Errorf("unknown structure %q", f.structure)
	}
	if f.activation != "auto" {
		o.Activation, err = ren.ParseActivation(f.activation)
		if err == nil && !o.Activation.FitsModel() {
			return fmt.Errorf("a model's activation is relu, leaky_relu:SLOPE, tanh or sigmoid, not %s", f.activation)
		}
	}
	return err
}

func (a *app) train(ctx context.Context, f *trainFlags, paths []string) error {
	began := time.Now()
	if f.timeLimit > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, f.timeLimit)
		defer cancel()
	}
	sources := paths
	if f.supply != "" {
		sources = append(slices.Clone(paths), f.supply)
		supply, err := ren.LoadSupply(f.supply)
		if err != nil {
			return err
		}
		f.options.Supply = supply
	}
	if err := a.checkOutputs([]string{f.out}, sources...); err != nil {
		return err
	}
	data, err := readData(ctx, f.selection, paths...)
	if err != nil {
		return err
	}
	data.H = cmp.Or(f.step, data.H)

	const ticks = 1000
	bar := a.progress(ticks, "training")
	f.options.Seed, f.options.Threads = a.seed, a.threads
	f.options.Progress = func(p train.Progress) {
		status := fmt.Sprintf("validation NRMSE %.3g (%s)", p.ValidationNRMSE, p.Leader)
		bar.Describe(status)
		_ = bar.Set(int(p.Done * (ticks - 1)))
		if log := a.log(); log != nil {
			fmt.Fprintf(log, "%6.2fs  %s\n", time.Since(began).Seconds(), status)
		}
	}
	fit, err := train.Fit(ctx, data, f.options)
	_ = bar.Finish()
	if err != nil && errors.Is(err, ctx.Err()) {
		return unanswered(errors.New("stopped before there was a model; nothing was saved"))
	}
	if err != nil {
		return files.Named(strings.Join(sources, ", "), err)
	}
	if err := fit.Model.Save(f.out); err != nil {
		return err
	}
	for _, warning := range fit.Warnings {
		a.warn("%s", warning)
	}
	result := newTrainResult(f.out, data, fit, time.Since(began))
	if err := a.print(result); err != nil || len(fit.Doubts) == 0 {
		return err
	}
	return unanswered(fmt.Errorf("the model is not fit for control: %s", strings.Join(fit.Doubts, "; ")))
}

type trainResult struct {
	Model           string          `json:"model"`
	ValidationNRMSE float64         `json:"validation_nrmse"`
	LinearNRMSE     float64         `json:"linear_nrmse"`
	Seconds         float64         `json:"seconds"`
	Activation      string          `json:"activation"`
	Guarantee       string          `json:"guarantee"`
	Order           int             `json:"order"`
	Hidden          int             `json:"hidden"`
	Delays          [][]int         `json:"delays"` // of each input and disturbance
	Structure       string          `json:"structure"`
	Step            float64         `json:"step"`
	Loss            string          `json:"loss"`
	Segment         int             `json:"segment,omitzero"`
	Prior           string          `json:"prior"`
	Candidates      int             `json:"candidates"`
	Iterations      int             `json:"iterations"`
	Drifts          bool            `json:"drifts"`
	Interrupted     bool            `json:"interrupted"`
	SetAside        dataset.Repairs `json:"set_aside,omitzero"`
	Doubts          []string        `json:"doubts,omitempty"`
	Warnings        []string        `json:"warnings,omitempty"`

	data *dataset.Data
	fit  *train.Result
}

func newTrainResult(path string, data *dataset.Data, fit *train.Result, took time.Duration) trainResult {
	m := fit.Model
	r := trainResult{
		Model: path, ValidationNRMSE: fit.ValidationNRMSE, Seconds: took.Seconds(),
		Activation: m.Activation.String(), Guarantee: string(train.WellPosed), Structure: fit.Structure.String(), Step: m.H,
		Loss: string(fit.Loss), Segment: fit.Segment, Prior: fit.Prior,
		Candidates: fit.Candidates, Iterations: fit.Iterations, Drifts: fit.Drifts, Interrupted: fit.Interrupted,
		LinearNRMSE: fit.LinearNRMSE, Doubts: fit.Doubts, Warnings: fit.Warnings, SetAside: data.Repairs, data: data, fit: fit,
	}
	r.Order, _, r.Hidden, _ = m.Dims()
	if m.IsLinear() {
		r.Hidden, r.Activation = 0, "linear"
	}
	r.Delays = make([][]int, len(data.Inputs)+len(data.Disturbances))
	for _, tap := range m.Wiring() {
		r.Delays[tap.Signal] = append(r.Delays[tap.Signal], tap.Delay)
	}
	if m.Guarantee != nil {
		r.Guarantee = m.Guarantee.Name
	}
	return r
}

func (r trainResult) summarize(w io.Writer) {
	r.summarizeData(w)
	if r.Hidden == 0 {
		fmt.Fprintf(w, "model\t%s, linear\n", countOf(r.Order, "state"))
	} else {
		fmt.Fprintf(w, "model\t%s, %s, %s Wv\n", countOf(r.Order, "state"), countOf(r.Hidden, r.Activation+" neuron"), r.Structure)
	}
	if r.fit.Model.Taps != nil {
		fmt.Fprintf(w, "dead time\t%s, in samples\n", r.deadTimes())
	}
	fmt.Fprintf(w, "guarantee\t%s%s\n", r.Guarantee, guaranteeDetails(r.fit.Model.Guarantee))
	if r.Hidden > 0 {
		fmt.Fprintf(w, "search\tbest of %s on held-out samples; %s prior, %s\n", countOf(r.Candidates, "candidate"), r.Prior, countOf(r.Iterations, "step"))
	}
	fmt.Fprintf(w, "validation NRMSE\t%.3g (%s", r.ValidationNRMSE, r.Loss)
	if r.Segment > 0 {
		fmt.Fprintf(w, ", up to %d samples", r.Segment)
	}
	fmt.Fprint(w, ")")
	if !math.IsInf(r.LinearNRMSE, 0) {
		fmt.Fprintf(w, "; best linear model %.3g", r.LinearNRMSE)
	}
	if r.Drifts {
		fmt.Fprint(w, "\nplant\tseems to integrate, drift or be unstable; score the model with simulate --ahead")
	}
	fmt.Fprintf(w, "\ntime\t%.2f s", r.Seconds)
	if r.Interrupted {
		fmt.Fprint(w, ", stopped early with the best model so far")
	}
	fmt.Fprintf(w, "\nsaved\t%s\n", r.Model)
}

func (r trainResult) summarizeData(w io.Writer) {
	d := r.data
	fmt.Fprintf(w, "data\t%s to %s: %d samples in %s, step %g", strings.Join(slices.Concat(d.Inputs, d.Disturbances), ", "),
		strings.Join(slices.Concat(d.States, d.Outputs), ", "), d.Len(), countOf(len(d.Records), "record"), r.Step)
	if d.H == 0 {
		fmt.Fprint(w, " (no times were found; see --time and --step)")
	}
	if r.fit.FromRest {
		fmt.Fprint(w, "; taken to start at rest")
	}
	fmt.Fprintln(w)
	summarizeRepairs(w, r.SetAside)
}

// deadTimes returns text such as "Q1 15, Q2 2 and 14".
func (r trainResult) deadTimes() string {
	var signals []string
	for i, name := range slices.Concat(r.data.Inputs, r.data.Disturbances) {
		var delays []string
		for _, delay := range r.Delays[i] {
			delays = append(delays, strconv.Itoa(delay))
		}
		signals = append(signals, name+" "+strings.Join(delays, " and "))
	}
	return strings.Join(signals, ", ")
}

func guaranteeDetails(g *ren.Guarantee) (details string) {
	if g == nil {
		return ""
	}
	switch train.Guarantee(g.Name) {
	case train.Lipschitz:
		details = fmt.Sprintf(", gain at most %.6g", math.Sqrt(g.Supply.R.At(0, 0)))
	case train.QSR:
		details = ", with the Q, S and R in the model file"
	}
	if g.Rate != 1 {
		details += fmt.Sprintf(", ρ = %g", g.Rate)
	}
	return details
}

// countOf returns n with a noun, in the plural if it must be.
func countOf(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}
