package ldl

import "slices"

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

// amalgamate merges groups where storing some zeros is cheaper than scattering
// separate updates. The hosts that remain are the supernodes.
func amalgamate(groups []group, set *indexSet) {
	mergeChildren(groups)
	followHosts(groups)
	if mergeSiblings(groups, set) {
		followHosts(groups)
	}
}

// pays reports whether a supernode of that height is better off with the zeros
// than with that many more entries to scatter.
func pays(zeros float64, height int, scattered float64) bool {
	return zeros*(zeroCost+2*float64(height)) <= scalarCost*scattered
}

// updateEntries returns the size of the update from a supernode with that many later indices.
func updateEntries(below int) float64 { return float64(below) * float64(below) / 2 }

func mergeChildren(groups []group) {
	for g := range groups {
		parent := &groups[g]
		for c := parent.child; c != none; c = groups[c].sibling {
			child := &groups[c]
			zeros := child.zeros + float64(child.width)*float64(parent.height()-len(child.below))
			if pays(zeros, parent.height(), updateEntries(len(child.below))) {
				child.host = int32(g)
				parent.width += child.width
				parent.zeros += zeros
			}
		}
	}
}

// followHosts makes every host and parent a supernode.
func followHosts(groups []group) {
	for g := len(groups) - 1; g >= 0; g-- {
		node := &groups[g]
		node.host = groups[node.host].host
		if node.parent != none {
			node.parent = groups[node.parent].host
		}
	}
}

// leastSiblingBelow is the number of later indices from which an update gains by being a matrix product.
const leastSiblingBelow = 11

// mergeSiblings joins supernodes of one parent and nearly one structure, such as
// the rows of a dense constraint matrix, and reports whether there were any.
func mergeSiblings(groups []group, set *indexSet) (merged bool) {
	var siblings []int32
	for g := int32(len(groups)) - 1; g >= 0; g-- {
		if groups[g].host == g && len(groups[g].below) >= leastSiblingBelow {
			siblings = append(siblings, g)
		}
	}
	slices.SortStableFunc(siblings, func(a, b int32) int { return int(groups[a].parent - groups[b].parent) })
	for len(siblings) > 1 {
		host, first := &groups[siblings[0]], siblings[0]
		if siblings = siblings[1:]; groups[siblings[0]].parent != host.parent {
			continue
		}
		set.begin(nil)
		set.addAll(host.below)
		for ; len(siblings) > 0 && groups[siblings[0]].parent == host.parent; siblings = siblings[1:] {
			guest := &groups[siblings[0]]
			extra := set.missing(guest.below)
			below := len(host.below) + extra
			zeros := host.zeros + guest.zeros + float64(host.width)*float64(extra) +
				float64(guest.width)*float64(int(host.width)+below-len(guest.below))
			saved := updateEntries(len(host.below)) + updateEntries(len(guest.below)) - updateEntries(below)
			if !pays(zeros, int(host.width+guest.width)+below, saved) {
				break
			}
			set.addAll(guest.below)
			host.below, host.width, host.zeros = set.members, host.width+guest.width, zeros
			guest.host, merged = first, true
		}
	}
	return merged
}
