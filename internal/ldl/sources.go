package ldl

import "math"

// maxProducts is the most multiply-adds that a panel's updates are spelt out as.
const maxProducts = 55

// An update subtracts from a target panel the contribution of an earlier one.
type update struct {
	source  int32
	columns span // of the source, at which the target's own indices stand
}

// A product is one multiply-add of an update, by the offsets of its values:
// target -= left·pivot·right. A flat list of them spares the smallest panels all loops.
type product struct{ target, left, pivot, right int32 }

// spelt reports whether the updates from p are kept as products.
func (s *Symbolic) spelt(p *panel) bool {
	below := int(p.height - p.width)
	return int(p.width)*below*(below+1)/2 <= maxProducts && s.size <= math.MaxInt32
}

// listUpdates gives each panel its updates and products, in the order of the sources.
func (s *Symbolic) listUpdates(sources []int32) {
	s.eachUpdate(sources, func(target *panel, u update) {
		if source := &s.panels[u.source]; s.spelt(source) {
			rows := int32(u.columns.len())
			target.products.hi += source.width * (rows*(source.height-u.columns.lo) - rows*(rows-1)/2)
		} else {
			target.updates.hi++
		}
	})
	var products, updates int32
	for t := range s.panels {
		p := &s.panels[t]
		p.products, products = span{products, products}, products+p.products.hi
		p.updates, updates = span{updates, updates}, updates+p.updates.hi
	}
	s.products, s.updates = make([]product, products), make([]update, updates)
	s.eachUpdate(sources, func(target *panel, u update) {
		if source := &s.panels[u.source]; s.spelt(source) {
			s.spell(target, source, u.columns)
		} else {
			s.updates[target.updates.hi] = u
			target.updates.hi++
		}
	})
}

func (s *Symbolic) eachUpdate(sources []int32, visit func(target *panel, u update)) {
	for _, source := range sources {
		p := &s.panels[source]
		indices := s.indicesOf(p)
		for lo := p.width; lo < p.height; {
			t, hi := s.panelOf[indices[lo]], lo+1
			for hi < p.height && s.panelOf[indices[hi]] == t {
				hi++
			}
			visit(&s.panels[t], update{source: source, columns: span{lo, hi}})
			lo = hi
		}
	}
}

// spell appends one update to the products of its target.
func (s *Symbolic) spell(target, source *panel, columns span) {
	indices, targetIndices := s.indicesOf(source), s.indicesOf(target)
	for right := columns.lo; right < source.height; right++ {
		place := s.rank[indices[right]] - target.first
		if right >= columns.hi {
			place = target.width + int32(s.search(targetIndices[target.width:], indices[right]))
		}
		for left := columns.lo; left <= min(right, columns.hi-1); left++ {
			at := int32(target.values) + (s.rank[indices[left]]-target.first)*target.height + place
			for k := range source.width {
				row := int32(source.values) + k*source.height
				s.products[target.products.hi] = product{target: at, left: row + left, pivot: row + k, right: row + right}
				target.products.hi++
			}
		}
	}
}
