package cli

import (
	"context"
	"errors"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/reins/reins/backends"
	"github.com/reins/reins/backends/conic"
	"github.com/reins/reins/backends/problemfile"
	"github.com/reins/reins/internal/files"
)

func (a *app) solveCommand() *cobra.Command {
	var limits solveLimits
	var withValues bool
	cmd := &cobra.Command{
		Use:   "solve FILE",
		Short: "Solve a conic problem from an SDPA, MPS or CBF file",
		Long: `Solve the problem in a .dat-s, .dat, .mps, .qps or .cbf file, gzipped or not.

The status is never the backend's word: reins recomputes the residuals, or the
certificate, from the problem's own data. It is optimal, inaccurate, infeasible,
unbounded, exported, or unknown (exit status 1). Ctrl-C and the limits stop the
solver and report its best iterate.`,
		Example: `  reins solve control1.dat-s
  reins solve afiro.mps --backend clp --values
  reins solve theta6.dat-s.gz --time-limit 30s --verbose`,
		Args: arguments("FILE"),
		RunE: func(cmd *cobra.Command, args []string) error {
			options, err := limits.options(a.log())
			if err != nil {
				return err
			}
			options.Partial = !withValues
			a.warmBackend()
			p, err := readInTime(cmd.Context(), args[0], &options)
			if errors.Is(err, errSlowReading) {
				result := failedResult(&conic.Problem{}, "none", err)
				result.Stop = conic.StopLimit
				return a.printSolution(&conic.Problem{}, result, false)
			}
			if err != nil {
				return err
			}
			result, err := a.solve(cmd.Context(), args[0], p, options)
			if err == nil {
				return a.printSolution(p, result, withValues)
			}
			if a.json && errors.Is(err, backends.ErrFailed) {
				_ = a.print(newSolutionReport(p, failedResult(p, a.configOptions.Backend, err))) // err matters more
			}
			return err
		},
	}
	a.addBackendFlags(cmd)
	limits.addFlags(cmd)
	cmd.Flags().BoolVar(&withValues, "values", false, "also print the variables and multipliers by name")
	return cmd
}

var errSlowReading = errors.New("the time limit passed while the file was being read")

// readInTime reads a problem, and takes the time that it needs off the limit.
func readInTime(ctx context.Context, path string, o *backends.Options) (*conic.Problem, error) {
	if o.TimeLimit == 0 {
		return problemfile.ReadContext(ctx, path)
	}
	const leastReading = 500 * time.Millisecond // so that a small file's faults are always named
	start := time.Now()
	limited, cancel := context.WithTimeout(ctx, max(o.TimeLimit, leastReading))
	defer cancel()
	p, err := problemfile.ReadContext(limited, path)
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, errSlowReading
	}
	*o = o.Since(start)
	return p, err
}

// solve solves the problem from a file on the configured backend.
func (a *app) solve(ctx context.Context, path string, p *conic.Problem, o backends.Options) (*backends.Result, error) {
	session, err := a.session(ctx)
	if err != nil {
		return nil, err
	}
	if o.Log == nil && term.IsTerminal(int(os.Stderr.Fd())) {
		ticker := a.startTicker()
		defer ticker.stop()
		o.Log = ticker
	}
	result, err := backends.Solve(ctx, session, p, o)
	return result, files.Named(path, err)
}

// solveLimits are the flags that bound one conic solve.
type solveLimits struct {
	time       time.Duration
	iterations int
}

func (l *solveLimits) addFlags(cmd *cobra.Command) {
	cmd.Flags().DurationVar(&l.time, "time-limit", 0, "stop a solve after this long, as in 30s (default none)")
	cmd.Flags().IntVar(&l.iterations, "max-iterations", 0, "stop a solve after this many iterations (default the backend's)")
}

func (l *solveLimits) options(log io.Writer) (backends.Options, error) {
	if l.time < 0 || l.iterations < 0 {
		return backends.Options{}, errors.New("--time-limit and --max-iterations cannot be negative")
	}
	return backends.Options{TimeLimit: l.time, MaxIterations: l.iterations, Log: log}, nil
}
