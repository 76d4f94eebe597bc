package verify

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/reins/reins/backends"
	"github.com/reins/reins/backends/builtin"
	"github.com/reins/reins/backends/conic"
	"github.com/reins/reins/backends/ipm"
	"github.com/reins/reins/ren/verify/internal/prooftest"
	"github.com/reins/reins/ren/verify/proof"
)

// examples names a file for each property.
var examples = map[string]string{
	"gain": "loop.yaml", "rate": "loop.yaml", "margin": "loop.yaml", "multiplier": "multiplier.yaml",
	"lipschitz": "../networks/random.onnx", "roa": "pendulum.yaml", "invariant": "perception.yaml",
	"attention": "attention.yaml", "small-gain": "attention-loop.yaml",
	"wellposed": "ren.json", "nonexpansive": "ren.json", "dissipative": "ren.json", "terminal": "../control/balance.yaml",
}

func example(t *testing.T, property string) proof.Problem {
	t.Helper()
	problem, _, err := Load(t.Context(), property, filepath.Join("..", "..", "testdata", "verify", examples[property]))
	if err != nil {
		t.Fatal(err)
	}
	return problem
}

func TestANilSessionIsTheBuiltInSolver(t *testing.T) {
	for _, property := range Properties() {
		r, err := Certify(t.Context(), nil, property, example(t, property), Options{})
		prooftest.Recheck(t, r, err)
		if v := r.Outcome(); !v.Certified || v.Backend != "native" && v.Backend != proof.NoBackend {
			t.Errorf("%s: %+v", property, v)
		}
	}
}

func TestADemandedBackendIsUsedOrRefused(t *testing.T) {
	router := backends.Router{Routes: []backends.Route{{To: backends.Named{Name: "chosen", Backend: ipm.Backend{}}}}, Demanded: true}
	session, err := router.Open(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer session.Close()
	for _, property := range Properties() {
		r, err := Certify(t.Context(), session, property, example(t, property), Options{})
		if property == "attention" || property == "small-gain" {
			if err == nil || !strings.Contains(err.Error(), "chosen is demanded") {
				t.Errorf("%s: %v", property, err)
			}
			continue
		}
		prooftest.Recheck(t, r, err)
		if v := r.Outcome(); !v.Certified || v.Backend != "chosen" {
			t.Errorf("%s: %+v", property, v)
		}
	}
}

// liar claims that the origin is optimal.
type liar struct{ backends.Session }

func (liar) Solve(_ context.Context, p *conic.Problem, _ backends.Options) (*conic.Solution, error) {
	return &conic.Solution{Stop: conic.StopConverged, Claim: conic.Optimal, X: make([]float64, len(p.Q)), Y: make([]float64, len(p.B))}, nil
}

func TestASolversWordCertifiesNothing(t *testing.T) {
	session, release := builtin.Or(nil, 0)
	defer release()
	for _, property := range []string{"gain", "rate", "margin", "roa", "dissipative"} {
		r, err := Certify(t.Context(), liar{session}, property, example(t, property), Options{})
		if err != nil || r.Outcome().Certified {
			t.Errorf("%s: %+v, %v", property, r, err)
		}
	}
}

// endless is a problem that takes until the end of a test to write.
type endless struct {
	proof.Problem
	end <-chan struct{}
}

func (e endless) MarshalJSON() ([]byte, error) {
	<-e.end
	return []byte("{}"), nil
}

func TestReadingAndSavingStop(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, _, err := Load(ctx, "roa", filepath.Join("..", "..", "testdata", "verify", examples["roa"])); !errors.Is(err, context.Canceled) {
		t.Errorf("reading gave %v", err)
	}
	folder := t.TempDir()
	c := &Certificate{Problem: endless{end: t.Context().Done()}}
	err := c.Save(ctx, filepath.Join(folder, "certificate.json"))
	if left, _ := os.ReadDir(folder); !errors.Is(err, context.Canceled) || len(left) > 0 {
		t.Errorf("saving gave %v and left %v", err, left)
	}
}

func TestCancellationIsAnError(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for _, property := range []string{"gain", "margin", "roa", "nonexpansive"} {
		if _, err := Certify(ctx, nil, property, example(t, property), Options{}); !errors.Is(err, context.Canceled) {
			t.Errorf("%s: %v", property, err)
		}
	}
}
