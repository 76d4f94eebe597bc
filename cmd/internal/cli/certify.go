package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/reins/reins/backends"
	"github.com/reins/reins/internal/files"
	"github.com/reins/reins/ren"
	"github.com/reins/reins/ren/network"
	"github.com/reins/reins/ren/verify"
	"github.com/reins/reins/ren/verify/attention"
	"github.com/reins/reins/ren/verify/incremental"
	"github.com/reins/reins/ren/verify/proof"
	"github.com/reins/reins/ren/verify/region"
)

func (a *app) certifyCommands() []*cobra.Command {
	return []*cobra.Command{a.certifyCommand(), a.checkCommand()}
}

type certifyFlags struct {
	options           verify.Options
	out, plot, supply string
	network           networkFlags
	eps               float64
	maxDelay          int
}

// apply sets the parts of the problem that flags override. It refuses a flag that
// does not belong to the property.
func (f certifyFlags) apply(given func(flag string) bool, property string, problem proof.Problem) error {
	for _, use := range [][]string{
		{"eps", "attention", "small-gain"}, {"max-delay", "roa"}, {"plot", "roa", "invariant"}, {"supply", "dissipative"},
		{"activation", "lipschitz"}, {"output", "lipschitz"}, {"centre", "lipschitz"}, {"radius", "lipschitz"},
	} {
		if given(use[0]) && !slices.Contains(use[1:], property) {
			return fmt.Errorf("--%s applies only to %s", use[0], strings.Join(use[1:], " and "))
		}
	}
	switch {
	case f.options.Lift < 1:
		return errors.New("--lift must be at least 1")
	case f.options.Lift > 1 && !slices.Contains([]string{"gain", "rate", "margin"}, property):
		return errors.New("--lift applies only to gain, rate and margin")
	}
	switch p := problem.(type) {
	case *attention.Loop:
		return f.apply(given, property, &p.Transformer)
	case *attention.Transformer:
		if given("eps") {
			p.Eps = f.eps
		}
	case *region.Feedback:
		if given("max-delay") {
			p.MaxDelay = f.maxDelay
		}
	case *incremental.Problem:
		if f.supply != "" {
			var err error
			p.Supply, err = ren.LoadSupply(f.supply)
			return err
		}
	}
	return nil
}

// load reads the problem, and says from which files.
func (f certifyFlags) load(ctx context.Context, property, path string) (proof.Problem, network.Source, error) {
	if property == "lipschitz" {
		return f.network.load(ctx, path)
	}
	problem, named, err := verify.Load(ctx, property, path)
	return problem, network.Source{Files: named}, err
}

func (a *app) certifyCommand() *cobra.Command {
	var f certifyFlags
	cmd := &cobra.Command{
		Use:   "certify PROPERTY FILE",
		Short: "Prove a property of a network, a REN or a feedback loop",
		Long: `Prove a property of a network, a REN or a feedback loop.

  PROPERTY             FILE                                METHODS
  gain, rate, margin   linear system with an activation    sector, dhd, relu, triples, complete
  lipschitz            network: ONNX, NPZ, MAT, JSON       product, jacobian, fast, eclipse, layer, neuron, penalty, complete
  roa, invariant       plant with a neural controller      sector, off_by_one, norm_bound, lti_gain, delay
  attention            self-attention layers               slides, centred, jacobian, best
  small-gain           plant with self-attention
  wellposed, nonexpansive, dissipative    REN model        gain, passive, qsr (for dissipative)
  terminal             control task, as for plan
  multiplier           matrix M and an activation, or a matrix Q to test for copositivity

"Certified" means that the inequality was rebuilt from the weights and proved with
a margin above rounding. "Not certified" (exit status 1) says nothing against the system.`,
		Example: `  reins certify gain loop.yaml --method relu --lift 3 --out gain.json
  reins certify lipschitz controller.onnx --centre 0,0 --radius 0.1
  reins certify roa pendulum.yaml --plot region.html
  reins certify nonexpansive model.json`,
		Args: arguments("PROPERTY", "FILE"),
		ValidArgsFunction: func(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
			if len(args) == 0 {
				return verify.Properties(), cobra.ShellCompDirectiveNoFileComp
			}
			return nil, cobra.ShellCompDirectiveDefault
		},
		RunE: func(cmd *cobra.Command, args []string) error { return a.certify(cmd, args[0], args[1], f) },
	}
	flags := cmd.Flags()
	flags.StringVar(&f.options.Method, "method", "", "`name` of the method (default the tightest that fits the size)")
	flags.IntVar(&f.options.Lift, "lift", 1, "steps taken at once by gain, rate and margin; more is tighter and slower")
	flags.StringVar(&f.out, "out", "", "save the certificate, with the problem, in this `file`")
	flags.StringVar(&f.plot, "plot", "", "draw the region of roa or invariant in this HTML or SVG `file`")
	flags.StringVar(&f.supply, "supply", "", "`file` with the Q, S and R of dissipative")
	f.network.add(cmd)
	flags.Float64Var(&f.eps, "eps", 0, "size of the change to the input of attention or small-gain, in place of the file's")
	flags.IntVar(&f.maxDelay, "max-delay", 0, "longest input delay of roa, in `steps`, in place of the file's")
	a.addBackendFlags(cmd)
	return cmd
}

func (a *app) certify(cmd *cobra.Command, property, path string, f certifyFlags) error {
	start := time.Now()
	if !slices.Contains([]string{"attention", "small-gain", "multiplier", "lipschitz"}, property) { // which may not solve
		a.warmBackend()
	}
	problem, source, err := f.load(cmd.Context(), property, path)
	if err != nil {
		return err
	}
	if err := a.checkOutputs([]string{f.out, f.plot}, append(source.Files, path, f.supply)...); err != nil {
		return err
	}
	if err := f.apply(cmd.Flags().Changed, property, problem); err != nil {
		return err
	}
	session, err := a.session(cmd.Context())
	if err != nil {
		return err
	}
	f.options.Seed, f.options.Threads, f.options.Log = a.seed, a.threads, a.log()
	bar := a.progress(-1, "searching")
	f.options.Progress = func(bound float64) {
		if bound < math.Inf(1) {
			bar.Describe(fmt.Sprintf("bound %.5g so far; Ctrl-C keeps it", bound))
		}
	}
	result, err := verify.Certify(cmd.Context(), session, property, problem, f.options)
	_ = bar.Finish() // only a display
	switch {
	case errors.Is(err, backends.ErrFailed):
		return err
	case err != nil:
		return files.Named(path, err)
	}
	r := newCertifyResult(property, result, time.Since(start))
	r.addSource(source)
	saveErr := f.save(cmd.Context(), r, result)
	if err := cmp.Or(a.print(r), saveErr); err != nil || r.Certified || r.Counterexample != nil {
		return err
	}
	return errUnanswered
}

// save writes the certificate and the plot that were asked for, and names them in r.
func (f certifyFlags) save(ctx context.Context, r *certifyResult, result proof.Result) error {
	if r.Certified && f.out != "" {
		if err := result.Outcome().Certificate.Save(ctx, f.out); err != nil {
			return err
		}
		r.Certificate = f.out
	}
	if found, ok := result.(*region.Result); ok && r.Certified && f.plot != "" {
		if err := saveRegion(f.plot, found); err != nil {
			return err
		}
		r.Plot = f.plot
	}
	return nil
}
