package stagewise

import (
	"container/heap"
	"math"

	"github.com/reins/reins/ren/internal/ball"
	"github.com/reins/reins/ren/mpc/internal/ocp"
)

// Narrow shrinks the tube after a round that gave the bound. No residual of a
// contender can be above its stage's own bound by more than the gap. It
// splits at most the given number of cells in a stage, and returns how many it examined.
func (s *Search) Narrow(deadline ocp.Deadline, ceiling, bound float64, cells int) (examined int) {
	gap := ball.Up(ceiling) - bound
	if !ocp.Finite(gap) {
		return 0 // as after a round that was cut short
	}
	s.tube.Team.For(len(s.stages), func(worker, k int) { s.workers[worker].narrow(deadline, k, gap, cells) })
	for k, section := range s.tube.Sections {
		examined += s.stages[k].cells
		s.stages[k].final = false
		s.tube.Empty = s.tube.Empty || section.S.IsEmpty() || section.V.IsEmpty()
	}
	s.tube.Narrow(deadline, ceiling, nil)
	return examined
}

func (w *worker) narrow(deadline ocp.Deadline, k int, gap float64, limit int) {
	p, found, section := w.search.problem, &w.search.stages[k], &w.search.tube.Sections[k]
	highest := ball.Of(found.lower).Add(gap).Upper()
	s, v := ball.Nothing(p.NS()), ball.Nothing(p.NZ)
	w.model.setStage(w.search, k)
	w.open = w.open[:0]
	for _, c := range found.roots {
		if c.bound < highest {
			w.open = append(w.open, w.clone(c))
		}
	}
	heap.Init(&w.open)
	limit += len(w.open)
	for found.cells = 0; len(w.open) > 0; found.cells++ {
		if deadline.Passed() {
			return
		}
		c := heap.Pop(&w.open).(*cell)
		c.bound = math.Inf(-1) // only the cell's own program has the curvature that confines it
		estimate, alive := w.examine(c, section)
		if alive && c.bound < highest {
			if estimate-c.bound > gap && found.cells < limit && w.split(c, section) {
				continue
			}
			w.model.confine(c, highest-c.bound)
			s.Cover(c.s)
			v.Cover(c.v)
		}
		w.spare = append(w.spare, c)
	}
	section.S.Intersect(s)
	section.V.Intersect(v)
}

// confine narrows the cell that was last minimised to where the residual can be
// within room of its bound. It rises at least as ½|ξ - ξ̂|² in the Hessian's norm.
func (m *model) confine(c *cell, room float64) {
	if !ocp.Finite(room) || !ball.CoverInverse(m.factor, m.factor, m.working) {
		return
	}
	for j, xi := range m.qp.X {
		radius := c.s.Radius(j)
		centre, reach := ball.Of(c.s.Mid(j)).Add(xi*radius), math.Sqrt(2*room*m.factor.At(j, j))*radius
		c.s.Narrow(j, centre.Add(-reach).Lower(), centre.Add(reach).Upper())
	}
	for i := range c.v.Lo {
		lo, hi := m.form.Range(m.form.V.Row(i), &c.s)
		c.v.Narrow(i, lo, hi)
	}
}
