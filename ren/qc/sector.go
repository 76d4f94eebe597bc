package qc

import (
	"math"

	"github.com/reins/reins/ren"
	"github.com/reins/reins/ren/internal/ball"
)

// Factor is the linear function V·v + W·w of a neuron's argument and value.
type Factor struct{ V, W float64 }

// SlopeFactors returns a and b with a·b ≥ 0 whenever w/v is between least and
// greatest. On differences, this holds for an activation with such slopes.
func SlopeFactors(least, greatest float64) (a, b Factor) {
	return Factor{-least, 1}, Factor{greatest, -1}
}

// Complements returns p and q such that the graph of a ReLU, leaky or not, is
// p ≥ 0, q ≥ 0, p·q = 0. So the product of any two, of any neurons, is
// nonnegative. It reports false for other activations.
func Complements(act ren.Activation) (p, q Factor, ok bool) {
	return Factor{-act.Leak, 1}, Factor{-1, 1}, act.PiecewiseLinear()
}

// Line is the function Slope·v + Offset.
type Line struct{ Slope, Offset float64 }

// At returns the line's value at v.
func (l Line) At(v float64) float64 { return l.Slope*v + l.Offset }

// Sector is the constraint (σ(v) - A(v))·(B(v) - σ(v)) ≥ 0: the graph of σ lies
// between two lines.
type Sector struct{ A, B Line }

// Sectors returns n sectors that hold for every v. Each is the narrowest about
// one point of the graph. The first is about v = 0, the others fill in ever more
// finely where σ bends, and a longer list begins with the shorter.
func Sectors(act ren.Activation, n int) []Sector {
	sectors := make([]Sector, n)
	for k := range sectors {
		// Van der Corput's sequence: 1/2, 1/4, 3/4, 1/8, ...
		quantile := 0.0
		for digits, weight := k+1, 0.5; digits > 0; digits, weight = digits/2, weight/2 {
			quantile += weight * float64(digits%2)
		}
		at := math.Log(quantile/(1-quantile)) / math.Sqrt(act.MaxSlope())
		least, greatest := act.Chords(at, math.Inf(-1), math.Inf(1))
		w := act.Value(at)
		sectors[k] = Sector{Line{least, w - least*at}, Line{greatest, w - greatest*at}}
	}
	return sectors
}

// Holds reports whether σ is between the lines for every v, to within 1e-9.
func (s Sector) Holds(act ren.Activation) bool { return s.miss(act) <= 1e-9 }

// Least returns a number that the sector's product is not below, for |v| up to the given
// size. It is 0 if the sector holds exactly.
func (s Sector) Least(act ren.Activation, size float64) float64 {
	miss := s.miss(act)
	if miss == 0 {
		return 0
	}
	width := math.Abs(s.A.Offset - s.B.Offset)
	if s.A.Slope != s.B.Slope {
		width += size * math.Abs(s.A.Slope-s.B.Slope)
	}
	return -ball.Up(miss * (width + miss))
}

// miss returns how far the graph of σ leaves the sector.
func (s Sector) miss(act ren.Activation) float64 {
	outside := func(below, above Line, lo, hi float64) float64 {
		least, _ := act.Offsets(below.Slope, lo, hi)
		_, greatest := act.Offsets(above.Slope, lo, hi)
		return max(below.Offset-least, greatest-above.Offset, 0)
	}
	a, b, inf := s.A, s.B, math.Inf(1)
	if a.Slope == b.Slope {
		return min(outside(a, b, -inf, inf), outside(b, a, -inf, inf))
	}
	if a.Slope > b.Slope {
		a, b = b, a
	}
	crossing := (a.Offset - b.Offset) / (b.Slope - a.Slope)
	return max(outside(b, a, -inf, crossing), outside(a, b, crossing, inf))
}
