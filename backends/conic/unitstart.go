package conic

import (
	"math"
	"slices"
)

// chooseStart sets the first factors, and reports whether they are the written units.
// Bounds are the best guide to the variables, unless some are stand-ins for zero or
// infinity, which tear the coefficients apart. So does noise among the coefficients,
// and only the written units can tell that from the rest.
func (f *unitFit) chooseStart() (asWritten bool) {
	pending := f.index()
	f.propagate(slices.Clone(pending), true)
	torn := f.torn()
	if torn == 0 {
		return false
	}
	fromBounds := f.factors
	f.factors = make([]float64, len(fromBounds))
	f.propagate(pending, false)
	stillTorn := f.torn()
	if stillTorn > 0 && f.even {
		clear(f.factors)
		return true
	}
	if stillTorn >= torn {
		f.factors = fromBounds
	}
	return false
}

// propagate sets each factor in turn from the data in which it
// is the last unknown, taking first those that have most of their data at hand.
// That is exact on a chain of any length, where iterations are slow. Where no
// datum decides, a factor keeps the user's unit.
func (f *unitFit) propagate(pending []unknowns, fromBounds bool) {
	start, uses := f.start, f.uses
	queue := newReadyQueue(start)
	for _, left := range pending {
		if left.count == 1 && (fromBounds || len(f.dataOf(left.factors)) > 2) {
			queue.gain(left.factors, false)
		}
	}
	// A row that is known from its capacity alone is only a capacity to its variables.
	capped := make([]bool, len(f.factors))
	var ready []proposal
	for factor := queue.pop(); factor != 0; factor = queue.pop() {
		ready = ready[:0]
		own := uses[start[factor]:start[factor+1]]
		// A row of two terms and no constant ties their units exactly.
		link := len(own) == 2 && f.data[own[0]].role == coefficient && f.data[own[1]].role == coefficient
		for _, k := range own {
			left := &pending[k]
			left.count, left.factors = left.count-1, left.factors^factor
			switch left.count {
			case 1:
				queue.gain(left.factors, link)
			case 0:
				d := &f.data[k]
				a, b, c := d.distinct()
				ignored := !fromBounds && d.role == demand && len(own) == 2
				ready = append(ready, f.propose(d, factor, d.role == capacity || ignored || capped[a] || capped[b] || capped[c]))
			}
		}
		f.factors[factor] = settle(ready)
		capped[factor] = len(ready) == 1 && ready[0].role == capacity
	}
	// Such a row now follows its variables, so that any misfit falls on its capacity.
	for factor := range int32(len(capped)) {
		if capped[factor] {
			f.resettle(factor)
		}
	}
}

// resettle sets a row's factor again, from all of its data.
func (f *unitFit) resettle(row int32) {
	ready := make([]proposal, 0, 8)
	for _, k := range f.dataOf(row) {
		ready = append(ready, f.propose(&f.data[k], row, f.data[k].role == capacity))
	}
	f.factors[row] += settle(ready)
}

func (f *unitFit) dataOf(factor int32) []int32 { return f.uses[f.start[factor]:f.start[factor+1]] }

func (f *unitFit) propose(d *datum, factor int32, weak bool) proposal {
	return proposal{float64(d.bits) + d.shift(f.factors), d.power(factor), d.role, weak}
}

// proposal is a datum's misfit and the power in it of the factor to be set.
type proposal struct {
	misfit, power float64
	role          role
	weak          bool // it stems from a capacity
}

// settle returns the change in the factor that brings the largest of the data near to 1.
// Weak proposals count only where there is nothing else.
func settle(ready []proposal) float64 {
	const near = 5 // bits
	top := math.Inf(-1)
	for _, p := range ready {
		if !p.weak && p.misfit > top {
			top = p.misfit
		}
	}
	sum, weight := 0.0, 0.0
	for _, p := range ready {
		if !p.weak && p.misfit > top-near || math.IsInf(top, -1) {
			sum -= p.power * p.misfit
			weight += p.power * p.power
		}
	}
	if weight == 0 {
		return 0
	}
	return sum / weight
}

// readyQueue hands out each factor once, by the share of its data that is at
// hand: a half, a quarter, an eighth, any, and at last none.
type readyQueue struct {
	start  []int32 // of each factor's data
	ready  []int32 // how many are at hand
	rank   []int8  // 1 + the highest level that holds the factor, or done
	levels [4][]int32
	spare  int32 // all factors up to here are done
}

const done = math.MaxInt8

func newReadyQueue(start []int32) *readyQueue {
	factors := len(start) - 2
	q := &readyQueue{start: start, ready: make([]int32, factors), rank: make([]int8, factors)}
	for level := range q.levels {
		q.levels[level] = make([]int32, 0, factors)
	}
	return q
}

// gain records that one more datum of the factor is at hand. An urgent one
// puts it on the highest level.
func (q *readyQueue) gain(factor int32, urgent bool) {
	q.ready[factor]++
	level, all := int8(len(q.levels)-1), q.start[factor+1]-q.start[factor]
	for share := 2 * q.ready[factor]; share < all && level > 0 && !urgent; share *= 2 {
		level--
	}
	if level >= q.rank[factor] {
		q.levels[level], q.rank[factor] = append(q.levels[level], factor), level+1
	}
}

// pop returns the next factor, or 0 after the last.
func (q *readyQueue) pop() int32 {
	for level := len(q.levels) - 1; level >= 0; level-- {
		for len(q.levels[level]) > 0 {
			factor := q.levels[level][0]
			q.levels[level] = q.levels[level][1:]
			if q.rank[factor] != done {
				q.rank[factor] = done
				return factor
			}
		}
	}
	for q.spare++; int(q.spare) < len(q.rank); q.spare++ {
		if q.rank[q.spare] != done {
			q.rank[q.spare] = done
			return q.spare
		}
	}
	return 0
}

// torn measures how far from 1 the factors leave the coefficients and prices, by the
// squares of their misfits beyond the ordinary.
func (f *unitFit) torn() (sum float64) {
	const ordinary = 10
	for k := range f.data {
		if d := &f.data[k]; d.role == coefficient || d.role == price {
			excess := max(math.Abs(float64(d.bits)+d.shift(f.factors))-ordinary, 0)
			sum += excess * excess
		}
	}
	return sum
}

// evenAsWritten reports whether nearly every row and column has a largest
// coefficient of like size, and none has a huge one.
func (f *unitFit) evenAsWritten() bool {
	const far, farthest, few = 8, 14, 0.03
	none := float32(math.Inf(-1))
	largest := slices.Repeat([]float32{none}, len(f.factors))
	for k := range f.data {
		if d := &f.data[k]; d.role == coefficient {
			a, b, c := d.distinct()
			for _, factor := range [...]int32{a, b, c} {
				if d.bits > largest[factor] {
					largest[factor] = d.bits
				}
			}
		}
	}
	sizes := slices.DeleteFunc(largest[1:], func(bits float32) bool { return bits == none })
	mean, uneven := 0.0, 0
	for _, bits := range sizes {
		mean += float64(bits) / float64(len(sizes))
	}
	for _, bits := range sizes {
		if float64(bits)-mean > farthest {
			return false
		}
		if math.Abs(float64(bits)-mean) > far {
			uneven++
		}
	}
	return float64(uneven) <= few*float64(len(sizes))
}

// unknowns are the factors of a datum that are still to be set.
type unknowns struct {
	count   int32
	factors int32 // their exclusive or, which is the last one when only that is left
}

// index lists the data of each factor i, from start[i] up to start[i+1], and
// sets their trust.
func (f *unitFit) index() []unknowns {
	start, pending := make([]int32, len(f.factors)+2), make([]unknowns, len(f.data))
	for k := range f.data {
		a, b, c := f.data[k].distinct()
		pending[k] = unknowns{1 + min(b, 1) + min(c, 1), a ^ b ^ c}
		start[a+2]++
		if b != 0 {
			start[b+2]++
		}
		if c != 0 {
			start[c+2]++
		}
	}
	for k := range f.data {
		a, b, c := f.data[k].distinct()
		f.data[k].trust = 2 / float32(max(start[a+2], start[b+2], start[c+2], 2))
	}
	for i := range f.factors {
		start[i+2] += start[i+1]
	}
	uses := make([]int32, start[len(start)-1])
	add := func(factor int32, k int) {
		if factor != 0 {
			uses[start[factor+1]] = int32(k)
			start[factor+1]++
		}
	}
	for k := range f.data {
		a, b, c := f.data[k].distinct()
		add(a, k)
		add(b, k)
		add(c, k)
	}
	f.start, f.uses = start, uses
	return pending
}
