package export

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/reins/reins/backends"
	"github.com/reins/reins/backends/backendtest"
	"github.com/reins/reins/backends/conic"
	"github.com/reins/reins/backends/internal/formattest"
	"github.com/reins/reins/backends/problemfile"
	"github.com/reins/reins/backends/sdpa"
)

// eachProgram runs test on the programs that are installed.
func eachProgram(t *testing.T, test func(*testing.T, backends.Backend)) {
	t.Setenv("OPENBLAS_NUM_THREADS", "1") // starting threads takes longer than these problems
	for name, backend := range map[string]backends.Backend{"csdp": CSDP{}, "sdpa": SDPA{}} {
		t.Run(name, func(t *testing.T) {
			if _, err := backend.Open(t.Context()); err != nil {
				t.Skip(err)
			}
			test(t, backend)
		})
	}
}

func TestConformance(t *testing.T) {
	eachProgram(t, func(t *testing.T, backend backends.Backend) {
		backendtest.Run(t, backend, backendtest.Config{AllowInaccurate: true})
	})
}

func parse(t *testing.T, text string) *conic.Problem {
	t.Helper()
	p, err := sdpa.Read(strings.NewReader(strings.ReplaceAll(text, ";", "\n")))
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// hyperbola is the entries of [x1 1; 1 x2] ⪰ 0.
const hyperbola = ";0 1 1 2 -1;1 1 1 1 1;2 1 2 2 1"

func TestTraps(t *testing.T) {
	eachProgram(t, func(t *testing.T, backend backends.Backend) {
		for name, c := range map[string]struct {
			text string
			want formattest.Reference
		}{
			"SDPA reads .1 as 1":              {"2;1;2;.1 .4" + hyperbola, formattest.Optimal(0.4)},
			"CSDP rejects an unused variable": {"3;1;2;1 4 0" + hyperbola, formattest.Optimal(4)},
			"CSDP rejects m = 0":              {"0;1;2;0 1 1 1 -1", formattest.Optimal(0)},
			"beyond SDPA's default bounds":    {"2;1;2;1 1;0 1 1 2 -1e6;1 1 1 1 1;2 1 2 2 1", formattest.Optimal(2e6)},
			"CSDP's perturbation moves it":    {"2;2;2 -1;1 4" + hyperbola + ";0 2 1 1 -1e12;1 2 1 1 -1", formattest.Optimal(4)},
			"infeasible, in the file's sense": {"2;2;2 -1;1 4" + hyperbola + ";0 2 1 1 1;1 2 1 1 -1", formattest.Reference{Status: conic.Infeasible}},
			"unbounded, in the file's sense":  {"2;1;2;-1 4" + hyperbola, formattest.Reference{Status: conic.Unbounded}},
		} {
			t.Run(name, func(t *testing.T) {
				if _, isSDPA := backend.(SDPA); isSDPA && strings.Contains(name, "perturbation") {
					t.Skip("SDPA cannot solve this one")
				}
				formattest.Expect(t, backend, parse(t, c.text), c.want)
			})
		}
	})
}

func TestProgramsRunInAFreshDirectory(t *testing.T) {
	here, temporary := t.TempDir(), t.TempDir()
	t.Chdir(here)
	t.Setenv("TMPDIR", temporary)
	for name, content := range map[string]string{"param.csdp": "maxiter=1\n", "param.sdpa": "1 maxIteration\n"} {
		if err := os.WriteFile(name, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	eachProgram(t, func(t *testing.T, backend backends.Backend) {
		formattest.Expect(t, backend, parse(t, "2;1;2;1 4"+hyperbola), formattest.Optimal(4))
	})
	if got := append(list(t, here), list(t, temporary)...); len(got) != 2 {
		t.Errorf("the directories hold %v", got)
	}
}

func TestMissingProgramSaysHowToGetIt(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	for backend, want := range map[backends.Backend]string{CSDP{}: "apt install coinor-csdp", SDPA{}: "apt install sdpa"} {
		if _, err := backend.Open(t.Context()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// script returns the path of a stand-in for a program.
func script(t *testing.T, body string) string {
	if runtime.GOOS == "windows" {
		t.Skip("the stand-in is a shell script")
	}
	path := filepath.Join(t.TempDir(), "solver")
	if err := os.WriteFile(path, []byte("#!/bin/sh\n"+body), 0o700); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestFaultyPrograms(t *testing.T) {
	p := parse(t, "2;1;2;1 4"+hyperbola)
	solve := func(ctx context.Context, backend backends.Backend, o backends.Options) (*backends.Result, error) {
		return backends.Solve(ctx, backendtest.Open(t, backend), p, o)
	}
	for backend, want := range map[backends.Backend]string{
		CSDP{script(t, "echo bad input; exit 206")}: `exit status 206; its last words were "bad input"`,
		CSDP{script(t, "kill -KILL $$")}:            "signal: killed",
		SDPA{script(t, "echo cannot read")}:         `it ended without a result; its last words were "cannot read"`,
	} {
		if _, err := solve(t.Context(), backend, backends.Options{}); !errors.Is(err, backends.ErrFailed) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	for _, body := range []string{"exit 0", "echo 1 1 > $2", "echo nan nan > $2"} {
		if r, err := solve(t.Context(), CSDP{script(t, body)}, backends.Options{}); err != nil || r.Status != conic.Unknown {
			t.Errorf("%q: got %+v, %v", body, r, err)
		}
	}

	hung := CSDP{script(t, "exec sleep 60")}
	if r, err := solve(t.Context(), hung, backends.Options{TimeLimit: 50 * time.Millisecond}); err != nil || r.Stop != conic.StopLimit {
		t.Errorf("at the time limit: got %+v, %v", r, err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if r, err := solve(ctx, hung, backends.Options{}); err != nil || r.Stop != conic.StopCancelled {
		t.Errorf("when cancelled: got %+v, %v", r, err)
	}
}

func TestCorpus(t *testing.T) {
	chosen := " theta1.dat-s control1.dat-s truss1.dat-s infp1.dat-s infd1.dat-s afiro.mps adlittle.mps kb2.mps galenet.mps HS51.QPS GENHS28.QPS "
	references := append(formattest.Corpus(t, "sdplib"), formattest.Corpus(t, "lpqp")...)
	eachProgram(t, func(t *testing.T, backend backends.Backend) {
		for _, want := range references {
			if name := filepath.Base(want.Path); strings.Contains(chosen, " "+name+" ") {
				t.Run(name, func(t *testing.T) {
					p, err := problemfile.Read(want.Path)
					if err != nil {
						t.Fatal(err)
					}
					formattest.Expect(t, backend, p, want)
				})
			}
		}
	})
}
