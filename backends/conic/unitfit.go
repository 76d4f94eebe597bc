package conic

import (
	"math"

	"github.com/reins/reins/internal/dense"
)

// Limits of the fit. Sizes are in bits, as logarithms to base 2.
const (
	leastSteps, mostSteps = 4, 60 // of conjugate gradients, in one round
	driftSteps            = 240   // in the first round, after a start that drifted
	fitRounds             = 3     // of reweighting
	widestUnit            = 300   // so that products of three units stay finite
)

// A datum is a number of the problem, and the unknown factors that scale it.
type datum struct {
	a, b, c int32   // the factors: 0 is none, and a negative c divides by factor -c
	bits    float32 // its size
	trust   float32 // of a coefficient: less in a long row or column, which would else outvote its constants
	weight  float32 // at the last misfit
	alpha   float32 // if not 0, factors a and b have the powers α and 1 - α
	role    role
}

// role is what a datum is to the problem.
type role uint8

const (
	coefficient role = iota
	price            // a term of the objective
	demand           // a constant that the origin does not meet, so the solution is at least that large
	capacity         // a constant that caps the solution, and may stand for infinity
	coneShape        // no number, but the rule that a scaling must keep a power cone
)

// weigh returns the weight of d at the given misfit. A demand above 1 or a
// capacity below it shows that a unit is wrong. Numbers far on the other side,
// and coefficients that are too small to matter, show little.
func (d *datum) weigh(misfit float64) float64 {
	const firm, hint = 2, 1.0 / 8
	fade := func(ordinary float64) float64 {
		if size := math.Abs(misfit); size > ordinary {
			ratio := ordinary / size
			return ratio * ratio * ratio
		}
		return 1
	}
	switch {
	case d.role == coefficient && misfit < 0:
		return float64(d.trust) * fade(3)
	case d.role == coefficient:
		return float64(d.trust)
	case d.role == price && misfit > 0:
		return hint
	case d.role == coneShape, d.role == demand && misfit > 0:
		return firm
	case d.role == capacity && misfit < 0:
		return firm * fade(6) // a tiny one may be met by cancellation
	}
	return hint * fade(6)
}

// shift returns how many bits the factors add to d.
func (d *datum) shift(factors []float64) float64 {
	sum := factors[d.a] + factors[d.b]
	if d.alpha != 0 {
		sum = factors[d.b] + float64(d.alpha)*(factors[d.a]-factors[d.b])
	}
	if d.c > 0 {
		return sum + factors[d.c]
	}
	return sum - factors[-d.c]
}

// spread is the adjoint of shift.
func (d *datum) spread(dst []float64, v float64) {
	ofA, ofB := v, v
	if d.alpha != 0 {
		ofA, ofB = float64(d.alpha)*v, float64(1-d.alpha)*v
	}
	dst[d.a] += ofA
	dst[d.b] += ofB
	if d.c > 0 {
		dst[d.c] += v
	} else if d.c < 0 {
		dst[-d.c] -= v
	}
}

// power returns the exponent of a factor in the scaled datum.
func (d *datum) power(factor int32) (power float64) {
	switch {
	case d.alpha != 0 && factor == d.a:
		return float64(d.alpha)
	case d.alpha != 0 && factor == d.b:
		return float64(1 - d.alpha)
	}
	for _, f := range [...]int32{d.a, d.b, d.c} {
		if f == factor {
			power++
		}
	}
	if d.c == -factor {
		power--
	}
	return power
}

// distinct returns the factors of d, with 0 in place of a repeat.
func (d *datum) distinct() (a, b, c int32) {
	if d.a != d.b {
		b = d.b
	}
	return d.a, b, max(d.c, -d.c)
}

// unitFit finds factors that bring the data near to 1: Curtis and Reid's least
// squares on logarithms, reweighted against outliers.
//
// Rescaling the problem shifts the start by just that scaling, and every later
// step sees only misfits. So the scaled data do not depend on the original
// units, however early the iteration ends. The one exception is coefficients
// with outliers, which make any start doubtful: if they look scaled as written, that is kept.
type unitFit struct {
	on          dense.Runner // ends the fit when it stops
	data        []datum
	factors     []float64 // in bits; factor 0 stays zero
	start, uses []int32   // see index
	steps       int       // of conjugate gradients, in one round
	even        bool      // see [Units]
}

func (f *unitFit) add(value float64, a, b, c int32, role role) {
	if value != 0 {
		f.data = append(f.data, datum{a: a, b: b, c: c, bits: float32(toBits(value)), role: role})
	}
}

func (f *unitFit) run(count int) {
	f.factors = make([]float64, count)
	f.even = f.evenAsWritten()
	work := dense.New(4, count)
	if asWritten := f.chooseStart(); !asWritten {
		steps := f.steps
		if f.drifted() {
			steps = driftSteps
		}
		f.linearize(work.Row(0), work.Row(1), true)
		f.descend(work, steps)
	}
	rounds := fitRounds
	if f.even {
		rounds = 1
	}
	for round := 0; round < rounds && !f.on.Stopped(); round++ {
		changed := f.linearize(work.Row(0), work.Row(1), false)
		if !changed || !f.descend(work, f.steps) {
			return
		}
	}
}

// drifted reports whether the factors leave many constants and prices far from 1. A start
// does so in a deep network, where it errs the same way at each stage. Each step of the fit
// mends only one stage more.
func (f *unitFit) drifted() bool {
	const far, many = 20, 0.25
	strays, all := 0.0, 0.0
	for k := range f.data {
		d := &f.data[k]
		bound := len(f.dataOf(d.a)) <= 2 // which may stand for zero or infinity
		if d.role != coefficient && !bound {
			all++
			if math.Abs(float64(d.bits)+d.shift(f.factors)) > far {
				strays++
			}
		}
	}
	return strays > many*all
}

// linearize weighs the data, and sets the residual of the normal equations and
// the inverse of their diagonal. It reports whether any weight changed much.
//
// A start that went astray makes ordinary coefficients look like outliers. So a plain
// round believes every coefficient, and gives the other data next to no say.
func (f *unitFit) linearize(residual, inverse []float64, plain bool) (changed bool) {
	const leastSay = 1e-3
	clear(residual)
	clear(inverse)
	for k := range f.data {
		d := &f.data[k]
		misfit := float64(d.bits) + d.shift(f.factors)
		weight := d.weigh(misfit)
		if plain && d.role == coefficient {
			weight = float64(d.trust)
		} else if plain && d.role != coneShape {
			weight *= leastSay
		}
		if math.Abs(weight-float64(d.weight)) > weight/2 {
			changed = true
		}
		d.weight = float32(weight)
		d.spread(residual, -weight*misfit)
		inverse[d.a] += weight
		inverse[d.b] += weight
		if d.c != 0 {
			inverse[max(d.c, -d.c)] += weight
		}
	}
	inverse[0] = 0
	for i, sum := range inverse {
		if sum > 0 {
			inverse[i] = 1 / sum
		}
	}
	return changed
}

// descend takes steps of preconditioned conjugate gradients on the weighted
// squares of the misfits. It reports whether a factor moved by a bit or more.
func (f *unitFit) descend(work dense.Matrix, steps int) (moved bool) {
	residual, inverse, direction, image := work.Row(0), work.Row(1), work.Row(2), work.Row(3)
	settled := 8 / float64(steps*steps) // a change this small is not worth a step
	travelled, last := 0.0, math.Inf(1)
	for range steps {
		energy := 0.0
		for i, r := range residual {
			image[i] = r * inverse[i]
			energy += r * image[i]
		}
		if dense.MaxNorm(image) < settled || f.on.Stopped() {
			break
		}
		dense.Combine2(direction, 1, image, energy/last, direction)
		clear(image)
		for k := range f.data {
			d := &f.data[k]
			d.spread(image, float64(d.weight)*d.shift(direction))
		}
		length := energy / dense.Dot(direction, image)
		dense.Axpy(length, direction, f.factors)
		dense.Axpy(-length, image, residual)
		travelled, last = travelled+length*dense.MaxNorm(direction), energy
	}
	return travelled >= 1
}

const (
	mantissaRange = 1 << 52
	exponentBias  = 1023
)

// toBits is log2|v| to within 0.006. Its cubic has the right value and slope at
// powers of two, so a long chain of gains near 1 adds up truly.
func toBits(v float64) float64 {
	bits := int64(math.Float64bits(math.Abs(v)))
	m := float64(bits&(mantissaRange-1)) / mantissaRange
	return float64(bits>>52-exponentBias) + m + m*(1-m)*(0.4427-0.1640*m)
}

// fromBits is 2^bits to within 7%, up to the widest unit.
func fromBits(bits float64) float64 {
	bits = min(max(bits, -widestUnit), widestUnit)
	return math.Float64frombits(uint64(int64((bits + exponentBias) * mantissaRange)))
}
