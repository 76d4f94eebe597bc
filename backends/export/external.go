package export

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reins/reins/backends"
	"github.com/reins/reins/backends/conic"
	"github.com/reins/reins/backends/problemfile"
	"github.com/reins/reins/backends/sdpa"
	"github.com/reins/reins/internal/proc"
	"github.com/reins/reins/internal/stoppable"
)

// The files in a program's directory.
const (
	problemName  = "problem.dat-s"
	solutionName = "solution"
)

// program describes an external solver of SDPA files.
type program struct {
	name          string
	debianPackage string
	arguments     []string
	parameterFile string
	// parameters returns the contents of the parameter file for each attempt.
	// The next is tried when one leaves the problem unanswered.
	parameters func(tolerance float64, iterations int) []string
	// outcome reads how a run ended from what it printed and its exit status.
	outcome func(output string, status int) (outcome, error)
}

type outcome struct {
	iterations int
	remark     string
}

// open finds the program at path, or by its name on PATH.
func (g program) open(path string) (backends.Session, error) {
	found, err := exec.LookPath(cmp.Or(path, g.name))
	if err == nil {
		found, err = filepath.Abs(found)
	}
	if err != nil {
		return nil, fmt.Errorf("the program %s is missing; on Debian or Ubuntu, run: apt install %s", cmp.Or(path, g.name), g.debianPackage)
	}
	return session{solving(sdpa.Features()), func(ctx context.Context, p *conic.Problem, o backends.Options) (*conic.Solution, error) {
		return g.solve(ctx, found, p, o)
	}}, nil
}

// solve runs the program in a fresh directory, since it reads its parameters
// from the one it is in. It writes a solution only at its end, so one that is
// stopped leaves no iterate.
func (g program) solve(ctx context.Context, path string, p *conic.Problem, o backends.Options) (*conic.Solution, error) {
	form, err := stoppable.Call(ctx, func() (*sdpa.Form, error) { return newForm(p) })
	if err != nil {
		return nil, err
	}
	directory, remove, err := proc.TempDir("reins-" + g.name)
	if err != nil {
		return nil, g.failed(err)
	}
	defer remove()
	if err := problemfile.WriteForm(ctx, filepath.Join(directory, problemName), form); err != nil {
		return nil, g.failed(err)
	}

	var best *conic.Solution
	var bestError float64
	quadratic := len(p.P.Value) > 0
	for _, parameters := range g.attempts(o, quadratic) {
		var solution *conic.Solution
		solution, err = g.run(ctx, path, directory, parameters, form, o)
		if err == nil {
			r := conic.Check(p, solution, o.Tolerance)
			if solution.Stop == conic.StopLimit || r.Ray != nil || r.Status.Answered() && (!quadratic || r.Status != conic.Inaccurate) {
				return solution, nil
			}
			if worst := max(r.PrimalError, r.DualError, r.Gap); best == nil || worst < bestError || math.IsNaN(bestError) {
				best, bestError = solution, worst
			}
		}
		if ctx.Err() != nil {
			best = cmp.Or(best, &conic.Solution{Claim: conic.Unknown})
			best.Stop = conic.StopLimit
			break
		}
	}
	if best == nil {
		return nil, g.failed(err)
	}
	return best, nil
}

// attempts returns the parameter files to try. In conic form the error of a
// QP's x is about the square root of the gap, so a QP asks for more at first.
func (g program) attempts(o backends.Options, quadratic bool) []string {
	tolerance, iterations := cmp.Or(o.Tolerance, conic.DefaultTolerance), cmp.Or(o.MaxIterations, 100)
	if !quadratic {
		return g.parameters(tolerance, iterations)
	}
	return slices.Concat(g.parameters(tolerance/1e5, iterations)[:1], g.parameters(tolerance/1e2, iterations)[:1], g.parameters(tolerance, iterations))
}

func (g program) run(ctx context.Context, path, directory, parameters string, form *sdpa.Form, o backends.Options) (*conic.Solution, error) {
	if err := os.WriteFile(filepath.Join(directory, g.parameterFile), []byte(parameters), 0o600); err != nil {
		return nil, err
	}
	_ = os.Remove(filepath.Join(directory, solutionName)) // an earlier attempt's, if any
	var output bytes.Buffer
	cmd := exec.Command(path, g.arguments...)
	cmd.Dir, cmd.Stdout = directory, io.MultiWriter(&output, cmp.Or(o.Log, io.Discard))
	cmd.Stderr = cmd.Stdout
	status := 0
	if err := proc.Run(ctx, cmd); err != nil {
		exit, ok := errors.AsType[*exec.ExitError](err)
		if !ok || !exit.Exited() {
			return nil, err
		}
		status = exit.ExitCode()
	}
	end, err := g.outcome(output.String(), status)
	if err != nil {
		lines := strings.Split(strings.TrimSpace(output.String()), "\n")
		return nil, fmt.Errorf("%w; its last words were %.200q", err, lines[len(lines)-1])
	}
	solution, err := problemfile.ReadWith(ctx, filepath.Join(directory, solutionName), func(r *bufio.Reader) (*conic.Solution, error) {
		return form.ReadSolution(r, o.Tolerance)
	})
	if err != nil { // a run that breaks down prints NaN
		solution = &conic.Solution{Stop: conic.StopStalled, Claim: conic.Unknown}
		end.remark += "; no usable solution: " + strings.TrimPrefix(err.Error(), directory+string(filepath.Separator))
	}
	if solution.Stop == conic.StopStalled && o.MaxIterations > 0 && end.iterations >= o.MaxIterations {
		solution.Stop = conic.StopLimit
	}
	solution.Iterations, solution.Detail = end.iterations, g.name+": "+end.remark
	return solution, nil
}

func (g program) failed(err error) error {
	return fmt.Errorf("%w: %s: %w", backends.ErrFailed, g.name, err)
}

// lastField returns the word after the last label in output, or "".
func lastField(output, label string) string {
	at := strings.LastIndex(output, label)
	if at < 0 {
		return ""
	}
	word := strings.TrimLeft(output[at+len(label):], " =")
	return word[:strings.IndexAny(word+" ", " \r\n")]
}
