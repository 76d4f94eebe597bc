package reform

import (
	"cmp"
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

// Balance is a problem with its cones tilted to suit a point. It is equivalent to the given
// problem, and has its variables.
type Balance struct {
	Problem *conic.Problem

	given    *conic.Problem
	source   *conic.Problem // of the tilts: the given problem, with any proxies bypassed
	proxies  []proxy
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

// NewBalance returns the valid problem p with no tilts yet. The tolerance is that of the check.
func NewBalance(p *conic.Problem, tolerance float64) *Balance {
	b := &Balance{Problem: p, given: p, source: p, accuracy: conic.Leeway * cmp.Or(tolerance, conic.DefaultTolerance)}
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
	b.bypassProxies(inBlocks)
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

// Finding is what lopsided cones hide of a point from the check. Its errors are relative,
// and zero unless they exceed the accuracy.
type Finding struct {
	Violation float64 // of a cone, where that cannot be noise
	Doubt     float64 // in the objective, a row or a cone, which may be noise around a zero
	Tilted    bool    // whether there is a new problem to solve
}

// Level looks at a point of b.Problem, given the check's report. If lopsided cones put it or
// its objective in doubt, it tilts them.
func (b *Balance) Level(s *conic.Solution, report *conic.Report) (found Finding) {
	if len(b.cones) == 0 || report.Rows == nil {
		return found
	}
	at := b.readerAt(s, report)
	optimal, priced, objective := report.Status == conic.Optimal, b.source.HasCost(), math.Abs(report.Objective)
	tilts, overdraft := make([]int, len(b.cones)), at.overdraft()
	for k := range b.cones {
		c := &b.cones[k]
		r := at.read(c)
		// An objective that is still lost in its doubt after one tilt is taken for zero.
		zero := c.bits != 0 && !r.firm && optimal && objective < 10*r.doubt
		if !(math.Abs(r.tilt) >= leastTilt) || zero {
			continue
		}
		doubt := max(at.breach(c, r, objective), overdraft)
		if r.firm {
			found.Violation = max(found.Violation, at.breach(c, r, report.GapScale))
			doubt = max(doubt, at.missBeside(c))
		}
		if priced && r.doubt > b.accuracy*objective {
			doubt = max(doubt, min(r.doubt/objective, 1))
		}
		found.Doubt = max(found.Doubt, doubt)
		suspect := doubt > 0 || !optimal
		// A firm cone goes along with the suspects, or it would keep the units of their rows wrong.
		if (suspect || r.firm) && math.Abs(float64(c.bits)+r.tilt) <= mostTilt {
			tilts[k], found.Tilted = int(r.tilt), found.Tilted || suspect
		}
	}
	if found.Tilted {
		for k, tilt := range tilts {
			b.cones[k].bits += tilt
		}
		b.Problem = b.tilted()
	}
	return found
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

// Restore maps a solution of b.Problem to one of the given problem.
func (b *Balance) Restore(s *conic.Solution) *conic.Solution {
	if b.Problem == b.given {
		return s
	}
	restored := b.setProxies(*s, s.Claim == conic.Unbounded)
	if s.Point != nil {
		restored.Point = b.setProxies(*s.Point, false)
	}
	if len(s.Y) != len(b.source.B) {
		return restored
	}
	y := slices.Clone(s.Y)
	for _, c := range b.cones {
		factor := math.Ldexp(1, c.bits)
		if c.exponential {
			y[c.partner] += math.Log(factor) * y[c.from]
			y[c.to-1] *= factor
		} else {
			boost(&y[c.from], &y[c.partner], factor)
		}
	}
	for _, x := range b.proxies {
		y[x.bound] += x.multiple * y[x.head]
	}
	restored.Y = y
	return restored
}
