package reform

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/reins/reins/backends/conic"
)

// Two kinds of cone have a unit of their own, which no scaling of rows can change.
// Tools write |w|² ≤ u·v as the second-order cone |(u - v, 2w)| ≤ u + v, where the
// smaller of u and v drowns in the larger. And y·exp(x/y) ≤ z, with x/y far from 0, has
// rows of very unlike size. Both keep their shape under a tilt by 2^k:
//
//	(u, v, w) becomes (u·2^k, v/2^k, w)
//	(x, y, z) becomes (x + k·y·ln 2, y, z·2^k)

const (
	leastTilt = 4   // in bits; a cone that needs less is level enough
	mostTilt  = 200 // so that the numbers stay in the range of a problem
)

// Balance is a problem with its cones tilted to suit a point. It has the variables of its
// source, and each point is feasible in both or in neither.
type Balance struct {
	Problem *conic.Problem
	// Hopeless reports that the last point ran off past the tilt of a cone, and plainly violates it.
	Hopeless bool

	source   *conic.Problem
	accuracy float64
	byRows   conic.Columns // the source's A
	cones    []tiltable
}

// tiltable is a cone that a tilt can level, by mixing two of its rows.
type tiltable struct {
	exponential bool
	from, to    int // its rows
	partner     int // of the first row: the one with u - v, or with y
	bits        int // of its present tilt
}

// NewBalance returns the valid problem p with no tilts yet. Its points should have the given relative accuracy.
func NewBalance(p *conic.Problem, accuracy float64) *Balance {
	b := &Balance{Problem: p, source: p, accuracy: accuracy}
	if len(p.Cones.SOC)+p.Cones.Exp == 0 || len(p.A.Value) == 0 {
		return b
	}
	b.byRows = p.A.Transpose()
	inBlocks := make([]bool, len(p.B))
	for _, block := range p.PSD {
		for _, t := range block.Terms {
			inBlocks[t.Index] = true
		}
	}
	from := p.Cones.Zero + p.Cones.Nonneg
	for k, size := range slices.Concat(p.Cones.SOC, slices.Repeat([]int{3}, p.Cones.Exp)) {
		c := tiltable{exponential: k >= len(p.Cones.SOC), from: from, to: from + size, partner: from + 1}
		for !c.exponential && c.partner < c.to && !b.alikeInSize(c.from, c.partner) {
			c.partner++
		}
		if c.partner < c.to && !inBlocks[c.partner] && (c.exponential || !inBlocks[c.from]) {
			b.cones = append(b.cones, c)
		}
		from = c.to
	}
	return b
}

// alikeInSize reports whether two rows have the same coefficients but for their signs, as
// u + v and u - v do. Then a tilt changes them without rounding.
func (b *Balance) alikeInSize(i, k int) bool {
	columns, values := b.byRows.Column(i)
	otherColumns, others := b.byRows.Column(k)
	sameSize := func(v, w float64) bool { return math.Abs(v) == math.Abs(w) }
	return len(columns) > 0 && slices.Equal(columns, otherColumns) && slices.EqualFunc(values, others, sameSize)
}

// Level tilts each lopsided cone that puts a point of b.Problem or its objective in doubt,
// given the check's report. It reports whether there was any, and then b.Problem is a new one.
func (b *Balance) Level(s *conic.Solution, report *conic.Report) (changed bool) {
	if len(b.cones) == 0 || report.Rows == nil {
		return false
	}
	at := &reader{Problem: b.Problem, byRows: &b.byRows, y: s.Y, report: report, accuracy: b.accuracy}
	if b.Problem != b.source {
		byRows := b.Problem.A.Transpose()
		at.byRows = &byRows
	}
	priced, objective := b.source.HasCost(), math.Abs(report.Objective)
	b.Hopeless = false
	for k := range b.cones {
		c := &b.cones[k]
		r := at.read(c)
		if !(math.Abs(r.tilt) >= leastTilt) {
			continue
		}
		// An objective that is still lost in its doubt after one tilt is taken for zero.
		if c.bits != 0 && !r.firm && report.Status == conic.Optimal && objective < 10*r.doubt {
			continue
		}
		breached := at.breaches(c, r)
		if report.Status == conic.Optimal && !breached && !(priced && r.doubt > b.accuracy*objective) {
			continue
		}
		b.Hopeless = b.Hopeless || breached && r.firm && c.bits != 0
		if math.Abs(float64(c.bits)+r.tilt) <= mostTilt {
			c.bits, changed = c.bits+int(r.tilt), true
		}
	}
	if changed {
		b.Problem = b.tilted()
	}
	return changed
}

// tilted applies the tilts to the source, so that no rounding builds up.
func (b *Balance) tilted() *conic.Problem {
	p := *b.source
	byRows := b.byRows
	p.B = slices.Clone(p.B)
	var entries []conic.Entry
	factors := slices.Repeat([]float64{1}, len(p.B))
	byRows.Value = slices.Clone(byRows.Value)
	for _, c := range b.cones {
		factor := math.Ldexp(1, c.bits)
		if c.exponential {
			shift := math.Log(factor)
			columns, values := byRows.Column(c.partner)
			for k, j := range columns {
				entries = append(entries, conic.Entry{Row: int32(c.from), Col: j, Value: shift * values[k]})
			}
			p.B[c.from] += shift * p.B[c.partner]
			factors[c.to-1] = factor
			continue
		}
		_, heads := byRows.Column(c.from)
		_, partners := byRows.Column(c.partner)
		for k := range heads {
			boost(&heads[k], &partners[k], factor)
		}
		boost(&p.B[c.from], &p.B[c.partner], factor)
	}
	for _, e := range byRows.Entries() {
		entries = append(entries, conic.Entry{Row: e.Col, Col: e.Row, Value: factors[e.Col] * e.Value})
	}
	p.A = conic.NewColumns(len(p.B), len(p.Q), entries)
	floats.Mul(p.B, factors)
	p.PSD = slices.Clone(p.PSD)
	for k := range p.PSD {
		terms := slices.Clone(p.PSD[k].Terms)
		for i, t := range terms {
			terms[i].Coef *= factors[t.Index]
		}
		p.PSD[k].Terms = terms
	}
	return &p
}

// boost multiplies the sum of two numbers by a factor, and divides their difference by it.
func boost(head, partner *float64, factor float64) {
	sum, difference := (*head+*partner)*factor, (*head-*partner)/factor
	*head, *partner = (sum+difference)/2, (sum-difference)/2
}

// Restore maps a solution of b.Problem to one of the source.
func (b *Balance) Restore(s *conic.Solution) *conic.Solution {
	if len(s.Y) != len(b.source.B) {
		return s
	}
	restored, y := *s, slices.Clone(s.Y)
	for _, c := range b.cones {
		factor := math.Ldexp(1, c.bits)
		if c.exponential {
			y[c.partner] += math.Log(factor) * y[c.from]
			y[c.to-1] *= factor
		} else {
			boost(&y[c.from], &y[c.partner], factor)
		}
	}
	restored.Y = y
	return &restored
}
