// Package cli implements the commands of reins.
//
// A command prints one result with [app.print] and says how it ended through
// its error: nil exits with 0, one marked by [unanswered] with 1, and any other
// is bad usage or input and exits with 2.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/reins/reins/backends"
	"github.com/reins/reins/internal/collector"
	"github.com/reins/reins/plugins"
	"github.com/reins/reins/ren/mpc"
)

// app is what the commands share: the streams, the global flags and the backends.
type app struct {
	stdin          io.Reader
	stdout, stderr io.Writer

	json    bool
	verbose bool
	seed    uint64
	threads int

	solvers
}

// echoWindow is the time in which a second interrupt counts as the first:
// programs such as timeout send one to the process and one to its group.
const echoWindow = 200 * time.Millisecond

// Main runs the command named by the process's arguments and returns its exit status.
func Main() int {
	plugins.ServeIfChild()
	collector.Tune()

	// The first interrupt asks for the best result so far; a second ends the process.
	interrupts := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		interrupts = append(interrupts, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), interrupts...)
	defer stop()
	context.AfterFunc(ctx, func() { time.AfterFunc(echoWindow, stop) })

	// A closed pipe must be an error and not the end of the process, or unsaved work would be lost.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	a := &app{stdin: os.Stdin, stdout: newPrintable(os.Stdout), stderr: newPrintable(os.Stderr)}
	defer a.closeBackends()
	return a.exitStatus(a.rootCommand().ExecuteContext(ctx))
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "reins",
		Short: "Learn, control and verify recurrent equilibrium networks",
		Long: `Reins learns a recurrent equilibrium network (REN) from data, controls it with a
proved bound on how far each plan is from the best, and verifies neural controllers.

Exit status: 0 when the question was answered (infeasible is an answer), 1 when it
was not, 2 for bad usage or input.`,
		Example: `  reins demo
  reins solve problem.dat-s --json`,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetFlagErrorFunc(usageError)
	flags := root.PersistentFlags()
	flags.BoolVar(&a.json, "json", false, "print one JSON object in place of the summary")
	flags.BoolVarP(&a.verbose, "verbose", "v", false, "log the work on stderr")
	flags.Uint64Var(&a.seed, "seed", 1, "seed of every random choice")
	flags.IntVar(&a.threads, "threads", 0, "most threads to compute on (default all cores)")
	flags.StringVar(&a.configOptions.File, "config", "", "configuration `file` (default reins.yaml here or in the user's configuration directory)")

	addGroup(root, "Learning:", a.learnCommands()...)
	addGroup(root, "Control:", a.controlCommands()...)
	addGroup(root, "Verification:", a.certifyCommands()...)
	addGroup(root, "Conic problems:", append(a.convertCommands(), a.solveCommand(), a.crosscheckCommand(), a.backendsCommand())...)
	addGroup(root, "Studies:", a.experimentCommand())
	root.AddCommand(a.versionCommand())
	root.AddCommand(a.pythonCommands()...)
	return root
}

// addGroup lists commands under a title in the help.
func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, cmd := range commands {
		cmd.GroupID = title
	}
	root.AddCommand(commands...)
}

func usageError(cmd *cobra.Command, err error) error {
	return fmt.Errorf("%w; see '%s --help'", err, cmd.CommandPath())
}

// arguments requires one argument for each name. A last name that ends in
// "..." stands for one or more, and one in brackets is optional.
func arguments(names ...string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		repeats := len(names) > 0 && strings.HasSuffix(names[len(names)-1], "...")
		switch {
		case len(args) < len(names) && !strings.HasPrefix(names[len(args)], "["):
			return usageError(cmd, fmt.Errorf("missing %s", strings.Join(names[len(args):], " ")))
		case len(args) > len(names) && !repeats:
			return usageError(cmd, fmt.Errorf("unexpected argument %q", args[len(names)]))
		}
		return nil
	}
}

// errUnanswered exits with status 1 and no message, after a printed result
// that already says what is missing.
var errUnanswered = errors.New("not answered")

type unansweredError struct{ error }

func (e unansweredError) Unwrap() error { return e.error }

// unanswered marks an error that sound input led to, so that it exits with status 1.
func unanswered(err error) error { return unansweredError{err} }

// exitStatus prints err on one line and returns the status that it stands for.
func (a *app) exitStatus(err error) int {
	switch {
	case err == nil:
		return 0
	case errors.Is(err, errUnanswered):
		return 1
	case errors.Is(err, context.Canceled):
		err = unanswered(errors.New("interrupted"))
	}
	fmt.Fprintln(a.stderr, "reins:", oneLine(err.Error()))
	if errors.As(err, new(unansweredError)) || errors.Is(err, backends.ErrFailed) || errors.Is(err, mpc.ErrNoTerminalSet) || errors.Is(err, context.DeadlineExceeded) {
		return 1
	}
	return 2
}
