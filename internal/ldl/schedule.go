package ldl

import (
	"cmp"
	"math"
	"slices"
)

// The factorization runs as a fixed list of stages, whose tasks are independent.
// First each batch of small subtrees is factored by one task. The panels above
// them follow level by level: their triangles, the rest of their rows, and then
// their updates of all later panels. A triangle is serial work, so where it can
// it joins the updates of the level before. Nothing here depends on the number of threads.

const (
	// parallelCost is the least cost that pays for waking the workers.
	parallelCost = 1e6
	// subtreeCost is the most that one task spends on a subtree.
	subtreeCost = 2e7
	// stageTasks is the number of tasks that a stage aims for.
	stageTasks = 16
	// taskColumns is the unit in which the columns of a panel are shared out.
	taskColumns = 96
)

type stage struct {
	tasks []task
	cost  float64
}

type taskKind uint8

const (
	factorSubtrees taskKind = iota // apply the updates of each panel and factor it
	factorHead                     // apply a panel's products and last updates to its first columns, and factor those
	solveTail                      // finish some of its other columns
	updateColumns                  // apply some updates to some columns
)

type task struct {
	kind             taskKind
	panels           span
	columns, updates span // for the kinds that work on one panel
}

// batchSubtrees lists the supernodes in batches of whole subtrees of similar
// cost. The last batch has the supernodes above them.
func batchSubtrees(groups []group) lists {
	cost := make([]float64, len(groups))
	supernodes := make([]int32, 0, len(groups))
	var total float64
	for g := range int32(len(groups)) {
		if node := &groups[g]; node.host == g {
			supernodes = append(supernodes, g)
			own := eliminationCost(int(node.width), node.height())
			total += own
			cost[g] += own
			if node.parent != none {
				cost[node.parent] += cost[g]
			}
		}
	}
	if n := int32(len(supernodes)); total < 4*parallelCost {
		return lists{start: []int32{0, n, n}, items: supernodes}
	}
	limit := min(total/stageTasks, subtreeCost)
	batchOf := make([]int32, len(groups))
	batches, load := int32(0), math.Inf(1)
	for _, g := range slices.Backward(supernodes) {
		switch parent := groups[g].parent; {
		case cost[g] > limit:
			batchOf[g] = none
		case parent != none && batchOf[parent] != none:
			batchOf[g] = batchOf[parent]
		default:
			if load += cost[g]; load > limit {
				batches, load = batches+1, cost[g]
			}
			batchOf[g] = batches - 1
		}
	}
	keys := make([]int32, len(supernodes))
	for k, g := range supernodes {
		if keys[k] = batchOf[g]; keys[k] == none {
			keys[k] = batches
		}
	}
	grouped := groupBy(keys, int(batches)+1)
	for k, item := range grouped.items {
		grouped.items[k] = supernodes[item]
	}
	return grouped
}

// plan lists the updates of each panel and the stages that apply them.
func (s *Symbolic) plan(subtrees []span) {
	bottom := stage{cost: parallelCost}
	var top int32
	for _, panels := range subtrees {
		bottom.tasks = append(bottom.tasks, task{kind: factorSubtrees, panels: panels})
		top = panels.hi
	}
	s.stages = []stage{bottom}

	level := make([]int32, len(s.panels))
	var depth int32
	for t := range int32(len(s.panels)) {
		if t >= top {
			level[t]++
		}
		depth = max(depth, level[t])
		if p := &s.panels[t]; p.height > p.width {
			parent := s.panelOf[s.indices[p.indices+p.width]]
			level[parent] = max(level[parent], level[t])
		}
	}
	levels := groupBy(level, int(depth)+1)
	s.listUpdates(levels.items)

	// Each panel above the subtrees takes its updates in one task per level of their sources.
	pending := make([][]task, depth+1)
	for t := top; t < int32(len(s.panels)); t++ {
		for u := s.panels[t].updates; u.lo < u.hi; {
			l, lo := level[s.updates[u.lo].source], u.lo
			for u.lo < u.hi && level[s.updates[u.lo].source] == l {
				u.lo++
			}
			pending[l] = append(pending[l], task{kind: updateColumns, panels: span{t, t + 1}, updates: span{lo, u.lo}})
		}
	}
	early := make([]bool, len(s.panels)) // the triangle goes with the level before
	for l := range depth + 1 {
		if l > 0 {
			s.planFactors(levels.at(l), early)
		}
		for _, t := range pending[l] {
			target := t.panels.lo
			p := &s.panels[target]
			early[target] = level[target] == l+1 && p.products.len() == 0 && sharesColumns(p, len(levels.at(l+1)))
		}
		s.planUpdates(pending[l], early)
	}
}

// tailCost is the cost of the columns to the right of a panel's triangle.
func tailCost(p *panel) float64 { return float64(p.width*p.width) * float64(p.height-p.width) }

// sharesColumns reports whether several tasks factor a panel, on a level of that many.
func sharesColumns(p *panel, panels int) bool {
	return tailCost(p) > parallelCost/2 && panels < stageTasks
}

// planFactors adds the stages that factor the panels of one level.
func (s *Symbolic) planFactors(panels []int32, early []bool) {
	var heads, tails stage
	for _, t := range panels {
		p := &s.panels[t]
		head := task{kind: factorHead, panels: span{t, t + 1}, columns: span{0, p.height}}
		if sharesColumns(p, len(panels)) {
			head.columns.hi = p.width
			tails.share(task{kind: solveTail, panels: head.panels}, span{p.width, p.height}, stageTasks)
			tails.cost += tailCost(p)
		}
		if !early[t] {
			heads.tasks = append(heads.tasks, head)
			heads.cost += float64(p.width+scalarCost)*float64(p.width*head.columns.hi) + scalarCost*float64(p.products.len())
		}
	}
	s.addStage(heads)
	s.addStage(tails)
}

// planUpdates adds the stage that applies the updates from one level, the longest tasks first.
func (s *Symbolic) planUpdates(targets []task, early []bool) {
	var st stage
	cost := make([]float64, len(targets))
	byCost := make([]int, len(targets))
	for k, t := range targets {
		for _, u := range s.updates[t.updates.lo:t.updates.hi] {
			source := &s.panels[u.source]
			entries := float64(u.columns.len()) * (float64(source.height) - float64(u.columns.lo+u.columns.hi)/2)
			cost[k] += panelCost + entries*float64(2*source.width+scalarCost/2)
		}
		st.cost += cost[k]
		byCost[k] = k
		if early[t.panels.lo] {
			t.kind, t.columns = factorHead, span{0, s.panels[t.panels.lo].width}
			st.tasks = append(st.tasks, t)
		}
	}
	slices.SortStableFunc(byCost, func(a, b int) int { return cmp.Compare(cost[b], cost[a]) })
	grain := max(st.cost/stageTasks, parallelCost/2)
	for _, k := range byCost {
		t := targets[k]
		p := &s.panels[t.panels.lo]
		columns := span{0, p.height}
		if early[t.panels.lo] {
			columns.lo = p.width
		}
		st.share(t, columns, int32(math.Ceil(cost[k]/grain)))
	}
	s.addStage(st)
}

// share adds at most that many copies of t, which divide the columns between them.
func (st *stage) share(t task, columns span, copies int32) {
	units := ceilDiv(columns.hi-columns.lo, taskColumns)
	step := ceilDiv(units, copies) * taskColumns
	for lo := columns.lo; lo < columns.hi; lo += step {
		t.columns = span{lo, min(lo+step, columns.hi)}
		st.tasks = append(st.tasks, t)
	}
}

func (s *Symbolic) addStage(st stage) {
	if len(st.tasks) > 0 {
		s.stages = append(s.stages, st)
	}
}
