package plugins

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/reins/reins/backends"
	"github.com/reins/reins/backends/clp"
	"github.com/reins/reins/backends/conic"
)

// roles are what the test binary can be, named by its first argument.
var roles = map[string]func(){
	"actor": func() { Serve(actor{}) },
	"clp":   func() { Serve(clp.Backend{}) },
}

func TestMain(m *testing.M) {
	ServeIfChild()
	if len(os.Args) > 1 && roles[os.Args[1]] != nil {
		roles[os.Args[1]]()
		return
	}
	os.Exit(m.Run())
}

// actor is a backend that does what a problem's name says.
type actor struct{}

func (actor) Open(context.Context) (backends.Session, error) { return actor{}, nil }
func (actor) Features() conic.Features                       { return conic.Features{LMI: true, Solves: true} }
func (actor) Close() error                                   { return nil }

func (actor) Solve(ctx context.Context, p *conic.Problem, o backends.Options) (*conic.Solution, error) {
	s := &conic.Solution{Stop: conic.StopConverged, Claim: conic.Unknown, Detail: strconv.Itoa(os.Getpid())}
	if o.Log != nil {
		fmt.Fprintln(o.Log, s.Detail)
	}
	switch p.Names.Problem {
	case "panic":
		panic("on purpose")
	case "exit":
		os.Exit(3)
	case "exit and leave a child":
		child := exec.Command("sleep", "60")
		child.Stderr = os.NewFile(2, "stderr")
		_ = child.Start()
		os.Exit(3)
	case "hang":
		time.Sleep(time.Hour)
	case "long iteration":
		time.Sleep(1500 * time.Millisecond)
	case "wait":
		<-ctx.Done()
		s.Stop, s.X = conic.StopCancelled, p.Q
	case "noise":
		noise := strings.Repeat("noise", 100_000)
		fmt.Println(noise)
		fmt.Fprintln(realStdout, noise)
	case "short x":
		s.X = p.Q[1:]
	case "wrong order":
		s.Z = []*mat.SymDense{mat.NewSymDense(7, nil)}
	case "new status":
		s.Claim = "perfect"
	case "nothing":
		return nil, nil
	case "refuse":
		return nil, fmt.Errorf("not for me: %w", errors.ErrUnsupported)
	case "sum":
		s.Seconds = floats.Sum(p.Q)
	case "matrices":
		for _, block := range p.LMIs {
			z := mat.NewSymDense(block.Order, nil)
			z.SetSym(0, block.Order-1, 1)
			s.Z = append(s.Z, z)
		}
	}
	return s, nil
}

// realStdout is what C code writes to, whatever go-plugin makes of os.Stdout.
var realStdout io.Writer = os.Stdout

func script(name string) *conic.Problem {
	return &conic.Problem{Q: []float64{1, 2}, LMIs: []conic.Block{{Order: 2}}, Names: conic.Names{Problem: name}}
}

// role returns the command for one of roles. Only tests of patience may run out of it.
func role(name string) Command {
	return Command{Path: os.Args[0], Args: []string{name}, Patience: 5 * time.Minute}
}

func launch(t testing.TB, command Command) *Plugin {
	plugin := Launch(command)
	t.Cleanup(func() { _ = plugin.Close() })
	return plugin
}

func perform(t testing.TB, session backends.Session, p *conic.Problem) *conic.Solution {
	t.Helper()
	solution, err := session.Solve(t.Context(), p, backends.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return solution
}

// pid returns the process of an actor's session.
func pid(t testing.TB, session backends.Session) int {
	t.Helper()
	id, err := strconv.Atoi(perform(t, session, script("")).Detail)
	if err != nil {
		t.Fatal(err)
	}
	return id
}

// onLog is a log that calls a function, which shows that a solve has begun.
type onLog func()

func (f onLog) Write(text []byte) (int, error) {
	f()
	return len(text), nil
}

func requireFailure(t *testing.T, err error, want string) {
	t.Helper()
	if !errors.Is(err, backends.ErrFailed) || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
		t.Errorf("got %v, want one line of failure with %q", err, want)
	}
}
