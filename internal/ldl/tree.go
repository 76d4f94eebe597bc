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
func buildTree(p Pattern, order lists, owned ownership, set *indexSet) []group {
	groups := make([]group, order.count())
	groupOf := make([]int32, p.N)
	for g := range order.count() {
		groups[g] = group{width: int32(len(order.at(g))), parent: none, child: none, host: g}
		for _, i := range order.at(g) {
			groupOf[i] = g
		}
	}
	for g := range order.count() {
		node, own := &groups[g], order.at(g)
		set.begin(own)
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
func (s *indexSet) begin(excluded []int32) {
	s.name, s.members = s.name+1, s.members[len(s.members):]
	if room := len(s.seenBy); cap(s.members) < room {
		s.members = make([]int32, 0, 4*room)
	}
	for _, i := range excluded {
		s.seenBy[i] = s.name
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

// missing counts the indices that the set lacks.
func (s *indexSet) missing(indices []int32) (count int) {
	for _, i := range indices {
		if s.seenBy[i] != s.name {
			count++
		}
	}
	return count
}
