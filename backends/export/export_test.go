package export

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/reins/reins/backends"
	"github.com/reins/reins/backends/backendtest"
	"github.com/reins/reins/backends/conic"
	"github.com/reins/reins/backends/internal/formattest"
	"github.com/reins/reins/backends/ipm"
	"github.com/reins/reins/backends/problemfile"
	"github.com/reins/reins/internal/files"
)

func list(t *testing.T, directory string) (names []string) {
	t.Helper()
	entries, err := os.ReadDir(directory)
	if err != nil {
		t.Fatal(err)
	}
	for _, e := range entries {
		names = append(names, e.Name())
	}
	return names
}

func mixed() backendtest.Case {
	c := backendtest.Feasible(1, backendtest.Shape{
		Variables: 6, Equalities: 2, Inequalities: 4, SOC: []int{3}, LMIs: []int{4}, PSD: []int{2}, Factored: true,
	})
	c.Problem.Maximize = true
	c.Problem.Names = conic.Names{Variables: []conic.Span{{Name: "gain", Start: 2, Len: 3}}, LMIs: []string{"decay"}}
	return c
}

func TestExportSolvedLaterIsReadOntoTheProblem(t *testing.T) {
	c := mixed()
	exported := formattest.Expect(t, Backend{Directory: filepath.Join(t.TempDir(), "new")}, c.Problem, formattest.Reference{Status: conic.Exported})
	path := exported.Files[0]

	asFile, err := problemfile.Read(path)
	if err != nil {
		t.Fatal(err)
	}
	formattest.Expect(t, ipm.Backend{}, asFile, formattest.Optimal(-c.Objective))

	loaded, err := Load(t.Context(), path)
	if err != nil {
		t.Fatal(err)
	}
	if r := conic.Check(loaded, c.Witness, 0); r.Status != conic.Optimal {
		t.Errorf("the map holds another problem: %s", r.Reason)
	}
	names := []conic.Span{{Name: "x[0:2]", Len: 2}, {Name: "gain", Start: 2, Len: 3}, {Name: "x[5:6]", Start: 5, Len: 1}}
	if !slices.Equal(loaded.Names.Variables, names) || loaded.Names.LMIs[0] != "decay" {
		t.Errorf("got the names %+v", loaded.Names)
	}

	if _, err := exec.LookPath("csdp"); err != nil {
		t.Skip("csdp is not installed")
	}
	if output, err := exec.Command("csdp", path, path+".sol").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	formattest.Expect(t, Import{path + ".sol"}, loaded, formattest.Optimal(-c.Objective))
	loaded.B[0]++
	formattest.Expect(t, Import{path + ".sol"}, loaded, formattest.Reference{Status: conic.Unknown})
}

func TestBackendNeverReplacesAFileNorLeavesItsDirectory(t *testing.T) {
	directory := t.TempDir()
	precious := filepath.Join(directory, "up.dat-s")
	if err := os.WriteFile(precious, []byte("mine"), 0o600); err != nil {
		t.Fatal(err)
	}
	p := mixed().Problem
	p.Names.Problem = "../up"
	for range 2 {
		formattest.Solve(t, Backend{Directory: directory}, p)
	}
	want := []string{"up-2.dat-s", "up-2.dat-s.map.json", "up-3.dat-s", "up-3.dat-s.map.json", "up.dat-s"}
	if content, _ := os.ReadFile(precious); !slices.Equal(list(t, directory), want) || string(content) != "mine" {
		t.Errorf("got %v", list(t, directory))
	}
}

func TestBackendWritesMPS(t *testing.T) {
	backend := Backend{Directory: t.TempDir(), Format: "mps"}
	c := backendtest.Feasible(1, backendtest.Shape{Variables: 4, Inequalities: 7, Quadratic: true})
	back, err := problemfile.Read(formattest.Solve(t, backend, c.Problem).Files[0])
	if err != nil {
		t.Fatal(err)
	}
	formattest.Expect(t, ipm.Backend{}, back, formattest.Optimal(c.Objective))
	if _, err := backends.Solve(t.Context(), backendtest.Open(t, backend), mixed().Problem, backends.Options{}); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("an SDP as MPS: got %v", err)
	}
	if _, err := (Backend{Format: "lp"}).Open(t.Context()); err == nil {
		t.Error("an unknown format was accepted")
	}
}

func TestBackendWritesCBFWhereSDPACannot(t *testing.T) {
	p := backendtest.Feasible(1, backendtest.Shape{Variables: 4, Exp: 1, Power: []float64{0.3}}).Problem
	path := formattest.Solve(t, Backend{Directory: t.TempDir()}, p).Files[0]
	if back, err := problemfile.Read(path); err != nil || !reflect.DeepEqual(back.A, p.A) || !reflect.DeepEqual(back.Cones, p.Cones) {
		t.Errorf("%s changed the problem: %v", path, err)
	}
	_, err := backends.Solve(t.Context(), backendtest.Open(t, Backend{Format: "sdpa"}), p, backends.Options{})
	if !errors.Is(err, errors.ErrUnsupported) || !strings.Contains(err.Error(), "exponential cones or power cones") {
		t.Errorf("as SDPA: got %v", err)
	}
}

const sample = "../../testdata/problems/workshop.dat-s"

// The sample is a map of version 1, with CSDP's solution of its export. If the
// restatement changes so that this fails, maps need a new version.
func TestStoredSampleOpens(t *testing.T) {
	p, err := Load(t.Context(), sample)
	if err != nil {
		t.Fatal(err)
	}
	formattest.Expect(t, Import{"../../testdata/problems/workshop.sol"}, p, formattest.Optimal(1600))

	var stored, fresh nameMap
	paths, err := WriteFile(t.Context(), filepath.Join(t.TempDir(), "again.dat-s"), p)
	if err != nil {
		t.Fatal(err)
	}
	if err := errors.Join(files.Decode(sample+mapSuffix, &stored), files.Decode(paths[1], &fresh)); err != nil {
		t.Fatal(err)
	}
	if !reflect.DeepEqual(stored, fresh) {
		t.Errorf("got %+v, want %+v", fresh, stored)
	}
}

func TestSpoiledMapsAreRefused(t *testing.T) {
	text, err := os.ReadFile(sample + mapSuffix)
	if err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(t.TempDir(), "a.dat-s")
	if _, err := Load(t.Context(), path); err == nil || !strings.Contains(err.Error(), "written beside each SDPA export") {
		t.Errorf("with no map: got %v", err)
	}
	for _, change := range [][2]string{
		{`"version": 1`, `"version": 2`}, {`"length": 1`, `"length": 99`}, {`"q": [`, `"q": [1, `},
		{`"start": [0,`, `"start": [-5,`}, {`"orientation": "x"`, `"orientation": "Y"`},
	} {
		if err := os.WriteFile(path+mapSuffix, []byte(strings.Replace(string(text), change[0], change[1], 1)), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := Load(t.Context(), path); err == nil || !strings.HasPrefix(err.Error(), path) {
			t.Errorf("%s: got %v", change[1], err)
		}
	}
}

// The first version wrote this map. Its solution fits only the same root of the cost.
func TestStoredQuadraticSampleOpens(t *testing.T) {
	p, err := Load(t.Context(), "testdata/coupled.dat-s")
	if err != nil {
		t.Fatal(err)
	}
	formattest.Expect(t, Import{"testdata/coupled.sol"}, p, formattest.Optimal(-113.0/26))
}
