package verify

import (
	"errors"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/reins/reins/ren"
	"github.com/reins/reins/ren/internal/lmi"
	"github.com/reins/reins/ren/network"
	"github.com/reins/reins/ren/verify/incremental"
	"github.com/reins/reins/ren/verify/internal/prooftest"
	"github.com/reins/reins/ren/verify/proof"
	"github.com/reins/reins/ren/verify/region"
	"github.com/reins/reins/ren/verify/stability"
)

// x₊ = 2x + sat(-2x) diverges from |x| > 1. A box that overflows must not hide the limit.
func TestOverflowProvesNoRegion(t *testing.T) {
	controller, err := network.New(network.Activation{}, []*mat.Dense{Matrix{{1}, {1}}.Dense(), Matrix{{-2, 0}}.Dense()}, nil)
	if err != nil {
		t.Fatal(err)
	}
	f := &region.Feedback{A: Matrix{{2}}, Bu: Matrix{{1}}, UMax: proof.Vector{1}, Controller: controller}
	for _, box := range []float64{1e4, 1e300, 1e308, math.MaxFloat64} {
		for _, neurons := range [][]float64{nil, {1}} {
			witness := lmi.Point{"P": {1e-6}, "box": {box, box}, "rho": {1}, "equilibrium": {0}, "neurons": neurons}
			if claim, err := Check(&Certificate{Property: "roa", Bound: 1e-6, Problem: f, Witness: witness}); err == nil {
				t.Errorf("a box of %g proves that %s", box, claim)
			}
		}
	}
}

func TestAnyEditIsNoticedButReformattingIsNot(t *testing.T) {
	l := &Loop{Activation: ren.Activation{Kind: ren.ReLU}, A: Matrix{{0.5}}, B1: Matrix{{0.25}}, C1: Matrix{{1}}, D11: Matrix{{math.Copysign(0, -1)}}}
	path := filepath.Join(t.TempDir(), "certificate.json")
	saveErr := prooftest.Certify(t, stability.Rate, l, stability.Options{Class: stability.Sector}).Certificate.Save(t.Context(), path)
	text, err := os.ReadFile(path)
	if err := errors.Join(saveErr, err); err != nil {
		t.Fatal(err)
	}
	// Each of these edits leaves the proof true.
	for _, c := range []struct {
		edits []string
		valid bool
	}{
		{[]string{"[0.5]", "[5.0e-1]", "[-0]", "[0]", "\n", ""}, true},
		{[]string{`"relu"`, `"tanh"`}, false},
		{[]string{`"rate"`, `"margin"`}, false},
		{[]string{`"relu"`, `"tanh"`, regexp.MustCompile(`"sha256".*`).FindString(string(text)), ""}, true},
	} {
		writeErr := os.WriteFile(path, []byte(strings.NewReplacer(c.edits...).Replace(string(text))), 0o600)
		edited, err := LoadCertificate(path)
		if err := errors.Join(writeErr, err); err != nil {
			t.Fatal(err)
		}
		if _, err := Check(edited); (err == nil) != c.valid {
			t.Errorf("%q: %v", c.edits, err)
		}
	}
}

// With Q ≻ 0 the supply can pay for neurons that feed themselves, so the inequality
// holds for a model that is not well-posed.
func TestASupplyDoesNotProveWellPosedness(t *testing.T) {
	entry, zero := func(x float64) *mat.Dense { return Matrix{{x}}.Dense() }, []float64{0}
	model := &ren.Model{
		Activation: ren.Activation{Kind: ren.ReLU}, H: 1,
		Wx: entry(0), Ax: entry(-1), Bx: entry(0), BiasX: zero,
		Wv: entry(2), Av: entry(0), Bv: entry(0), BiasV: zero,
		Wy: entry(1), Ay: entry(0), By: entry(0), BiasY: zero,
	}
	claim, err := Check(&Certificate{
		Property: "dissipative", Method: "qsr", Problem: &incremental.Problem{Model: model, Supply: &ren.Supply{Q: Matrix{{1}}.Dense(), R: Matrix{{1}}.Dense()}},
		Witness: lmi.Point{"P": {1}, "g": {0}, "T": {0}},
	})
	if err != nil || strings.Contains(claim, "well-posed") {
		t.Errorf("claim %q, error %v", claim, err)
	}
}
