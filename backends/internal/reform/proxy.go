package reform

import (
	"math"
	"slices"

	"github.com/reins/reins/backends/conic"
)

// proxy is a variable t that only joins |(u - v, 2w)| ≤ t to t ≤ u + v, which is how tools
// write a bound on a norm. A tilt needs u + v in the cone itself. Adding a multiple of the
// bound's row to the cone's first row puts it there.
type proxy struct {
	variable    int32
	head, bound int // the two rows
	multiple    float64
	entries     []conic.Entry // of the new first row
	constant    float64
}

// findProxy looks for one in the second-order cone on rows from to to-1.
func (b *Balance) findProxy(from, to int) (found proxy, ok bool) {
	p := b.source
	variables, _ := b.byRows.Column(from)
	if len(variables) != 1 || p.Q[variables[0]] != 0 {
		return proxy{}, false
	}
	rows, coefs := p.A.Column(int(variables[0]))
	if len(rows) != 2 || int(rows[0]) < p.Cones.Zero || int(rows[0]) >= p.Cones.Zero+p.Cones.Nonneg || coefs[0]*coefs[1] >= 0 {
		return proxy{}, false
	}
	found = proxy{variable: variables[0], head: from, bound: int(rows[0]), multiple: -coefs[1] / coefs[0]}
	columns, values := b.byRows.Column(found.bound)
	for k, j := range columns {
		if j != found.variable {
			found.entries = append(found.entries, conic.Entry{Row: int32(from), Col: j, Value: found.multiple * values[k]})
		}
	}
	for partner := from + 1; partner < to; partner++ {
		if found.match(b.byRows.Column(partner)) {
			found.constant = matchSize(p.B[from]+found.multiple*p.B[found.bound], p.B[partner])
			return found, true
		}
	}
	return proxy{}, false
}

// match reports whether the entries have the sizes of a row's, up to rounding. If so it makes that exact.
func (x *proxy) match(columns []int32, values []float64) bool {
	inColumn := func(e conic.Entry, j int32) bool { return e.Col == j }
	ofSize := func(e conic.Entry, v float64) bool { return math.Abs(matchSize(e.Value, v)) == math.Abs(v) }
	if len(columns) == 0 || !slices.EqualFunc(x.entries, columns, inColumn) || !slices.EqualFunc(x.entries, values, ofSize) {
		return false
	}
	for k, v := range values {
		x.entries[k].Value = matchSize(x.entries[k].Value, v)
	}
	return true
}

// matchSize returns v with the size of the other number, if they differ only by rounding.
func matchSize(v, other float64) float64 {
	if math.Abs(math.Abs(v/other)-1) <= lastBits {
		return math.Copysign(other, v)
	}
	return v
}

// bypassProxies makes the source a problem whose cones do without their proxies.
func (b *Balance) bypassProxies(rowInBlocks []bool) {
	p := *b.source
	usedElsewhere := make([]bool, len(p.Q))
	for j := range p.P.Cols() {
		rows, _ := p.P.Column(j)
		for _, i := range rows {
			usedElsewhere[i], usedElsewhere[j] = true, true
		}
	}
	for _, block := range p.LMIs {
		for _, t := range block.Terms {
			usedElsewhere[t.Index] = true
		}
	}
	from := p.Cones.Zero + p.Cones.Nonneg
	for _, size := range p.Cones.SOC {
		x, ok := b.findProxy(from, from+size)
		if ok && !usedElsewhere[x.variable] && !rowInBlocks[x.head] && !rowInBlocks[x.bound] {
			b.proxies = append(b.proxies, x)
		}
		from += size
	}
	if b.proxies == nil {
		return
	}
	p.B = slices.Clone(p.B)
	var entries []conic.Entry
	replaced := make([]bool, len(p.B))
	for _, x := range b.proxies {
		entries, replaced[x.head] = append(entries, x.entries...), true
		p.B[x.head] = x.constant
	}
	kept := slices.DeleteFunc(p.A.Entries(), func(e conic.Entry) bool { return replaced[e.Row] })
	p.A = conic.NewColumns(len(p.B), len(p.Q), append(entries, kept...))
	b.source, b.byRows = &p, p.A.Transpose()
}

// setProxies returns s with each proxy at its bound. A ray ignores the bound's constant.
func (b *Balance) setProxies(s conic.Solution, ray bool) *conic.Solution {
	if len(s.X) != len(b.source.Q) {
		return &s
	}
	s.X = slices.Clone(s.X)
	for _, x := range b.proxies {
		slack, own := b.source.B[x.bound], 0.0
		if ray {
			slack = 0
		}
		variables, coefs := b.byRows.Column(x.bound)
		for k, j := range variables {
			if j == x.variable {
				own = coefs[k]
			} else {
				slack -= coefs[k] * s.X[j]
			}
		}
		s.X[x.variable] = slack / own
	}
	return &s
}
