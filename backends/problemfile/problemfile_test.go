package problemfile

import (
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/reins/reins/backends/backendtest"
	"github.com/reins/reins/backends/conic"
	"github.com/reins/reins/backends/internal/formattest"
	"github.com/reins/reins/backends/ipm"
	"github.com/reins/reins/internal/collector"
)

func mustRead(t *testing.T, path string) *conic.Problem {
	t.Helper()
	p, err := Read(path)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func mustWrite(t *testing.T, name string, p *conic.Problem) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := Write(path, p); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestEveryNameKeepsTheOptimum(t *testing.T) {
	p := mustRead(t, "../../testdata/problems/workshop.mps")
	for _, name := range []string{"a.mps", "a.QPS", "a.mps.gz", "a.dat-s", "a.DAT-S.GZ", "a.dat", "a.dat.gz"} {
		formattest.Expect(t, ipm.Backend{}, mustRead(t, mustWrite(t, name, p)), formattest.Optimal(1600))
	}
}

func TestMisnamedFiles(t *testing.T) {
	p := mustRead(t, "../../testdata/problems/workshop.mps")
	for from, to := range map[string]string{"a.dat-s": "sparse.dat", "a.mps.gz": "zipped.mps", "a.mps": "unzipped.mps.gz"} {
		path := mustWrite(t, from, p)
		renamed := filepath.Join(filepath.Dir(path), to)
		if err := os.Rename(path, renamed); err != nil {
			t.Fatal(err)
		}
		formattest.Expect(t, ipm.Backend{}, mustRead(t, renamed), formattest.Optimal(1600))
	}
}

func TestTruncatedGzipIsAnError(t *testing.T) {
	p := backendtest.Feasible(1, backendtest.Shape{Variables: 5, Inequalities: 9}).Problem
	for _, name := range []string{"a.dat-s.gz", "a.mps.gz"} {
		path := mustWrite(t, name, p)
		info, err := os.Stat(path)
		if err != nil {
			t.Fatal(err)
		}
		for _, size := range []int64{info.Size() - 4, info.Size() / 2, 5} {
			if err := os.Truncate(path, size); err != nil {
				t.Fatal(err)
			}
			if _, err := Read(path); err == nil || err.Error() != path+": unexpected EOF" {
				t.Errorf("%d bytes: got %v", size, err)
			}
		}
	}
}

func TestFailedWriteLeavesNoFile(t *testing.T) {
	directory := t.TempDir()
	sdp := backendtest.Feasible(1, backendtest.Shape{Variables: 2, LMIs: []int{3}}).Problem
	for _, name := range []string{"a.mps", "a.mps.gz", "a.txt"} {
		path := filepath.Join(directory, name)
		if err := Write(path, sdp); err == nil || !strings.HasPrefix(err.Error(), path) {
			t.Errorf("%s: got %v", name, err)
		}
	}
	if left, _ := os.ReadDir(directory); len(left) > 0 {
		t.Errorf("left %v", left)
	}
}

func TestCorpusOfSpellings(t *testing.T) {
	for _, want := range formattest.Corpus(t, "sdpa-forms") {
		t.Run(filepath.Base(want.Path), func(t *testing.T) {
			if want.Status != "error" {
				formattest.Expect(t, ipm.Backend{}, mustRead(t, want.Path), want)
			} else if _, err := Read(want.Path); err == nil || !regexp.MustCompile(`dat-s: line \d+: `).MatchString(err.Error()) {
				t.Errorf("got %v, want an error with a line", err)
			}
		})
	}
}

func TestCorpusSurvivesRewriting(t *testing.T) {
	for _, want := range formattest.Corpus(t, "lpqp") {
		p := mustRead(t, want.Path)
		back := mustRead(t, mustWrite(t, "a.mps", p))
		if !reflect.DeepEqual(back, p) {
			t.Errorf("%s changed", want.Path)
		}
	}
}

// BenchmarkRead reads the file that $PROBLEM names.
func BenchmarkRead(b *testing.B) {
	if os.Getenv("PROBLEM") == "" {
		b.Skip("PROBLEM is not set")
	}
	collector.Tune() // as the command does
	for b.Loop() {
		if _, err := Read(os.Getenv("PROBLEM")); err != nil {
			b.Fatal(err)
		}
	}
}
