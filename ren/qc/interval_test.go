package qc

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/reins/reins/ren"
)

var scalars = []ren.Activation{{Kind: ren.ReLU}, {Kind: ren.LeakyReLU, Leak: 0.2}, {Kind: ren.Tanh}, {Kind: ren.Sigmoid}}

func TestIntervalBoundsHoldAndAreAttained(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for _, act := range scalars {
		for range 300 {
			scale := math.Pow(10, 2.5*rng.Float64()-1.5)
			at, lo := scale*rng.NormFloat64(), scale*rng.NormFloat64()
			hi := lo + 2*scale*rng.Float64()
			least, greatest := Chords(act, at, lo, hi)
			strip := ChordStrip(act, lo, hi)
			seenLeast, seenGreatest, seenRadius := math.Inf(1), math.Inf(-1), 0.0
			for k := range 1001 {
				v := lo + (hi-lo)*float64(k)/1000
				chord := (act.Value(v) - act.Value(at)) / (v - at)
				seenLeast, seenGreatest = min(seenLeast, chord), max(seenGreatest, chord)
				seenRadius = max(seenRadius, math.Abs(act.Value(v)-strip.Slope*v-strip.Centre))
			}
			for _, slack := range []float64{seenLeast - least, greatest - seenGreatest, strip.Radius - seenRadius} {
				if !(slack > -1e-10 && slack < 1e-4) {
					t.Fatalf("%v from %g on [%g, %g]: chords [%g, %g] and radius %g, but saw [%g, %g] and %g",
						act, at, lo, hi, least, greatest, strip.Radius, seenLeast, seenGreatest, seenRadius)
				}
			}
		}
	}
}

func TestInfiniteEnds(t *testing.T) {
	inf := math.Inf(1)
	for _, act := range scalars {
		for _, ends := range [][2]float64{{-inf, inf}, {-inf, 2}, {-3, inf}, {1, inf}, {-inf, -1}, {0, 0}} {
			lo, hi := ends[0], ends[1]
			strip := ChordStrip(act, lo, hi)
			least, greatest := Chords(act, 0.75, lo, hi)
			for v := max(lo, -50); v <= min(hi, 50); v += 0.5 {
				chord := (act.Value(v) - act.Value(0.75)) / (v - 0.75)
				if !(math.Abs(act.Value(v)-strip.Slope*v-strip.Centre) <= strip.Radius+1e-13 && least <= chord+1e-13 && chord <= greatest+1e-13) {
					t.Fatalf("%v on %v at %g: %v, chords [%g, %g]", act, ends, v, strip, least, greatest)
				}
			}
		}
	}
}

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
