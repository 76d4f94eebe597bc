package enclosure

import (
	"slices"

	"github.com/reins/reins/internal/dense"
	"github.com/reins/reins/ren"
	"github.com/reins/reins/ren/internal/ball"
)

// Outcome is what an enclosure found.
type Outcome int

// The outcomes.
const (
	Enclosed  Outcome = iota // the form holds
	Empty                    // no point of the set has its v in the given intervals
	Unbounded                // the set or the intervals are too wide to say anything
)

// Huge is the magnitude beyond which a point counts as unbounded. Products of two
// such numbers, and of weights on them, do not overflow.
const Huge = 1e60

// Guess moves v near to the layer's solution at the point s, and reports whether it
// could. No bound rests on its accuracy.
type Guess func(v, s []float64) bool

// Encloser finds forms, on one goroutine and without allocating.
type Encloser struct {
	Form // the last one found
	// Stop, unless it is nil, is asked between the sweeps of a large layer. If it
	// reports true, the enclosure ends as Unbounded.
	Stop func() bool

	layer           *Layer
	solve           Guess
	invert          func(dense.Matrix)
	centre, centreV []float64

	guess, ranges     ball.Box
	whole, fromErrors float64 // the widths of the loose neurons, and the part that e causes

	support                           []int // the neurons that are not zero throughout
	inverse, drive, neurons, gathered []float64
	sizes                             []float64 // of (z, s)
	constants, rounding               []float64 // of the rows
}

// NewEncloser returns an encloser of the layer.
func (l *Layer) NewEncloser(solve Guess) *Encloser {
	nz, ns, rows := l.nz, l.ns, l.nz+l.nout
	vector := func(n int) []float64 { return make([]float64, n) }
	return &Encloser{
		Form: Form{
			Strips: make([]ren.Strip, nz), Loose: make([]int, 0, nz), ns: ns,
			extent: slices.Repeat([]float64{1}, 1+ns+nz), both: vector(rows * (2 + ns + nz)),
		},
		layer: l, solve: solve, invert: dense.Invert, centre: vector(ns), centreV: vector(nz),
		guess: ball.Everything(nz), ranges: ball.Everything(nz), support: make([]int, 0, nz),
		inverse: vector(nz * nz), drive: vector(nz * (1 + ns)), neurons: vector(nz * (1 + ns + nz)), gathered: vector(nz * rows),
		sizes: vector(nz + ns), constants: vector(rows), rounding: vector(rows),
	}
}

// Enclose finds a form that holds for the points of the set whose v is in the
// given box, and narrows that box. The hull is any box around the set. It sweeps
// again for as long as a sweep leaves less than the share worthwhile of the width.
func (e *Encloser) Enclose(set Set, hull, v ball.Box, worthwhile float64) Outcome {
	if !e.fit(hull) {
		return Unbounded
	}
	if v.Within(Huge) {
		outcome := e.shrink(set, v, worthwhile)
		if outcome != Enclosed || e.Settled() {
			return outcome
		}
	}
	return e.Restart(set, hull, v, worthwhile)
}

// Restart is Enclose for intervals that are known to be too wide to shrink.
func (e *Encloser) Restart(set Set, hull, v ball.Box, worthwhile float64) Outcome {
	if !e.fit(hull) {
		return Unbounded
	}
	clear(e.centreV)
	if v.Within(Huge) {
		dense.Combine2(e.centreV, 0.5, v.Lo, 0.5, v.Hi)
	}
	switch {
	case !e.solve(e.centreV, e.centre):
	case e.grow(set):
		outcome := e.take(v)
		if outcome == Empty || !(e.width(v) < worthwhile*e.width(e.guess)) {
			return outcome
		}
	case !e.anchor(set, hull, v):
		return Empty
	}
	if !v.Within(Huge) {
		return Unbounded
	}
	return e.shrink(set, v, worthwhile)
}

// fit notes the hull and the layer's constants, and reports whether the hull is bounded.
func (e *Encloser) fit(hull ball.Box) bool {
	for j := range e.centre {
		e.centre[j], e.extent[1+j] = hull.Mid(j), hull.Magnitude(j)
	}
	copy(e.constants, e.layer.drive.C)
	copy(e.constants[e.layer.nz:], e.layer.out.C)
	return hull.Within(Huge)
}

// Settled reports whether the ranges of the last form come more from the set than
// from errors that feed on themselves. If not, shrinking them further is slow.
func (e *Encloser) Settled() bool {
	const share = 0.65
	return e.fromErrors <= share*e.whole
}

// shrink alternates between strips on v and the ranges that they give.
func (e *Encloser) shrink(set Set, v ball.Box, worthwhile float64) Outcome {
	const maxSweeps = 80
	e.ranges.CopyFrom(v)
	for range maxSweeps {
		before := e.width(v)
		if !e.linearise(v) {
			return Unbounded
		}
		e.measure(set, false)
		if e.take(v) == Empty {
			return Empty
		}
		if !(e.width(v) < worthwhile*before) {
			break
		}
	}
	return Enclosed
}

func (e *Encloser) take(v ball.Box) Outcome {
	if !v.Intersect(e.ranges) {
		return Empty
	}
	return Enclosed
}

// measure sets e.ranges from the form. Unless all is set, it keeps those of the
// neurons that are linear already, which no form gains from.
func (e *Encloser) measure(set Set, all bool) {
	e.whole, e.fromErrors = 0, 0
	for i, strip := range e.Strips {
		if !all && strip.Radius == 0 {
			continue
		}
		v := Affine(e.V.Row(i))
		lo, hi := set.Range(v[1 : 1+e.ns])
		constant, fuzz := ball.Of(v[0]), v.Fuzz(e.ns)
		e.ranges.Lo[i], e.ranges.Hi[i] = constant.Add(lo).Add(-fuzz).Lower(), constant.Add(hi).Add(fuzz).Upper()
		if strip.Radius > 0 {
			e.whole, e.fromErrors = e.whole+hi-lo+2*fuzz, e.fromErrors+2*fuzz
		}
	}
}

// grow looks for intervals that hold the ranges which their own strips give, by
// widening from the solution at the centre. By Brouwer's theorem the layer then
// has a solution in them at every point of the set, and it has no other. Such
// intervals often exist where shrinking from wide ones stalls.
func (e *Encloser) grow(set Set) bool {
	const (
		maxTries  = 10
		inflation = 0.07
	)
	guess := e.guess
	guess.CopyFrom(ball.Box{Lo: e.centreV, Hi: e.centreV})
	kinked := e.layer.activation.PiecewiseLinear()
	for range maxTries {
		if !e.linearise(guess) {
			return false
		}
		e.measure(set, true)
		held := true
		for i, lo := range e.ranges.Lo {
			hi := e.ranges.Hi[i]
			sameSign := kinked && (min(lo, guess.Lo[i]) > 0 || max(hi, guess.Hi[i]) < 0)
			held = held && (sameSign || lo >= guess.Lo[i] && hi <= guess.Hi[i])
			guess.Lo[i], guess.Hi[i] = lo-inflation*(hi-lo)/2, hi+inflation*(hi-lo)/2
		}
		if held || !e.Settled() {
			return held
		}
	}
	return false
}

// width is a cheap measure of how wide the strips on v are.
func (e *Encloser) width(v ball.Box) (total float64) {
	kinked := e.layer.activation.PiecewiseLinear()
	for i, lo := range v.Lo {
		if hi := v.Hi[i]; !kinked {
			total += hi - lo
		} else if lo < 0 && hi > 0 {
			total -= lo * hi / (hi - lo)
		}
	}
	return total
}
