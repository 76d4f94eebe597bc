package qc

import (
	"math"

	"github.com/reins/reins/ren"
)

// pad exceeds the rounding error of each formula in this file, relative to the
// size of its terms.
const pad = 0x1p-46

// Slopes returns bounds on the slope of every chord of σ within [lo, hi].
func Slopes(act ren.Activation, lo, hi float64) (least, greatest float64) {
	least, greatest = act.Slopes(lo, hi)
	if act.PiecewiseLinear() {
		return least, greatest
	}
	return max(least-pad, 0), min(greatest+pad, act.MaxSlope())
}

// Chords returns bounds on (σ(v) - σ(at))/(v - at) for v in [lo, hi]. The point
// at may lie outside the interval.
func Chords(act ren.Activation, at, lo, hi float64) (least, greatest float64) {
	switch act.Kind {
	case ren.Tanh:
		return tanhChords(at, lo, hi)
	case ren.Sigmoid:
		least, greatest = tanhChords(at/2, lo/2, hi/2)
		return least / 4, greatest / 4
	}
	least, greatest = act.Slopes(min(at, lo), max(at, hi))
	if least == greatest {
		return least, greatest
	}
	// The chords of a convex function steepen with v.
	return max(least, kinkChord(act, at, lo)-pad), min(greatest, kinkChord(act, at, hi)+pad)
}

// kinkChord returns the slope of the chord of a ReLU from a to b.
func kinkChord(act ren.Activation, a, b float64) float64 {
	lo, hi := min(a, b), max(a, b)
	switch {
	case lo >= 0 || math.IsInf(hi, 1):
		return 1
	case hi <= 0:
		return act.Leak
	}
	return act.Leak + (1-act.Leak)*hi/(hi-lo)
}

// tanhChord returns the slope of the chord of tanh from a to b, without cancellation.
func tanhChord(a, b float64) float64 {
	slope := 1 - math.Tanh(a)*math.Tanh(b)
	if d := a - b; math.Abs(d) > 1e-8 {
		slope *= math.Tanh(d) / d
	}
	return slope
}

// tanhTouch returns the v ≥ 0 at which tanh has the given slope, in (0, 1].
func tanhTouch(slope float64) float64 { return math.Asinh(math.Sqrt((1 - slope) / slope)) }

func tanhChords(at, lo, hi float64) (least, greatest float64) {
	if at < 0 {
		at, lo, hi = -at, -hi, -lo
	}
	// The slope rises with v until the chord is a tangent, at some v ≤ 0, and then falls.
	left, right := tanhChord(at, lo), tanhChord(at, hi)
	least, greatest = min(left, right), max(left, right)
	switch {
	case lo >= 0 || hi <= -at:
	case at < 1e-3:
		greatest = 1
	default:
		// Dinkelbach's iteration climbs to the tangent, quadratically.
		peak, touch := 0.0, -min(at/2, 1)
		for slope := tanhChord(at, touch); slope > peak+pad/4; slope = tanhChord(at, touch) {
			peak, touch = slope, -tanhTouch(slope)
		}
		if lo < touch && touch < hi {
			greatest = max(greatest, peak+pad)
		}
	}
	return max(least-pad, 0), min(greatest+pad, 1)
}

// Strip is the constraint |σ(v) - Slope·v - Centre| ≤ Radius.
type Strip struct{ Slope, Centre, Radius float64 }

// ChordStrip returns the narrowest strip that holds on [lo, hi] and is parallel
// to the chord. Its radius is exactly zero for a ReLU of known sign, and
// infinite for a ReLU on the whole line.
func ChordStrip(act ren.Activation, lo, hi float64) Strip {
	var slope float64
	switch {
	case act.PiecewiseLinear():
		slope = kinkChord(act, lo, hi)
		if lo >= 0 || hi <= 0 {
			return Strip{Slope: slope}
		}
	case act.Kind == ren.Tanh:
		slope = tanhChord(lo, hi)
	default:
		slope = tanhChord(lo/2, hi/2) / 4
	}
	least, greatest := offsets(act, slope, lo, hi)
	if math.IsInf(greatest-least, 0) {
		return Strip{Slope: slope, Radius: math.Inf(1)}
	}
	return Strip{slope, (least + greatest) / 2, (greatest - least) / 2}
}

// offsets returns bounds on σ(v) - slope·v for v in [lo, hi].
func offsets(act ren.Activation, slope, lo, hi float64) (least, greatest float64) {
	// The extremes are at the ends, at the kink, or where σ has that slope.
	touch := 0.0
	if steepest := act.MaxSlope(); !act.PiecewiseLinear() && slope > 0 && slope < steepest {
		touch = tanhTouch(slope/steepest) / math.Sqrt(steepest)
	}
	least, greatest = math.Inf(1), math.Inf(-1)
	for _, v := range [...]float64{lo, hi, min(max(touch, lo), hi), min(max(-touch, lo), hi)} {
		value, tilt := 0.0, -slope
		switch {
		case !act.PiecewiseLinear():
			value = act.Value(v)
		case v > 0:
			tilt++
		default:
			tilt += act.Leak
		}
		line, err := 0.0, pad*math.Abs(value)
		if tilt != 0 {
			line = tilt * v
		}
		if !math.IsInf(line, 0) {
			err += pad * math.Abs(line)
		}
		least, greatest = min(least, value+line-err), max(greatest, value+line+err)
	}
	return least, greatest
}
