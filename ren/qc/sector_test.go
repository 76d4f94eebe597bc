package qc

import (
	"testing"

	"github.com/reins/reins/ren"
)

var scalars = []ren.Activation{{Kind: ren.ReLU}, {Kind: ren.LeakyReLU, Leak: 0.2}, {Kind: ren.Tanh}, {Kind: ren.Sigmoid}}

func TestSectors(t *testing.T) {
	for _, act := range scalars {
		for _, s := range Sectors(act, 20) {
			for v := -30.0; v < 30; v += 0.01 {
				if w := act.Value(v); (w-s.A.At(v))*(s.B.At(v)-w) < -1e-12 {
					t.Fatalf("%v leaves %v at %g", act, s, v)
				}
			}
			shifted := s
			shifted.A.Offset += 1e-3
			shifted.B.Offset += 1e-3
			if !s.Holds(act) || shifted.Holds(act) {
				t.Errorf("%v: Holds misjudges %v or its shifted copy", act, s)
			}
		}
	}
	if band := (Sector{Line{0, 1}, Line{0, -1}}); !band.Holds(scalars[2]) || band.Holds(scalars[0]) {
		t.Error("the band |w| ≤ 1 holds tanh and not ReLU")
	}
}

func TestASectorThatNearlyHoldsIsChargedItsMiss(t *testing.T) {
	relu, lifted := scalars[0], Sector{Line{0, -5e-10}, Line{1, -5e-10}}
	const v = -100
	product := (relu.Value(v) - lifted.A.At(v)) * (lifted.B.At(v) - relu.Value(v))
	other := (relu.Value(-v) - lifted.A.At(-v)) * (lifted.B.At(-v) - relu.Value(-v))
	if least := lifted.Least(relu, -v); !lifted.Holds(relu) || least >= 0 || least > min(product, other) {
		t.Errorf("the product is at least %g, yet reaches %g", least, min(product, other))
	}
}
