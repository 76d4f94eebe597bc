package main

import (
	"context"
	"errors"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/reins/reins/backends/conic"
)

func testBench(t *testing.T) (*bench, *strings.Builder) {
	var out strings.Builder
	return &bench{ctx: context.Background(), out: &out, scratch: t.TempDir(), limit: time.Minute, repeat: 1}, &out
}

func writeFile(t *testing.T, path, text string) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
		t.Fatal(err)
	}
}

// Three problems in SDPA's format: minimise x where [x 2; 2 x] ⪰ 0; where also
// x ≤ 1; and -x under the first constraint alone.
const (
	lmi               = "0 1 1 2 -2\n1 1 1 1 1\n1 1 2 2 1\n"
	optimalProblem    = "1\n1\n2\n1\n" + lmi
	infeasibleProblem = "1\n2\n2 1\n1\n" + lmi + "0 2 1 1 -1\n1 2 1 1 -1\n"
	unboundedProblem  = "1\n1\n2\n-1\n" + lmi
)

func TestPeersAreReadInOneConvention(t *testing.T) {
	for _, peer := range sdpPeers() {
		t.Run(peer.name, func(t *testing.T) {
			b, _ := testBench(t)
			for text, want := range map[string]expectation{
				optimalProblem:    {conic.Optimal, 2, 1e-5},
				infeasibleProblem: {status: conic.Infeasible},
			} {
				path := b.scratchPath("problem.dat-s")
				writeFile(t, path, text)
				got, err := peer.solve(b, path)
				if errors.Is(err, errSkipped) {
					t.Skip(err)
				}
				if err != nil || !got.meets(want, 1) {
					t.Errorf("got %v, %v; want %v", got, err, want)
				}
			}
		})
	}
}

func TestWrongAnswerFailsTheRun(t *testing.T) {
	if testing.Short() {
		t.Skip("builds reins")
	}
	b, out := testBench(t)
	// The harness would build without cgo, which shares nothing with the tests' build cache.
	b.reins = b.scratchPath("reins.exe")
	if output, err := exec.Command("go", "build", "-ldflags=-w", "-o", b.reins, "../reins").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	b.corpus = t.TempDir()
	folder := filepath.Join(b.corpus, "hard")
	writeFile(t, filepath.Join(folder, "two.dat-s"), optimalProblem)
	writeFile(t, filepath.Join(folder, "three.dat-s"), optimalProblem)
	writeFile(t, filepath.Join(folder, "ray.dat-s"), unboundedProblem)
	writeFile(t, filepath.Join(folder, "expected.tsv"),
		"file\tstatus\tvalue\trtol\ntwo.dat-s\toptimal\t2\t1e-6\nthree.dat-s\toptimal\t3\t1e-6\nray.dat-s\tunbounded\t\t\n")
	chosen, err := choose([]string{"hard"})
	if err != nil {
		t.Fatal(err)
	}
	err = b.runSuites(chosen)
	if err == nil || len(b.wrongs) != 1 || !strings.Contains(err.Error(), "three") || !strings.Contains(out.String(), "2 of 3") {
		t.Errorf("got %v after\n%s", err, out)
	}
}

func TestOnlyRightOrLatePeersCount(t *testing.T) {
	after := func(seconds float64, right, late bool) result {
		return result{answer{execution: execution{seconds: seconds, timedOut: late}}, right}
	}
	missing, wrong, right, late := result{}, after(1, false, false), after(2, true, false), after(9, false, true)
	for want, results := range map[float64][]result{0: {missing, wrong}, 2: {missing, wrong, late, right}, 9: {wrong, late}} {
		if got := bestPeer(results); got != want {
			t.Errorf("best of %v is %g, want %g", results, got, want)
		}
	}
	if (answer{Status: conic.Optimal, Objective: math.NaN()}).meets(expectation{conic.Optimal, 0, 1}, 1) {
		t.Error("NaN met an expectation")
	}
}

func TestLimitStopsAProgram(t *testing.T) {
	if _, err := exec.LookPath("sleep"); err != nil {
		t.Skip(err)
	}
	b, _ := testBench(t)
	b.limit = 300 * time.Millisecond
	e, err := b.execute("sleep", []string{"600"}, true)
	if err != nil || !e.timedOut || runtime.GOOS == "linux" && e.peak == 0 {
		t.Errorf("got %+v, %v", e, err)
	}
}
