package cli

import (
	"errors"
	"fmt"
	"io"
	"math"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/reins/reins/backends"
	"github.com/reins/reins/internal/files"
	"github.com/reins/reins/ren/verify"
)

func (a *app) certifyCommands() []*cobra.Command {
	return []*cobra.Command{a.certifyCommand(), a.checkCommand()}
}

type certifyFlags struct {
	options verify.Options
	out     string
}

func (a *app) certifyCommand() *cobra.Command {
	var f certifyFlags
	cmd := &cobra.Command{
		Use:   "certify PROPERTY FILE",
		Short: "Prove a property of a network, a REN or a feedback loop",
		Long: `Prove a property of a network, a REN or a feedback loop.

  PROPERTY             FILE                                METHODS
  gain, rate, margin   linear system with an activation    sector, dhd, relu, triples, complete
  lipschitz            network: ONNX, NPZ, MAT, JSON       product, fast, eclipse, layer, neuron, penalty, complete
  roa, invariant       plant with a neural controller      sector, off_by_one, norm_bound, lti_gain, delay
  attention            self-attention layers               slides, centred, jacobian, best
  small-gain           plant with self-attention
  wellposed, nonexpansive, dissipative    REN model        gain, passive, qsr (for dissipative)
  multiplier           matrix M and an activation, or a matrix Q to test for copositivity

"Certified" means that the inequality was rebuilt from the weights and proved with
a margin above rounding. "Not certified" (exit status 1) says nothing against the system.`,
		Example: `  reins certify gain loop.yaml --method relu --lift 3 --out gain.json
  reins certify lipschitz controller.onnx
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
	a.addBackendFlags(cmd)
	return cmd
}

func (a *app) certify(cmd *cobra.Command, property, path string, f certifyFlags) error {
	start := time.Now()
	problem, err := verify.Load(property, path)
	if err != nil {
		return err
	}
	session, err := a.session(cmd.Context())
	if err != nil {
		return err
	}
	f.options.Seed, f.options.Log = a.seed, a.log()
	result, err := verify.Certify(cmd.Context(), session, property, problem, f.options)
	switch {
	case errors.Is(err, backends.ErrFailed):
		return err
	case err != nil:
		return files.Named(path, err)
	}
	r := newCertifyResult(property, result, time.Since(start))
	if result.Certified && f.out != "" {
		if err := result.Certificate.Save(f.out); err != nil {
			return err
		}
		r.Certificate = f.out
	}
	if err := a.print(r); err != nil || result.Certified {
		return err
	}
	return errUnanswered
}

type certifyResult struct {
	Property    string             `json:"property"`
	Method      string             `json:"method"`
	Certified   bool               `json:"certified"`
	Bound       float64            `json:"bound"`
	LowerBound  float64            `json:"lower_bound"`
	Claim       string             `json:"claim,omitzero"`
	Reason      string             `json:"reason,omitzero"`
	Terms       map[string]float64 `json:"terms,omitempty"`
	Certificate string             `json:"certificate,omitzero"`
	Seconds     float64            `json:"seconds"`

	terms []verify.Term
}

func newCertifyResult(property string, result *verify.Result, elapsed time.Duration) certifyResult {
	r := certifyResult{
		Property: property, Method: result.Method, Certified: result.Certified,
		Bound: result.Bound, LowerBound: result.Sampled, Claim: result.Claim, Reason: result.Reason,
		Terms: map[string]float64{}, Seconds: elapsed.Seconds(), terms: result.Terms,
	}
	for _, term := range result.Terms {
		r.Terms[term.Name] = term.Value
	}
	return r
}

func (r certifyResult) summarize(w io.Writer) {
	if r.Certified {
		fmt.Fprintf(w, "certified: %s\n", r.Claim)
	} else {
		fmt.Fprintf(w, "not certified: %s\n", r.Reason)
	}
	line := func(name string, value float64, remark string) {
		if !math.IsNaN(value) && !math.IsInf(value, 0) {
			fmt.Fprintf(w, "  %s\t%.7g%s\n", name, value, remark)
		}
	}
	fmt.Fprintf(w, "  method\t%s\n", r.Method)
	line("bound", verify.RoundUp(r.Bound), "")
	line("lower bound", r.LowerBound, ", by simulation or search")
	for _, term := range r.terms {
		line(strings.TrimSpace(term.Name), term.Value, "")
	}
	if r.Certificate != "" {
		fmt.Fprintf(w, "  certificate\t%s\n", r.Certificate)
	}
	fmt.Fprintf(w, "  time\t%.3g s\n", r.Seconds)
}

func (a *app) checkCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "check CERT",
		Short: "Recheck a certificate, with no solver",
		Long: `Rebuild the inequalities of a certificate from the problem saved in it, and prove
them again. No solver runs. Exit status 1 means that the certificate is not valid.`,
		Example: `  reins certify gain loop.yaml --out gain.json
  reins check gain.json`,
		Args: arguments("CERT"),
		RunE: func(_ *cobra.Command, args []string) error {
			var r checkResult
			certificate, err := verify.LoadCertificate(args[0])
			if err == nil {
				r.Property, r.Bound = certificate.Property, &certificate.Bound
				r.Claim, err = verify.Check(certificate)
			}
			switch {
			case err == nil:
				r.Valid = true
				return a.print(r)
			case !errors.Is(err, verify.ErrInvalid):
				return err
			}
			r.Reason = err.Error()
			return errors.Join(a.print(r), errUnanswered)
		},
	}
}

type checkResult struct {
	Valid    bool     `json:"valid"`
	Property string   `json:"property,omitzero"`
	Bound    *float64 `json:"bound"`
	Claim    string   `json:"claim,omitzero"`
	Reason   string   `json:"reason,omitzero"`
}

func (r checkResult) summarize(w io.Writer) {
	if r.Valid {
		fmt.Fprintf(w, "valid: %s\n", r.Claim)
	} else {
		fmt.Fprintln(w, r.Reason)
	}
}
