package sdpa

import (
	"cmp"
	"maps"
	"math"
	"slices"
)

// An SDPA file has no free unknowns in Y, which is to say no equalities in x.
// Splitting them in two leaves the other problem of the pair with no interior,
// so they are eliminated by sparse Gaussian elimination where its fill allows.

const (
	pivotThreshold = 0.1 // the least size of a pivot, relative to its column
	largeShift     = 1e6 // measuring from a bound this far away loses digits
)

// step removes the free unknown u[free]. It is either defined by an equation,
// or replaced by an expression in Y.
type step struct {
	free     int32
	equation int32 // or -1
	replaced unknown
}

// update records that factor times a pivot equation was subtracted.
type update struct {
	pivot  int32
	factor float64
}

// size returns the number of coefficients.
func (s *system) size() int {
	size := 0
	for i := range s.equations {
		size += len(s.equations[i].cone) + len(s.equations[i].free)
	}
	return size
}

// eliminate removes every free unknown. One that is a shifted entry of Y is
// substituted; the others are eliminated, or split if split is set. It gives
// up, leaving s useless, after about budget operations.
func (s *system) eliminate(split bool, budget int) bool {
	scales := make([]float64, len(s.columns))
	var hard []int32
	for u := range int32(len(s.columns)) {
		scales[u] = s.largest(u)
		if i := s.choosePivot(u, scales[u]); i >= 0 && s.equations[i].defines(u) {
			budget -= s.pivot(u, i)
		} else {
			hard = append(hard, u)
		}
	}
	slices.SortStableFunc(hard, func(a, b int32) int { return cmp.Compare(len(s.columns[a]), len(s.columns[b])) })
	for _, u := range hard {
		switch largest := s.largest(u); {
		case largest <= 10*cancellation*scales[u]:
			s.removeUnused(u)
		case split:
			plus, minus := s.newNonneg(), s.newNonneg()
			minus.cone[0].value = -1
			s.replace(u, unknown{-1, append(plus.cone, minus.cone...)}, s.columns[u])
		default:
			budget -= s.pivot(u, s.choosePivot(u, largest))
			if budget < 0 {
				return false
			}
		}
	}
	for _, i := range s.order() {
		budget -= s.applyUpdates(&s.equations[i])
		if budget < 0 {
			return false
		}
	}
	return true
}

// order lists the equations so that each follows the pivots that updated it.
func (s *system) order() []int32 {
	order := make([]int32, 0, len(s.equations))
	for _, st := range s.steps {
		if st.equation >= 0 {
			order = append(order, st.equation)
		}
	}
	for i := range s.equations {
		if !s.equations[i].pivot {
			order = append(order, int32(i))
		}
	}
	return order
}

// largest returns the size of u's largest coefficient in a constraint.
func (s *system) largest(u int32) float64 {
	largest := 0.0
	for _, i := range s.columns[u] {
		if e := &s.equations[i]; i > 0 && !e.pivot {
			largest = max(largest, math.Abs(e.free[u]))
		}
	}
	return largest
}

// defines reports whether e gives u as a modest shift of at most one entry of Y.
func (e *equation) defines(u int32) bool {
	return len(e.free) == 1 && len(e.cone) <= 1 && len(e.updates) == 0 && math.Abs(e.rhs) <= largeShift*math.Abs(e.free[u])
}

// choosePivot returns the shortest equation that can stably eliminate u, or -1.
func (s *system) choosePivot(u int32, largest float64) int32 {
	best, bestLength, bestShift := int32(-1), 0.0, 0.0
	for _, i := range s.columns[u] {
		e := &s.equations[i]
		size := math.Abs(e.free[u])
		if i == 0 || e.pivot || size == 0 || size < pivotThreshold*largest && !e.defines(u) {
			continue
		}
		length, shift := float64(len(e.free)+len(e.cone))+e.weight, math.Abs(e.rhs)/size
		if shift > largeShift {
			length = math.Inf(1)
		}
		if best < 0 || length < bestLength || length == bestLength && shift < bestShift {
			best, bestLength, bestShift = i, length, shift
		}
	}
	return best
}

// pivot removes u from all other equations by equation i, and returns the
// operations spent. The parts in Y wait for applyUpdates, so that a long
// equation is merged once and not once per pivot.
func (s *system) pivot(u, i int32) (work int) {
	p := &s.equations[i]
	p.pivot = true
	s.steps = append(s.steps, step{free: u, equation: i})
	others := slices.Sorted(maps.Keys(p.free))
	for _, t := range s.columns[u] {
		e := &s.equations[t]
		if e.pivot {
			continue
		}
		factor := e.free[u] / p.free[u]
		delete(e.free, u)
		if factor == 0 {
			continue
		}
		for _, v := range others {
			if v != u {
				s.add(int(t), unknown{free: v}, -factor*p.free[v])
			}
		}
		e.rhs = sum(e.rhs, -factor*p.rhs)
		e.updates = append(e.updates, update{i, factor})
		e.weight = min(e.weight+float64(len(p.cone))+p.weight, float64(len(s.equations)))
		work += len(others)
	}
	return work
}

func (s *system) applyUpdates(e *equation) (work int) {
	for _, u := range e.updates {
		for _, c := range s.equations[u.pivot].cone {
			c.value *= -u.factor
			e.cone = append(e.cone, c)
			work++
		}
	}
	e.cone = compact(e.cone)
	return work
}

// replace substitutes by for u in the given equations.
func (s *system) replace(u int32, by unknown, equations []int32) {
	s.steps = append(s.steps, step{free: u, equation: -1, replaced: by})
	for _, i := range equations {
		if e := &s.equations[i]; !e.pivot {
			s.add(int(i), by, e.free[u])
			delete(e.free, u)
		}
	}
}

// removeUnused removes a u that no constraint holds. If it has a cost, the
// direction in which that falls is kept, for the solver to find.
func (s *system) removeUnused(u int32) {
	by := unknown{free: -1}
	if cost := s.equations[0].free[u]; cost != 0 {
		by = s.newNonneg()
		by.cone[0].value = -math.Copysign(1, cost)
		s.add(0, by, cost)
	}
	s.replace(u, unknown{free: -1}, s.columns[u])
	s.steps[len(s.steps)-1].replaced = by
}

// finish returns the equations to write, after mending what solvers reject. An
// empty equation is left out if it holds, and if not gets a slack that cannot
// meet it. The objective's constant moves onto an entry of Y that is fixed at
// one, which also serves a system with no equation.
func (s *system) finish() (written []int32) {
	for i := 1; i < len(s.equations); i++ {
		e := &s.equations[i]
		if e.pivot || len(e.cone) == 0 && e.rhs == 0 {
			continue
		}
		if len(e.cone) == 0 {
			s.add(i, s.newNonneg(), -math.Copysign(1, e.rhs))
		}
		written = append(written, int32(i))
	}
	if constant := -s.equations[0].rhs; constant != 0 || len(written) == 0 {
		one := s.newNonneg()
		s.add(0, one, constant)
		written = append(written, int32(len(s.equations)))
		s.equations = append(s.equations, equation{cone: one.cone, rhs: 1})
	}
	return written
}
