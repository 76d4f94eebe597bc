package ldl

import "math"

// connect lists each variable's cliques and then its distinct neighbours. Leaves,
// such as the rows of simple bounds, never enter the graph: they are ordered at once.
func (g *quotientGraph) connect(p Pattern) {
	// lengths counts what each list can hold, and then where its next entry goes.
	lengths := make([]int32, len(g.vertices))
	cols := p.Cols[:len(p.Rows)]
	for k, i := range p.Rows {
		if j := cols[k]; i != j {
			lengths[i]++
			lengths[j]++
		}
	}
	for c, members := range p.Cliques {
		lengths[p.N+c] = int32(len(members))
		for _, i := range members {
			lengths[i]++
			g.vertices[i].elements++
		}
	}
	var size int32
	for i, length := range lengths {
		v := &g.vertices[i]
		if i < p.N && length <= 1 && v.elements == 0 {
			g.order = append(g.order, int32(i))
			lengths[i] = none
			continue
		}
		v.start, v.mark, lengths[i] = size, 1, size
		size += length
	}

	pool, next := make([]int32, size, int(size)*5/4+p.N), lengths
	for c, members := range p.Cliques {
		next[p.N+c] += int32(copy(pool[next[p.N+c]:], members))
		for _, i := range members {
			pool[next[i]] = int32(p.N + c)
			next[i]++
		}
	}
	for k, i := range p.Rows {
		if j := cols[k]; i != j && next[i] != none && next[j] != none {
			pool[next[i]], pool[next[j]] = j, i
			next[i]++
			next[j]++
		}
	}
	g.pool = pool
	g.dropRepeats(next, p.N)
}

// dropRepeats sets the length of each list from where it ends, without repeated neighbours.
func (g *quotientGraph) dropRepeats(ends []int32, n int) {
	pool, seenBy := g.pool, filled(n, none)
	for i, end := range ends {
		v := &g.vertices[i]
		if end == none {
			continue
		}
		if i < n {
			kept := v.start + v.elements
			for _, j := range pool[kept:end] {
				if seenBy[j] != int32(i) {
					seenBy[j], pool[kept] = int32(i), j
					kept++
				}
			}
			end = kept
		}
		v.length = end - v.start
	}
}

// setDegrees fills the degree lists. It leaves out and returns the variables
// with lists so long that visiting them would take quadratic time.
func (g *quotientGraph) setDegrees(n int) (crowded []int32) {
	limit := int32(max(16, 10*math.Sqrt(float64(n))))
	for i := range int32(n) {
		v := &g.vertices[i]
		if v.mark == 0 {
			continue // a leaf
		}
		if v.length > limit {
			crowded = append(crowded, i)
			continue
		}
		v.weight, v.member, v.last = 1, none, i
		g.remaining++
		for _, e := range g.list(v)[:v.elements] {
			g.vertices[e].degree++
		}
	}
	for i := int32(n) - 1; i >= 0; i-- { // so that the lowest index wins a tie
		v := &g.vertices[i]
		if v.weight == 0 {
			continue
		}
		degree := int64(v.length - v.elements)
		for _, e := range g.list(v)[:v.elements] {
			degree += int64(g.vertices[e].degree - 1)
		}
		g.enqueue(i, int32(min(degree, int64(g.remaining-1))))
	}
	return crowded
}
