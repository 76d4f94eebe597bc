package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/spf13/cobra"

	"github.com/reins/reins/backends"
	"github.com/reins/reins/backends/admm"
	"github.com/reins/reins/backends/conic"
	"github.com/reins/reins/internal/files"
)

func (a *app) crosscheckCommand() *cobra.Command {
	var limits solveLimits
	var names []string
	cmd := &cobra.Command{
		Use:   "crosscheck FILE",
		Short: "Solve a problem on several backends and compare the answers",
		Long: `Solve a problem on each backend, check each answer on the host, and compare the
statuses and objectives. The backends agree when at least two take the problem
and all that do answer it alike; otherwise the exit status is 1. Every backend
that is left out is named, with the reason. Each gets the whole time limit, less
the time that reading took.`,
		Example: `  reins crosscheck control1.dat-s
  reins crosscheck afiro.mps --backends native,clp`,
		Args: arguments("FILE"),
		RunE: func(cmd *cobra.Command, args []string) error {
			options, err := limits.options(a.log())
			if err != nil {
				return err
			}
			p, err := readInTime(cmd.Context(), args[0], &options)
			if errors.Is(err, errSlowReading) {
				return cmp.Or(a.print(&crosscheckReport{Reason: err.Error(), Results: []*solutionReport{}}), errUnanswered)
			}
			if err != nil {
				return err
			}
			candidates, leftOut, err := a.chooseBackends(cmd.Context(), p, names)
			if err != nil {
				return err
			}
			comparison, err := backends.CrossCheck(cmd.Context(), p, options, candidates...)
			if err != nil {
				return files.Named(args[0], err)
			}
			if err := a.print(newCrosscheckReport(p, comparison, leftOut)); err != nil || comparison.Agree {
				return err
			}
			return errUnanswered
		},
	}
	cmd.Flags().StringSliceVar(&names, "backends", nil, "`names` of the backends to compare (default all that are available and solve)")
	_ = cmd.RegisterFlagCompletionFunc("backends", a.completeBackends) // the flag exists
	a.addToleranceFlag(cmd)
	limits.addFlags(cmd)
	return cmd
}

// chooseBackends returns the named backends, which must be installed, or with
// no names all that suit p, and then also the others with the reason for each.
func (a *app) chooseBackends(ctx context.Context, p *conic.Problem, names []string) (chosen []backends.Named, leftOut []fallbackReport, err error) {
	configured, err := a.configuration()
	if err != nil {
		return nil, nil, err
	}
	if len(names) == 0 {
		for _, b := range surveyBackends(ctx, configured) {
			switch {
			case !b.solves:
				leftOut = append(leftOut, fallbackReport{b.Name, cmp.Or(b.Reason, "it only exports")})
			case b.Name == "admm" && backends.SizeOf(p).Advantage < admm.LeastAdvantage:
				// It may well fall short here, which would say nothing about the others.
				leftOut = append(leftOut, fallbackReport{b.Name, "it is for blocks with very many unknowns; name it in --backends"})
			default:
				chosen = append(chosen, b.named)
			}
		}
		return chosen, leftOut, nil
	}
	for i, name := range names {
		if slices.Contains(names[:i], name) {
			return nil, nil, fmt.Errorf("--backends names %s twice", name)
		}
		named, err := configured.Named(name)
		if err != nil {
			return nil, nil, err
		}
		// One that is installed but breaks is a finding, and not bad usage.
		if _, err := backends.Probe(ctx, named.Backend); err != nil && !errors.Is(err, backends.ErrFailed) {
			return nil, nil, fmt.Errorf("%s: %w", name, err)
		}
		chosen = append(chosen, named)
	}
	return chosen, nil, nil
}

type crosscheckReport struct {
	Agree   bool              `json:"agree"`
	Reason  string            `json:"reason,omitzero"`
	Results []*solutionReport `json:"results"`
	Skipped []fallbackReport  `json:"skipped,omitzero"`
}

func newCrosscheckReport(p *conic.Problem, c *backends.Comparison, leftOut []fallbackReport) *crosscheckReport {
	report := &crosscheckReport{Agree: c.Agree, Reason: c.Reason, Results: []*solutionReport{}, Skipped: leftOut}
	for _, outcome := range c.Outcomes {
		result := outcome.Result
		if outcome.Skipped {
			report.Skipped = append(report.Skipped, fallbackReport{outcome.Backend, outcome.Err.Error()})
			continue
		}
		if outcome.Err != nil {
			result = failedResult(p, outcome.Backend, outcome.Err)
		}
		report.Results = append(report.Results, newSolutionReport(p, result))
	}
	return report
}

func (r *crosscheckReport) summarize(w io.Writer) {
	fmt.Fprintln(w, "backend\tstatus\tobjective\terror\titerations\tseconds")
	for _, s := range r.Results {
		worst := max(s.PrimalError, s.DualError, s.Gap)
		if math.IsNaN(worst) {
			worst = s.CertificateError
		}
		fmt.Fprintf(w, "%s\t%s\t%s\t%s\t%d\t%.3g\n", s.Backend, s.Status, orDash("%.10g", s.Objective), orDash("%.1e", worst), s.Iterations, s.Seconds)
	}
	for _, skipped := range r.Skipped {
		fmt.Fprintf(w, "Skipped %s: %s.\n", skipped.Backend, oneLine(skipped.Reason))
	}
	if r.Agree {
		fmt.Fprintln(w, "The backends agree.")
	} else {
		fmt.Fprintf(w, "No agreement: %s.\n", oneLine(r.Reason))
	}
}

func orDash(format string, x float64) string {
	if math.IsNaN(x) {
		return "-"
	}
	return fmt.Sprintf(format, x)
}
