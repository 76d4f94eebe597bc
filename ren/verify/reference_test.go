package verify

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/reins/reins/internal/files"
	"github.com/reins/reins/ren/verify/attention"
	"github.com/reins/reins/ren/verify/internal/prooftest"
	"github.com/reins/reins/ren/verify/proof"
	"github.com/reins/reins/ren/verify/region"
	"github.com/reins/reins/ren/verify/stability"
)

type referenceRow struct {
	Method      string
	Lift        int
	Eps         float64
	MaxDelay    int `json:"max_delay"`
	Value, Rtol float64
	Infeasible  bool
}

type referenceFile struct {
	Name, Kind string
	Activation json.RawMessage
	Data       map[string]any
	Results    []referenceRow
	LowerBound float64 `json:"lower_bound"`
}

// problem loads the case as a user would write it, with the row's settings.
func (c referenceFile) problem(t *testing.T, property string, row referenceRow) proof.Problem {
	t.Helper()
	keys := maps.Clone(c.Data)
	if c.Activation != nil {
		keys["activation"] = c.Activation
	}
	if row.Eps > 0 {
		keys["eps"] = row.Eps
	}
	if row.MaxDelay > 0 {
		keys["max_delay"] = row.MaxDelay
	}
	path := filepath.Join(t.TempDir(), "system.json")
	writeErr := files.WriteJSON(path, keys)
	problem, _, err := Load(t.Context(), property, path)
	if err := cmp.Or(writeErr, err); err != nil {
		t.Fatal(err)
	}
	return problem
}

func TestReferenceCases(t *testing.T) {
	corpus := os.Getenv("REINS_CORPUS")
	if corpus == "" {
		t.Skip("REINS_CORPUS is not set")
	}
	paths, _ := filepath.Glob(filepath.Join(corpus, "verify", "*.json"))
	if len(paths) == 0 {
		t.Fatal("the corpus has no verification cases")
	}
	for _, path := range paths {
		var c referenceFile
		text, err := os.ReadFile(path)
		if err := cmp.Or(err, json.Unmarshal(text, &c)); err != nil {
			t.Fatal(err)
		}
		property := map[string]string{
			"l2_gain": "gain", "decay_rate": "rate", "stability_margin": "margin", "copositivity": "multiplier",
			"roa": "roa", "invariant_set": "invariant", "attention": "attention", "small_gain": "small-gain",
		}[c.Kind]
		if property == "" {
			continue // Lipschitz bounds have their own test
		}
		for k, row := range c.Results {
			t.Run(fmt.Sprint(c.Name, "/", k, "_", row.Method), func(t *testing.T) { checkReferenceRow(t, c, property, row) })
		}
	}
}

func checkReferenceRow(t *testing.T, c referenceFile, property string, row referenceRow) {
	o := Options{Method: row.Method, Lift: row.Lift}
	closedForm := slices.Contains([]string{"attention", "small-gain", "multiplier"}, property)
	switch {
	case closedForm:
		o.Method = ""
	case row.Method == "pattern" || row.Method == "householder_complete":
		o.Method = "complete"
	}
	result, err := Certify(t.Context(), nil, property, c.problem(t, property, row), o)
	prooftest.Recheck(t, result, err)
	r := result.Outcome()
	if want := !row.Infeasible && property != "multiplier" && (property != "rate" || row.Value < 1); r.Certified != want {
		t.Fatalf("certified is %v: %s", r.Certified, r.Reason)
	}
	bound, got := figures(result, row.Method)
	if !row.Infeasible && !(math.Abs(got/row.Value-1) <= row.Rtol) || bound < c.LowerBound {
		t.Errorf("got %v, want %v to within %g and no bound below %v", got, row.Value, row.Rtol, c.LowerBound)
	}
}

// figures returns the bound of a result, and the figure that a row of the reference names.
func figures(result proof.Result, name string) (bound, named float64) {
	switch r := result.(type) {
	case *proof.Bounded:
		return r.Bound, r.Bound
	case *stability.MarginResult:
		return r.Stable, r.Stable
	case *region.Result:
		return r.Trace, r.Trace
	case *stability.MultiplierResult:
		return math.NaN(), r.Margin
	case *attention.Result:
		return r.Bound, map[string]float64{
			"delta1": r.Delta1, "delta2_slides": r.Delta2, "slides": r.Slides, "centred": r.Centred, "jacobian": r.Jacobian, "remainder": r.Remainder,
		}[name]
	case *attention.LoopResult:
		return r.Bound, map[string]float64{
			"x0_radius": r.Radius, "peak_y": r.Certificate.Problem.(*attention.Loop).Eps, "ultimate_y": r.Bound,
			"delta": r.Remainder, "c": r.Peak, "g": r.InputGain, "g_n": r.NoiseGain, "g_d": r.DisturbanceGain,
		}[name]
	}
	return math.NaN(), math.NaN()
}
