package verify

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/reins/reins/ren/lmi"
	"github.com/reins/reins/ren/network"
)

// x₊ = 2x + sat(-2x) diverges from |x| > 1. A box that overflows must not hide the limit.
func TestOverflowProvesNoRegion(t *testing.T) {
	controller, err := network.New(network.Activation{}, []*mat.Dense{Matrix{{1}, {1}}.Dense(), Matrix{{-2, 0}}.Dense()}, nil)
	if err != nil {
		t.Fatal(err)
	}
	f := &Feedback{A: Matrix{{2}}, Bu: Matrix{{1}}, UMax: Vector{1}, Controller: controller}
	for _, box := range []float64{1e4, 1e300, 1e308, math.MaxFloat64} {
		for _, neurons := range [][]float64{nil, {1}} {
			witness := lmi.Point{"P": {1e-6}, "box": {box, box}, "rho": {1}, "equilibrium": {0}, "neurons": neurons}
			if claim, err := Check(&Certificate{Property: "roa", Bound: 1e-6, Problem: f, Witness: witness}); err == nil {
				t.Errorf("a box of %g proves that %s", box, claim)
			}
		}
	}
}
