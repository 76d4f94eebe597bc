package ldl

// A group is a set of indices eliminated together: a node of the elimination tree.
type group struct {
	below          []int32 // the later indices in its columns
	width          int32
	parent         int32
	child, sibling int32 // children are listed from the last eliminated to the first
	host           int32 // the group that it is merged into, or itself
	zeros          float64
}

func (g *group) height() int { return int(g.width) + len(g.below) }

// ownership assigns each entry and each clique of a pattern to its first index
// to be eliminated. That index is the same in every order that respects the tree.
type ownership struct{ entries, cliques lists }

func assignOwners(p Pattern, rank []int32) ownership {
	owner := make([]int32, len(p.Rows))
	for k, i := range p.Rows {
		if j := p.Cols[k]; rank[j] < rank[i] {
			i = j
		}
		owner[k] = i
	}
	owned := ownership{entries: groupBy(owner, p.N)}
	if len(p.Cliques) == 0 {
		return owned
	}
	owner = filled(len(p.Cliques), int32(p.N)) // an empty clique has no owner
	for c, members := range p.Cliques {
		for k, i := range members {
			if k == 0 || rank[i] < rank[owner[c]] {
				owner[c] = i
			}
		}
	}
	owned.cliques = groupBy(owner, p.N+1)
	return owned
}

// buildTree finds the structure of each group of an order: what it owns,
// together with the structures of its children.
func buildTree(p Pattern, order lists, owned ownership) []group {
	groups := make([]group, order.count())
	groupOf := make([]int32, p.N)
	for g := range order.count() {
		groups[g] = group{width: int32(len(order.at(g))), parent: none, child: none, host: g}
		for _, i := range order.at(g) {
			groupOf[i] = g
		}
	}
	set := indexSet{seenBy: filled(p.N, none)}
	for g := range order.count() {
		node, own := &groups[g], order.at(g)
		set.begin(g, own)
		for _, i := range own {
			for _, k := range owned.entries.at(i) {
				set.add(p.Rows[k] + p.Cols[k] - i)
			}
			if len(p.Cliques) > 0 {
				for _, c := range owned.cliques.at(i) {
					set.addAll(p.Cliques[c])
				}
			}
		}
		for c := node.child; c != none; c = groups[c].sibling {
			set.addAll(groups[c].below)
		}
		if node.below = set.members; len(node.below) == 0 {
			continue
		}
		parent := order.count()
		for _, i := range node.below {
			parent = min(parent, groupOf[i])
		}
		node.parent, node.sibling, groups[parent].child = parent, groups[parent].child, g
	}
	return groups
}

// An indexSet collects one set after another, in storage that they share.
type indexSet struct {
	name    int32
	seenBy  []int32 // by index, the last set that had or excluded it
	members []int32
}

// begin starts an empty set, to which the excluded indices cannot be added.
func (s *indexSet) begin(name int32, excluded []int32) {
	s.name, s.members = name, s.members[len(s.members):]
	if room := len(s.seenBy); cap(s.members) < room {
		s.members = make([]int32, 0, 4*room)
	}
	for _, i := range excluded {
		s.seenBy[i] = name
	}
}

func (s *indexSet) add(i int32) {
	if s.seenBy[i] != s.name {
		s.seenBy[i] = s.name
		s.members = append(s.members, i)
	}
}

func (s *indexSet) addAll(indices []int32) {
	seenBy, name, members := s.seenBy, s.name, s.members
	for _, i := range indices {
		if seenBy[i] != name {
			seenBy[i] = name
			members = append(members, i)
		}
	}
	s.members = members
}

// amalgamate merges groups into their parents where storing some zeros is
// cheaper than scattering an update. The hosts that remain are the supernodes.
func amalgamate(groups []group) {
	for g := range groups {
		parent := &groups[g]
		for c := parent.child; c != none; c = groups[c].sibling {
			child := &groups[c]
			height, below := float64(parent.height()), float64(len(child.below))
			zeros := child.zeros + float64(child.width)*(height-below)
			if zeros*(zeroCost+2*height) <= scalarCost*below*below/2 {
				child.host = int32(g)
				parent.width += child.width
				parent.zeros += zeros
			}
		}
	}
	for g := len(groups) - 1; g >= 0; g-- {
		node := &groups[g]
		node.host = groups[node.host].host
		if node.parent != none {
			node.parent = groups[node.parent].host
		}
	}
}

// Costs are counted in operations of a matrix product.
const (
	scalarCost = 25  // a multiply-add through an index
	zeroCost   = 50  // a stored zero, over the solves that follow one factorization
	panelCost  = 400 // visiting a panel
)

// eliminationCost estimates the cost of factoring a supernode and applying its updates.
func eliminationCost(width, height int) float64 {
	below := float64(height - width)
	return panelCost + flops(width, height) + scalarCost*(float64(width*height)+below*below/2)
}

// flops returns the sum of the squared lengths of a supernode's columns.
func flops(width, height int) float64 {
	w, below := float64(width), float64(height-width)
	return w * (below*(below+w+1) + (w+1)*(2*w+1)*(1.0/6))
}
