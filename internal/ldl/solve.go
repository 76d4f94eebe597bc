package ldl

import (
	"math"

	"github.com/reins/reins/internal/dense"
)

// Solve sets x = A⁻¹x.
func (f *Factor) Solve(x []float64) {
	f.forward(x)
	f.divide(x)
	f.backward(x)
}

// SolvePair sets x = A⁻¹x and y = A⁻¹y in one pass over the factor.
func (f *Factor) SolvePair(x, y []float64) {
	f.forwardPair(x, y)
	f.divide(x)
	f.divide(y)
	f.backwardPair(x, y)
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

func (f *Factor) divide(x []float64) {
	x = x[:len(f.reciprocal)]
	for i, r := range f.reciprocal {
		x[i] *= r
	}
}

func (f *Factor) divideByRoots(x []float64) {
	x = x[:len(f.reciprocal)]
	for i, r := range f.reciprocal {
		x[i] *= math.Sqrt(r)
	}
}

// gathers reports whether substitution pays for gathering a vector on the panel's indices.
func (p *panel) gathers() bool { return p.width >= 3 && p.height >= 16 }

// forward sets x = L⁻¹x.
func (f *Factor) forward(x []float64) {
	s := f.s
	for t := range s.panels {
		p := &s.panels[t]
		if p.gathers() {
			f.forwardPanel(p, x)
			continue
		}
		indices := s.indicesOf(p)
		for k, at := 0, p.values+1; k < int(p.width); k, at = k+1, at+int(p.height)+1 {
			xk, below := x[indices[k]], indices[k+1:]
			for j, v := range f.values[at:][:len(below)] {
				x[below[j]] += v * xk
			}
		}
	}
}

func (f *Factor) forwardPair(x, y []float64) {
	s := f.s
	y = y[:len(x)]
	for t := range s.panels {
		p := &s.panels[t]
		if p.gathers() {
			f.forwardPanel(p, x, y)
			continue
		}
		indices := s.indicesOf(p)
		for k, at := 0, p.values+1; k < int(p.width); k, at = k+1, at+int(p.height)+1 {
			xk, yk, below := x[indices[k]], y[indices[k]], indices[k+1:]
			for j, v := range f.values[at:][:len(below)] {
				i := below[j]
				x[i] += v * xk
				y[i] += v * yk
			}
		}
	}
}

// backward sets x = L⁻ᵀx.
func (f *Factor) backward(x []float64) {
	s := f.s
	for t := len(s.panels) - 1; t >= 0; t-- {
		p := &s.panels[t]
		if p.gathers() {
			f.backwardPanel(p, x)
			continue
		}
		indices := s.indicesOf(p)
		for k := int(p.width) - 1; k >= 0; k-- {
			below := indices[k+1:]
			var sum float64
			for j, v := range f.values[p.values+k*int(p.height)+k+1:][:len(below)] {
				sum += v * x[below[j]]
			}
			x[indices[k]] += sum
		}
	}
}

func (f *Factor) backwardPair(x, y []float64) {
	s := f.s
	y = y[:len(x)]
	for t := len(s.panels) - 1; t >= 0; t-- {
		p := &s.panels[t]
		if p.gathers() {
			f.backwardPanel(p, x, y)
			continue
		}
		indices := s.indicesOf(p)
		for k := int(p.width) - 1; k >= 0; k-- {
			below := indices[k+1:]
			var sumX, sumY float64
			for j, v := range f.values[p.values+k*int(p.height)+k+1:][:len(below)] {
				i := below[j]
				sumX += v * x[i]
				sumY += v * y[i]
			}
			x[indices[k]] += sumX
			y[indices[k]] += sumY
		}
	}
}

// stripRows is the number of a panel's rows that one matrix-vector product takes.
const stripRows = 8

// forwardPanel is one panel's step of forward, for one or two vectors.
func (f *Factor) forwardPanel(p *panel, vectors ...[]float64) {
	a, indices := f.matrix(p), f.s.indicesOf(p)
	gathered := f.gather(indices, vectors)
	for lo := 0; lo < a.Rows; lo += stripRows {
		hi := min(lo+stripRows, a.Rows)
		for _, x := range gathered {
			for k := lo; k < hi-1; k++ {
				xk, rest := x[k], x[k+1:hi]
				for j, v := range a.Data[k*a.Stride+k+1:][:len(rest)] {
					rest[j] += v * xk
				}
			}
			dense.AddRows(x[hi:a.Cols], counting[:hi-lo], x[lo:hi], a.Slice(lo, hi, hi, a.Cols))
		}
	}
	f.release(indices, vectors)
}

// backwardPanel is one panel's step of backward, for one or two vectors.
func (f *Factor) backwardPanel(p *panel, vectors ...[]float64) {
	a, indices := f.matrix(p), f.s.indicesOf(p)
	gathered := f.gather(indices, vectors)
	for hi := a.Rows; hi > 0; hi -= stripRows {
		lo := max(hi-stripRows, 0)
		for _, x := range gathered {
			dense.MulVec(dense.NoTrans, 1, a.Slice(lo, hi, hi, a.Cols), x[hi:a.Cols], 1, x[lo:hi])
			for k := hi - 2; k >= lo; k-- {
				sum, row := x[k], a.Data[k*a.Stride:][:hi]
				for j := hi - 1; j > k; j-- {
					sum += row[j] * x[j]
				}
				x[k] = sum
			}
		}
	}
	f.release(indices[:a.Rows], vectors)
}

// gather returns copies of the vectors' entries at the indices.
func (f *Factor) gather(indices []int32, vectors [][]float64) [][]float64 {
	for v, x := range vectors {
		dst := f.gathered[v][:len(indices)]
		for k, i := range indices {
			dst[k] = x[i]
		}
	}
	return f.gathered[:len(vectors)]
}

// release copies gathered entries back.
func (f *Factor) release(indices []int32, vectors [][]float64) {
	for v, x := range vectors {
		src := f.gathered[v][:len(indices)]
		for k, i := range indices {
			x[i] = src[k]
		}
	}
}
