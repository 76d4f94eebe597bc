package stagewise

import (
	"container/heap"
	"math"

	"github.com/reins/reins/ren/internal/ball"
	"github.com/reins/reins/ren/internal/enclosure"
	"github.com/reins/reins/ren/mpc/internal/ocp"
	"github.com/reins/reins/ren/mpc/internal/reach"
)

// worker minimises the residual of one stage at a time, lowest cell first.
type worker struct {
	search   *Search
	encloser *enclosure.Encloser
	stepper  *ocp.Stepper
	point    ocp.Point
	excess   []float64
	model    model
	open     queue
	spare    []*cell
}

// cell is the points of a box whose neurons are in given intervals.
type cell struct {
	s, v    ball.Box
	bound   float64 // on the residual
	tooWide bool    // the intervals are too wide to shrink
	root    bool    // every larger cell around it was too wide
}

// queue is a heap with the lowest bound on top.
type queue []*cell

func (q queue) Len() int           { return len(q) }
func (q queue) Less(i, j int) bool { return q[i].bound < q[j].bound }
func (q queue) Swap(i, j int)      { q[i], q[j] = q[j], q[i] }
func (q *queue) Push(c any)        { *q = append(*q, c.(*cell)) }
func (q *queue) Pop() any {
	last := (*q)[len(*q)-1]
	*q = (*q)[:len(*q)-1]
	return last
}

func newWorker(s *Search, encloser *enclosure.Encloser) *worker {
	p := s.problem
	return &worker{
		search: s, encloser: encloser, stepper: p.NewStepper(), point: p.NewPoint(),
		excess: make([]float64, p.MaxRows()), model: newModel(p),
	}
}

func (w *worker) clone(from *cell) *cell {
	if len(w.spare) == 0 {
		w.spare = append(w.spare, &cell{s: from.s.Clone(), v: from.v.Clone()})
	}
	c := w.spare[len(w.spare)-1]
	w.spare = w.spare[:len(w.spare)-1]
	c.s.CopyFrom(from.s)
	c.v.CopyFrom(from.v)
	c.bound, c.tooWide, c.root = from.bound, from.tooWide, from.root
	return c
}

// minimise sets the finding of stage k.
func (w *worker) minimise(deadline ocp.Deadline, k int, slack float64, limit int) {
	// A minimum well below the plan's residual leaves a gap anyway, so it needs few digits.
	const precision = 0.2
	found, section := &w.search.stages[k], &w.search.tube.Sections[k]
	found.cells = 0
	if found.final {
		return
	}
	w.begin(k)
	planned := w.residual(k, &w.search.anchor.Points[k])
	found.lower, found.upper = math.Inf(1), planned
	enough := func() float64 { return found.upper - max(slack, precision*(planned-found.upper)) }
	limit += len(w.open)
	nextSample := 4
	for len(w.open) > 0 && w.open[0].bound < enough() && found.cells < limit && (found.cells%16 > 0 || !deadline.Passed()) {
		c := heap.Pop(&w.open).(*cell)
		found.cells++
		estimate, alive := w.examine(c, section)
		if alive && (estimate < found.upper-slack/4 || found.cells >= nextSample) {
			found.upper = min(found.upper, w.sample(k, c))
			nextSample = max(nextSample, found.cells+found.cells/16+1)
		}
		if alive && c.root && !c.tooWide {
			found.roots = append(found.roots, w.clone(c))
			c.root = false
		}
		if !alive {
			w.spare = append(w.spare, c)
		} else if c.bound >= enough() || !w.split(c, section) {
			w.retire(c, found)
		}
	}
	found.final = len(w.open) == 0 || w.open[0].bound >= enough()
	for _, c := range w.open {
		w.retire(c, found)
	}
}

// begin queues the cells that the search of stage k starts from.
func (w *worker) begin(k int) {
	found, section := &w.search.stages[k], &w.search.tube.Sections[k]
	w.stepper.Reset()
	w.model.setStage(w.search, k)
	if !found.covered {
		found.roots, found.covered = append(found.roots, w.clone(&cell{s: section.S, v: section.V, root: true})), true
	}
	w.open = w.open[:0]
	for _, c := range found.roots {
		c.bound = math.Inf(-1)
		if c.s.Intersect(section.S) && c.v.Intersect(section.V) {
			w.open = append(w.open, c)
		}
	}
	found.roots = found.roots[:0]
}

// retire takes the bound of a cell that is searched no further.
func (w *worker) retire(c *cell, found *finding) {
	found.lower = min(found.lower, c.bound)
	if c.root {
		found.roots = append(found.roots, c)
	} else {
		w.spare = append(w.spare, c)
	}
}

// examine raises the bound of a cell. It returns an estimate of the minimum, and
// whether the cell may hold a contender.
func (w *worker) examine(c *cell, section *reach.Section) (estimate float64, alive bool) {
	const worthwhile = 0.6
	form := &w.encloser.Form
	find := w.encloser.Enclose
	if c.tooWide {
		find = w.encloser.Restart
	}
	outcome := find(&c.s, c.s, c.v, worthwhile)
	c.tooWide = !w.encloser.Settled()
	switch outcome {
	case enclosure.Empty:
		return 0, false
	case enclosure.Unbounded:
		form = &section.Form
	case enclosure.Enclosed:
	}
	if !w.model.setCell(c, form, section.Out) {
		return 0, false
	}
	bound, estimate := w.model.minimise()
	if bound > c.bound {
		c.bound = bound
	}
	return estimate, true
}

// sample returns the residual where it seems to be least in a cell. That steers the
// search, and no bound rests on it.
func (w *worker) sample(k int, c *cell) float64 {
	for j, xi := range w.model.qp.X {
		w.point.S[j] = c.s.Mid(j) + xi*c.s.Radius(j)
	}
	for i := range w.point.V {
		w.point.V[i] = c.v.Mid(i)
	}
	w.stepper.WarmStart(w.point.V)
	if !w.stepper.Evaluate(&w.point) {
		return math.Inf(1)
	}
	return w.residual(k, &w.point)
}

// residual returns that of stage k at a point, or infinity if the point is well past a hard limit.
func (w *worker) residual(k int, at *ocp.Point) float64 {
	const nearlyFeasible = 1e-5
	cost, violation := w.search.problem.Stages[k].PriceAt(at, w.excess)
	if violation > nearlyFeasible {
		return math.Inf(1)
	}
	return w.search.residual(k, at, cost)
}

// split queues the two halves of the cell that was last examined, and reports
// whether it could be split.
func (w *worker) split(c *cell, section *reach.Section) bool {
	neuron, side := w.model.choose(c, section.S)
	if neuron < 0 && side < 0 {
		return false
	}
	other, form := w.clone(c), w.model.form
	if neuron >= 0 {
		c.v.Hi[neuron], other.v.Lo[neuron] = 0, 0
	} else {
		middle := c.s.Mid(side)
		c.s.Hi[side], other.s.Lo[side] = middle, middle
	}
	for _, half := range [...]*cell{c, other} {
		alive := true
		for _, i := range form.Loose {
			lo, hi := form.Range(form.V.Row(i), &half.s)
			alive = alive && half.v.Narrow(i, lo, hi)
		}
		if alive {
			heap.Push(&w.open, half)
		} else {
			w.spare = append(w.spare, half)
		}
	}
	return true
}
