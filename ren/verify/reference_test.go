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
func (c referenceFile) problem(t *testing.T, property string, row referenceRow) Problem {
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
	problem, err := Load(property, path)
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
	r := attempt(t, property, c.problem(t, property, row), o)
	if want := !row.Infeasible && property != "multiplier" && (property != "rate" || row.Value < 1); r.Certified != want {
		t.Fatalf("certified is %v: %s", r.Certified, r.Reason)
	}
	got := r.Bound
	if closedForm {
		got = termOf(r, row.Method)
	}
	if !row.Infeasible && !(math.Abs(got/row.Value-1) <= row.Rtol) || r.Bound < c.LowerBound {
		t.Errorf("got %v, want %v to within %g and no bound below %v", got, row.Value, row.Rtol, c.LowerBound)
	}
}
