package ldl

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/reins/reins/internal/dense"
)

// Substitution treats a panel in one of three ways, by its size: as links, by
// loops through its indices, or by dense kernels on a gathered vector.
const (
	linkHeight  = 8  // the tallest panel that is kept as links
	gatherWidth = 40 // the narrowest panel that is gathered
	blockRows   = 4  // rows that the loops take at once
)

// A link is one entry of L: forward substitution adds it times x[earlier] to x[later].
type link struct{ earlier, later, value int32 }

// A step of substitution is the links of some panels and then one larger panel, or none.
type step struct {
	links span
	panel int32
}

func (s *Symbolic) linked(p *panel) bool { return p.height <= linkHeight && s.size <= math.MaxInt32 }

func (s *Symbolic) planSubstitution() {
	var links, steps int
	for t := range s.panels {
		if p := &s.panels[t]; s.linked(p) {
			links += int(p.width*p.height - p.width*(p.width+1)/2)
		} else {
			steps++
		}
	}
	s.links, s.steps = make([]link, 0, links), make([]step, 0, steps+1)
	var done int32
	endStep := func(panel int32) {
		s.steps = append(s.steps, step{links: span{done, int32(len(s.links))}, panel: panel})
		done = int32(len(s.links))
	}
	for t := range s.panels {
		p := &s.panels[t]
		if !s.linked(p) {
			endStep(int32(t))
			continue
		}
		indices := s.indicesOf(p)
		for k := range p.width {
			for j := k + 1; j < p.height; j++ {
				s.links = append(s.links, link{earlier: indices[k], later: indices[j], value: int32(p.values) + k*p.height + j})
			}
		}
	}
	endStep(none)
}

// Solve sets x = A⁻¹x.
func (f *Factor) Solve(x []float64) {
	f.forward(x)
	floats.Mul(x[:len(f.reciprocal)], f.reciprocal)
	f.backward(x)
}

// SolveLower sets x = G⁻¹x, where A = GG' is positive definite and G is triangular up to the order.
func (f *Factor) SolveLower(x []float64) {
	f.forward(x)
	f.divideByRoots(x)
}

// SolveUpper sets x = G⁻ᵀx, for the G of SolveLower.
func (f *Factor) SolveUpper(x []float64) {
	f.divideByRoots(x)
	f.backward(x)
}

func (f *Factor) divideByRoots(x []float64) {
	x = x[:len(f.reciprocal)]
	for i, r := range f.reciprocal {
		x[i] *= math.Sqrt(r)
	}
}

// forward sets x = L⁻¹x.
func (f *Factor) forward(x []float64) {
	s, values := f.s, f.values
	for _, st := range s.steps {
		for _, l := range s.links[st.links.lo:st.links.hi] {
			x[l.later] += values[l.value] * x[l.earlier]
		}
		if st.panel == none {
			break
		}
		p := &s.panels[st.panel]
		blocked, indices := p.blockedRows(), s.indicesOf(p)
		if blocked > 0 {
			f.forwardBlocks(p, x)
		}
		for k := blocked; k < int(p.width); k++ {
			addColumn(x, indices[k+1:], values[p.values+k*len(indices)+k+1:], x[indices[k]])
		}
	}
}

// backward sets x = L⁻ᵀx.
func (f *Factor) backward(x []float64) {
	s, values := f.s, f.values
	for t := len(s.steps) - 1; t >= 0; t-- {
		st := &s.steps[t]
		if st.panel != none {
			p := &s.panels[st.panel]
			blocked, indices := p.blockedRows(), s.indicesOf(p)
			for k := int(p.width) - 1; k >= blocked; k-- {
				x[indices[k]] += dotColumn(x, indices[k+1:], values[p.values+k*len(indices)+k+1:])
			}
			if blocked > 0 {
				f.backwardBlocks(p, x)
			}
		}
		links := s.links[st.links.lo:st.links.hi]
		for k := len(links) - 1; k >= 0; k-- {
			l := &links[k]
			x[l.earlier] += values[l.value] * x[l.later]
		}
	}
}

// blockedRows returns how many of the panel's rows forwardBlocks and backwardBlocks take.
func (p *panel) blockedRows() int {
	if p.width >= gatherWidth {
		return int(p.width)
	}
	return int(p.width) &^ (blockRows - 1)
}

func (f *Factor) forwardBlocks(p *panel, x []float64) {
	indices, w, h := f.s.indicesOf(p), int(p.width), int(p.height)
	if w < gatherWidth {
		for k := 0; k+blockRows <= w; k += blockRows {
			forwardFour(x, indices[k:], f.values[p.values+k*h+k:], h)
		}
		return
	}
	y := f.gather(x, indices)
	dense.SolveVec(dense.NoTrans, f.triangle(p), y[:w])
	f.timesDiagonal(p, y)
	f.on.MulVec(dense.Trans, 1, f.rectangle(p), y[:w], 1, y[w:])
	for k, i := range indices {
		x[i] = y[k]
	}
}

func (f *Factor) backwardBlocks(p *panel, x []float64) {
	indices, w, h := f.s.indicesOf(p), int(p.width), int(p.height)
	if w < gatherWidth {
		for k := p.blockedRows() - blockRows; k >= 0; k -= blockRows {
			backwardFour(x, indices[k:], f.values[p.values+k*h+k:], h)
		}
		return
	}
	y := f.gather(x, indices)
	f.on.MulVec(dense.NoTrans, 1, f.rectangle(p), y[w:], 1, y[:w])
	f.timesDiagonal(p, y)
	dense.SolveVec(dense.Trans, f.triangle(p), y[:w])
	for k, i := range indices[:w] {
		x[i] = y[k]
	}
}

// timesDiagonal multiplies the head of y by the panel's diagonal, which makes
// a solve with its lower triangle a solve with L.
func (f *Factor) timesDiagonal(p *panel, y []float64) {
	for k := range y[:p.width] {
		y[k] *= f.values[p.values+k*int(p.height+1)]
	}
}

func (f *Factor) gather(x []float64, indices []int32) []float64 {
	y := f.gathered[:len(indices)]
	for k, i := range indices {
		y[k] = x[i]
	}
	return y
}
