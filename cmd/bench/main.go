// Command bench times reins beside other solvers in one run and checks every
// answer. docs/performance.md describes the method.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"regexp"
	"slices"
	"time"
)

// A suite is one family of measurements. Each has a file of its own.
type suite struct {
	name, about string
	run         func(*bench) error
}

func suites() []suite {
	return []suite{
		{"sdplib", "SDPLIB: time, memory and statuses beside CSDP, SDPA and DSDP", runSDPLIB},
		{"hard", "tiny problems that break conic solvers, beside the same three", runHard},
		{"large", "large sparse SDPs, and SDPs with many constraints, beside Clarabel and SCS", runLarge},
		{"routes", "the default routes beside each backend by itself", runRoutes},
		{"kernels", "GEMM, SYRK, TRSM, Cholesky and eigenproblems beside OpenBLAS", runKernels},
		{"lpqp", "Netlib and Maros-Meszaros problems: solver time beside Clarabel", runLPQP},
		{"socp", "second-order problems of CBLIB: solver time beside Clarabel", runSOCP},
		{"exppow", "exponential and power problems of CBLIB: solver time beside Clarabel", runExpPow},
		{"mpcqp", "generated MPC-shaped QPs: solver time beside Clarabel", runMPCQP},
		{"moment", "reins plan --method moment beside CSDP, SDPA and DSDP on its export", runMoment},
		{"scaling", "moment relaxations of growing horizon and width", runScaling},
		{"gaps", "the gap that reins plan reaches on each task", runGaps},
		{"steps", "closed-loop steps beside CasADi with IPOPT and Fatrop", runSteps},
		{"rigs", "simulated rigs from their logs to closed loops, beside PIDs, from five seeds", runRigs},
		{"lipschitz", "LipSDP-Neuron beside CVXOPT, CSDP, SDPA and DSDP, and bounds on large networks", runLipschitz},
		{"complete", "the complete class of ReLU multipliers beside Clarabel", runComplete},
		{"terminal", "terminal sets of the pendulum and the cart-pole", runTerminal},
		{"python", "the installed Python package: CVXPY problems beside Clarabel, and a controller's step", runClient},
		{"train", "reins train on the reference plants and on measured records, from five seeds", runTraining},
	}
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, os.Args[1:])
	stop()
	if err != nil && !errors.Is(err, flag.ErrHelp) {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string) error {
	b := &bench{ctx: ctx, out: os.Stdout}
	flags := flag.NewFlagSet("bench", flag.ContinueOnError)
	flags.StringVar(&b.reins, "reins", "", "the reins `binary`; by default it is built from this module")
	flags.StringVar(&b.python, "python", cmp.Or(os.Getenv("REINS_PYTHON"), "python3"), "a Python `interpreter` with the peers installed ($REINS_PYTHON)")
	flags.StringVar(&b.corpus, "corpus", os.Getenv("REINS_CORPUS"), "the `folder` of reference problems ($REINS_CORPUS)")
	flags.DurationVar(&b.limit, "limit", 10*time.Minute, "stop any one program after this long")
	flags.IntVar(&b.repeat, "repeat", 3, "take the best of this many runs of a program, while they total under 3 s")
	flags.Func("run", "only the cases whose name matches this `regexp`", func(pattern string) (err error) {
		b.filter, err = regexp.Compile(pattern)
		return err
	})
	flags.Usage = func() { usage(flags) }
	if err := flags.Parse(args); err != nil {
		return err
	}
	if flags.NArg() == 0 {
		flags.Usage()
		return errors.New("name a suite, or all")
	}
	chosen, err := choose(flags.Args())
	if err != nil {
		return err
	}
	return b.runSuites(chosen)
}

func usage(flags *flag.FlagSet) {
	w := flags.Output()
	fmt.Fprint(w, "Usage: go run ./cmd/bench [flags] SUITE...\n\nExample: go run ./cmd/bench -run '^theta' -limit 30s sdplib\n\nSuites (or all):\n")
	for _, s := range suites() {
		fmt.Fprintf(w, "  %-12s %s\n", s.name, s.about)
	}
	fmt.Fprint(w, "\nFlags:\n")
	flags.PrintDefaults()
}

func choose(names []string) ([]suite, error) {
	all := suites()
	if slices.Equal(names, []string{"all"}) {
		return all, nil
	}
	var chosen []suite
	for _, name := range names {
		k := slices.IndexFunc(all, func(s suite) bool { return s.name == name })
		if k < 0 {
			return nil, fmt.Errorf("there is no suite %q; flags go first, and -help lists both", name)
		}
		chosen = append(chosen, all[k])
	}
	return chosen, nil
}
