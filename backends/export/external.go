package export

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/reins/reins/backends"
	"github.com/reins/reins/backends/conic"
	"github.com/reins/reins/backends/problemfile"
	"github.com/reins/reins/backends/sdpa"
	"github.com/reins/reins/internal/proc"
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
	return session{sdpaFeatures(true), func(ctx context.Context, p *conic.Problem, o backends.Options) (*conic.Solution, error) {
		return g.solve(ctx, found, p, o)
	}}, nil
}

// solve runs the program in a fresh directory, since it reads its parameters
// from the one it is in. It writes a solution only at its end, so one that is
// stopped leaves no iterate.
func (g program) solve(ctx context.Context, path string, p *conic.Problem, o backends.Options) (*conic.Solution, error) {
	limited := ctx
	if o.TimeLimit > 0 {
		var cancel context.CancelFunc
		limited, cancel = context.WithTimeout(ctx, o.TimeLimit)
		defer cancel()
	}
	form, err := newForm(p)
	if err != nil {
		return nil, err
	}
	directory, err := os.MkdirTemp("", "reins-"+g.name)
	if err != nil {
		return nil, g.failed(err)
	}
	defer func() { _ = os.RemoveAll(directory) }() // a leftover does not spoil the answer
	if err := problemfile.WriteForm(filepath.Join(directory, problemName), form); err != nil {
		return nil, g.failed(err)
	}

	o.Tolerance, o.MaxIterations = cmp.Or(o.Tolerance, conic.DefaultTolerance), cmp.Or(o.MaxIterations, 100)
	var solution *conic.Solution
	for _, parameters := range g.parameters(o.Tolerance, o.MaxIterations) {
		solution, err = g.run(limited, path, directory, parameters, form, o)
		switch {
		case ctx.Err() != nil && err != nil:
			return &conic.Solution{Stop: conic.StopCancelled, Claim: conic.Unknown}, nil
		case limited.Err() != nil && err != nil:
			return &conic.Solution{Stop: conic.StopLimit, Claim: conic.Unknown}, nil
		case err != nil:
			return nil, g.failed(err)
		case solution.Stop != conic.StopStalled:
			return solution, nil
		}
	}
	return solution, nil
}

func (g program) run(ctx context.Context, path, directory, parameters string, form *sdpa.Form, o backends.Options) (*conic.Solution, error) {
	if err := os.WriteFile(filepath.Join(directory, g.parameterFile), []byte(parameters), 0o600); err != nil {
		return nil, err
	}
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
	solution, err := readSolution(filepath.Join(directory, solutionName), form, o.Tolerance)
	if err != nil { // a run that breaks down prints NaN
		solution = &conic.Solution{Stop: conic.StopStalled, Claim: conic.Unknown}
		end.remark += "; no usable solution: " + strings.TrimPrefix(err.Error(), directory+string(filepath.Separator))
	}
	if solution.Stop == conic.StopStalled && end.iterations >= o.MaxIterations {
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
