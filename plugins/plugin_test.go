package plugins

import (
	"context"
	"errors"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"gonum.org/v1/gonum/mat"

	"github.com/reins/reins/backends"
	"github.com/reins/reins/backends/backendtest"
	"github.com/reins/reins/backends/clp"
	"github.com/reins/reins/backends/conic"
)

func launchBuiltin(t testing.TB, builtin Builtin) *Plugin {
	t.Helper()
	if _, err := backends.Probe(t.Context(), builtin); err != nil {
		t.Skip(err)
	}
	command, err := builtin.Command()
	if err != nil {
		t.Fatal(err)
	}
	return launch(t, command)
}

func TestConformance(t *testing.T) {
	for _, name := range []string{"native", "csdp", "sdpa"} {
		// How close the external programs get depends on the BLAS that they are linked with.
		config := backendtest.Config{AllowInaccurate: name != "native"}
		t.Run(name, func(t *testing.T) { backendtest.Run(t, launchBuiltin(t, Builtin{Name: name}), config) })
	}
	t.Run("admm", func(t *testing.T) {
		admm := launchBuiltin(t, Builtin{Name: "native"}).ADMM()
		if method := backendtest.Open(t, admm).Features().Method; method != conic.FirstOrder {
			t.Fatalf("the method is %q", method)
		}
		backendtest.Run(t, admm, backendtest.Config{})
	})
	t.Run("clp", func(t *testing.T) {
		if _, err := backends.Probe(t.Context(), clp.Backend{}); err != nil {
			t.Skip(err)
		}
		backendtest.Run(t, launch(t, role("clp")), backendtest.Config{})
	})
}

func TestThirdPartyExample(t *testing.T) {
	path := filepath.Join(t.TempDir(), "reins-backend-kkt.exe")
	if output, err := exec.Command("go", "build", "-ldflags=-w", "-o", path, "./example/reins-backend-kkt").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	plugin := launch(t, Command{Path: path})
	backendtest.Run(t, plugin, backendtest.Config{})

	c := backendtest.Feasible(1, backendtest.Shape{Variables: 10, Equalities: 6, Quadratic: true})
	backendtest.Agree(t, c.Problem, backends.Named{Name: "kkt", Backend: plugin}, backends.Named{Name: "native", Backend: Builtin{Name: "native"}})

	output, err := exec.Command(path).CombinedOutput()
	if err == nil || !strings.Contains(string(output), "is a backend for reins") {
		t.Errorf("run by hand, it said %q and ended with %v", output, err)
	}
}

func TestIsolationChangesNoBit(t *testing.T) {
	native := Builtin{Name: "native"}
	inside, outside := backendtest.Open(t, native), backendtest.Open(t, launchBuiltin(t, native))
	if inside.Features() != outside.Features() {
		t.Errorf("the features are %+v, want %+v", outside.Features(), inside.Features())
	}
	for _, c := range backendtest.Cases() {
		if inside.Features().Admit("native", c.Problem) != nil {
			continue
		}
		want, got := perform(t, inside, c.Problem), perform(t, outside, c.Problem)
		if !slices.Equal(got.X, want.X) || !slices.Equal(got.Y, want.Y) || got.Iterations != want.Iterations ||
			!slices.EqualFunc(slices.Concat(got.PSD, got.Z), slices.Concat(want.PSD, want.Z), func(a, b *mat.SymDense) bool { return mat.Equal(a, b) }) {
			t.Errorf("%s: the solutions differ", c.Name)
		}
	}
}

func TestSessionsShareOneProcess(t *testing.T) {
	plugin := launch(t, role("actor"))
	want := pid(t, backendtest.Open(t, plugin))
	var group sync.WaitGroup
	for i := range 32 {
		session := backendtest.Open(t, plugin)
		group.Go(func() {
			for j := range 20 {
				p := &conic.Problem{Q: slices.Repeat([]float64{float64(i)}, 500*j), Names: conic.Names{Problem: "sum"}}
				s, err := session.Solve(t.Context(), p, backends.Options{})
				if err != nil || s.Seconds != float64(500*i*j) || s.Detail != strconv.Itoa(want) {
					t.Errorf("session %d, solve %d: got %+v and %v", i, j, s, err)
				}
			}
		})
	}
	group.Wait()
}

func TestLargeProblemAndSolution(t *testing.T) {
	if testing.Short() {
		t.Skip("it moves 200 MB")
	}
	session := backendtest.Open(t, launch(t, role("actor")))
	const count = 200 << 20 / 8
	p := &conic.Problem{Q: make([]float64, count), Names: conic.Names{Problem: "sum"}}
	p.Q[0], p.Q[count/2], p.Q[count-1] = 1, 2, 4
	p.Names.Variables = []conic.Span{{Name: strings.Repeat("x", 5<<20), Len: count}} // past gRPC's default limit
	if sum := perform(t, session, p).Seconds; sum != 7 {
		t.Errorf("the plugin received a sum of %v", sum)
	}
	z := perform(t, session, &conic.Problem{LMIs: []conic.Block{{Order: 2000}}, Names: conic.Names{Problem: "matrices"}}).Z[0]
	if z.At(1999, 0) != 1 || mat.Sum(z) != 2 {
		t.Error("the matrix changed on its way")
	}
}

func TestCancellingReturnsTheBestIterate(t *testing.T) {
	session := backendtest.Open(t, launch(t, role("actor")))
	before := pid(t, session)
	ctx, cancel := context.WithCancel(t.Context())
	s, err := session.Solve(ctx, script("wait"), backends.Options{Log: onLog(cancel)})
	if err != nil || s.Stop != conic.StopCancelled || len(s.X) != 2 {
		t.Errorf("cancelled: got %+v and %v", s, err)
	}
	s, err = session.Solve(t.Context(), script("wait"), backends.Options{TimeLimit: time.Millisecond})
	if err != nil || s.Stop != conic.StopLimit || len(s.X) != 2 {
		t.Errorf("at a time limit that the backend ignores: got %+v and %v", s, err)
	}
	if pid(t, session) != before {
		t.Error("the process was replaced")
	}
}

// A cancellation that comes as a solve ends must not reach the next one.
func TestLateCancellation(t *testing.T) {
	session := backendtest.Open(t, launchBuiltin(t, Builtin{Name: "native"}))
	c := backendtest.Feasible(1, backendtest.Shape{Variables: 3, Inequalities: 6})
	for delay := range time.Duration(200) {
		ctx, cancel := context.WithTimeout(t.Context(), delay*2*time.Microsecond)
		_, err := session.Solve(ctx, c.Problem, backends.Options{})
		cancel()
		if err == nil {
			_, err = backendtest.Config{}.Solve(t.Context(), session, c)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
}

func TestErrorsKeepTheirKindAndTheProcess(t *testing.T) {
	session := backendtest.Open(t, launch(t, role("actor")))
	before := pid(t, session)
	_, err := session.Solve(t.Context(), script("refuse"), backends.Options{})
	if !errors.Is(err, errors.ErrUnsupported) || errors.Is(err, backends.ErrFailed) || !strings.HasPrefix(err.Error(), "not for me") {
		t.Errorf("got %v", err)
	}
	_, err = session.Solve(t.Context(), script("nothing"), backends.Options{})
	requireFailure(t, err, "no solution")
	if pid(t, session) != before {
		t.Error("the process was replaced")
	}
}

func TestOpenSaysWhatIsMissing(t *testing.T) {
	command, err := Builtin{Name: "csdp", Program: "no-such-csdp"}.Command()
	if err != nil {
		t.Fatal(err)
	}
	if _, err := launch(t, command).Open(t.Context()); err == nil || !strings.Contains(err.Error(), "apt install") {
		t.Errorf("got %v", err)
	}
}

func TestWithoutServeIfChild(t *testing.T) {
	selfServing.Store(false)
	defer selfServing.Store(true)
	t.Setenv("PATH", t.TempDir())
	if _, err := (Builtin{Name: "native"}).Command(); err == nil || !strings.Contains(err.Error(), "ServeIfChild") {
		t.Errorf("got %v", err)
	}
}

func TestClosedPluginStaysClosed(t *testing.T) {
	plugin := Launch(role("actor"))
	session := backendtest.Open(t, plugin)
	if err := errors.Join(plugin.Close(), plugin.Close()); err != nil {
		t.Error(err)
	}
	_, err := session.Solve(t.Context(), script(""), backends.Options{})
	requireFailure(t, err, "was closed")
}

func BenchmarkStart(b *testing.B) {
	for b.Loop() {
		plugin := Launch(role("actor"))
		perform(b, backendtest.Open(b, plugin), script(""))
		b.StopTimer()
		_ = plugin.Close()
		b.StartTimer()
	}
}

func BenchmarkOpen(b *testing.B) {
	plugin := launch(b, role("actor"))
	backendtest.Open(b, plugin)
	for b.Loop() {
		if _, err := backends.Probe(b.Context(), plugin); err != nil {
			b.Fatal(err)
		}
	}
}

// BenchmarkSolve times the boundary alone: the backend does nothing.
func BenchmarkSolve(b *testing.B) {
	session := backendtest.Open(b, launch(b, role("actor")))
	blocks := slices.Repeat([]conic.Block{{Order: 10, Terms: make([]conic.Term, 200)}}, 20)
	for _, c := range []struct {
		name    string
		problem conic.Problem
	}{
		{"empty", conic.Problem{}},
		{"100KB", conic.Problem{Q: make([]float64, 2500), LMIs: blocks, Names: conic.Names{Problem: "matrices"}}},
		{"200MB", conic.Problem{Q: make([]float64, 25e6)}},
		{"order5000", conic.Problem{LMIs: []conic.Block{{Order: 5000}}, Names: conic.Names{Problem: "matrices"}}},
	} {
		b.Run(c.name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				perform(b, session, &c.problem)
			}
		})
	}
}
