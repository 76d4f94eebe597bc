package ldl

import (
	"math"
	"sync/atomic"

	"github.com/reins/reins/internal/dense"
	"github.com/reins/reins/internal/parallel"
)

// Factor holds a matrix with an analysed pattern, and then its factorization.
// Except as AddCliqueRow says, it serves one goroutine at a time.
type Factor struct {
	s          *Symbolic
	values     []float64
	reciprocal []float64 // of each index's pivot
	workspaces []workspace
	gathered   [2][]float64 // right-hand sides on the indices of one panel
	many       *multiSolver // built on first use

	// The factorization in progress. Without a floor, a bad pivot ends it.
	floor, replacement []float64
	tasks              []task
	badPivots          atomic.Int64

	// jobs holds method values, which would be allocated if made at each use.
	jobs struct{ reset, task func(worker, i int) }
}

// workspace is the scratch storage of one worker.
type workspace struct {
	place  []int32 // by index, its column in the panel being updated
	places []int32 // by column of the source
	breaks []int32 // where places is not consecutive
	scaled []float64
	block  []float64
}

// New returns a zero matrix.
func (s *Symbolic) New() *Factor {
	f := &Factor{
		s:          s,
		values:     make([]float64, s.size),
		reciprocal: make([]float64, len(s.order)),
		workspaces: make([]workspace, parallel.Workers()),
		gathered:   [2][]float64{make([]float64, s.maxHeight), make([]float64, s.maxHeight)},
	}
	if len(s.stages) == 1 && len(s.stages[0].tasks) == 1 {
		f.workspaces = f.workspaces[:1]
	}
	for k := range f.workspaces {
		f.workspaces[k] = workspace{
			place:  make([]int32, len(s.order)),
			places: make([]int32, s.maxHeight),
			breaks: make([]int32, s.maxHeight),
			scaled: make([]float64, s.maxWidth*s.maxWidth),
			block:  make([]float64, s.maxWidth*min(s.maxHeight, scatterColumns)),
		}
	}
	f.jobs.reset, f.jobs.task = f.resetPart, f.runTask
	return f
}

// Factorize overwrites the matrix with its factorization. Where pivot i times
// its sign is NaN or at most floor[i], it becomes replacement[i] times its sign.
// Factorize returns how many pivots it replaced.
func (f *Factor) Factorize(floor, replacement []float64) (replaced int) {
	f.floor, f.replacement = floor, replacement
	f.badPivots.Store(0)
	for _, st := range f.s.stages {
		f.tasks = st.tasks
		if st.cost >= parallelCost {
			parallel.For(len(st.tasks), f.jobs.task)
			continue
		}
		for i := range st.tasks {
			f.runTask(0, i)
		}
	}
	return int(f.badPivots.Load())
}

// Cholesky overwrites the matrix with its factorization and reports whether
// every pivot has its sign. It stops soon after the first that does not.
func (f *Factor) Cholesky() bool { return f.Factorize(nil, nil) == 0 }

func (f *Factor) failed() bool { return f.floor == nil && f.badPivots.Load() > 0 }

// spread runs a job on each part of n items, grain items to a part.
func (f *Factor) spread(n, grain int, job func(worker, part int)) {
	parallel.For((n+grain-1)/grain, job)
}

func (f *Factor) matrix(p *panel) dense.Matrix {
	return view(f.values[p.values:], int(p.width), int(p.height))
}

// view returns a matrix on the head of data.
func view(data []float64, rows, cols int) dense.Matrix {
	return dense.Matrix{Rows: rows, Cols: cols, Data: data[:rows*cols], Stride: cols}
}

func (f *Factor) runTask(worker, i int) {
	if f.failed() {
		return
	}
	t, w := &f.tasks[i], &f.workspaces[worker]
	if t.kind == factorPanels {
		f.factorPanels(w, f.s.panels[t.panels.lo:t.panels.hi])
		return
	}
	p := &f.s.panels[t.panels.lo]
	if t.kind == updateColumns {
		f.applyUpdates(w, p, t.updates, t.columns)
		return
	}
	if t.columns.lo == 0 {
		applyProducts(f.values, f.s.products[p.products.lo:p.products.hi])
	}
	f.eliminate(w, p, span{0, p.width}, t.columns)
}

// factorPanels factors the panels in turn, each after taking all its updates.
func (f *Factor) factorPanels(w *workspace, panels []panel) {
	s, values := f.s, f.values
	for k := range panels {
		p := &panels[k]
		applyProducts(values, s.products[p.products.lo:p.products.hi])
		if p.updates.lo < p.updates.hi {
			if f.failed() {
				return
			}
			f.applyUpdates(w, p, p.updates, span{0, p.height})
		}
		if p.width > 1 {
			f.eliminate(w, p, span{0, p.width}, span{0, p.height})
			continue
		}
		row := values[p.values : p.values+int(p.height)]
		scale := -f.acceptPivot(s.indices[p.indices], &row[0])
		for j := 1; j < len(row); j++ {
			row[j] *= scale
		}
	}
}

func applyProducts(values []float64, products []product) {
	for _, p := range products {
		values[p.target] -= values[p.left] * values[p.pivot] * values[p.right]
	}
}

// acceptPivot replaces the pivot of index i if it must, and returns its reciprocal.
func (f *Factor) acceptPivot(i int32, pivot *float64) float64 {
	sign := f.s.sign[i]
	switch size := sign * *pivot; {
	case f.floor == nil:
		if !(size > 0 && size <= math.MaxFloat64) {
			f.badPivots.Add(1)
		}
	case !(size > f.floor[i]):
		f.badPivots.Add(1)
		*pivot = sign * f.replacement[i]
	}
	reciprocal := 1 / *pivot
	f.reciprocal[i] = reciprocal
	return reciprocal
}

// leafRows is the most rows that are combined one by one rather than by a matrix product.
const leafRows = 12

// halve splits more than leafRows rows, at a multiple of leafRows.
func halve(rows span) (head, tail span) {
	mid := rows.lo + (rows.hi-rows.lo+2*leafRows-1)/(2*leafRows)*leafRows
	return span{rows.lo, mid}, span{mid, rows.hi}
}

// counting is 0, 1, 2, ...: the rows of a leaf.
var counting = [leafRows]int32{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}

// eliminate factors some rows of a panel, which have all updates from earlier
// rows. The columns either begin at 0 and include the panel's triangle, or lie
// to the right of a triangle that is already factored.
func (f *Factor) eliminate(w *workspace, p *panel, rows, columns span) {
	a := f.matrix(p)
	if rows.len() > leafRows {
		head, tail := halve(rows)
		f.eliminate(w, p, head, columns)
		lo, hi := int(max(columns.lo, tail.lo)), int(columns.hi)
		subtract(w.scale(a, head, tail), a.Slice(int(head.lo), int(head.hi), lo, hi),
			1, a.Slice(int(tail.lo), int(tail.hi), lo, hi), lo-int(tail.lo))
		f.eliminate(w, p, tail, columns)
		return
	}
	indices := f.s.indicesOf(p)
	first, h := int(rows.lo), a.Stride
	coef := w.scaled
	for j := first; j < int(rows.hi); j++ {
		lo := max(int(columns.lo), j)
		row := a.Data[j*h+lo : j*h+int(columns.hi)]
		if n := j - first; n > 0 {
			for k := first; k < j; k++ {
				coef[k-first] = -a.Data[k*h+k] * a.Data[k*h+j]
			}
			dense.AddRows(row, counting[:n], coef[:n], dense.Matrix{Rows: n, Cols: len(row), Data: a.Data[first*h+lo:], Stride: h})
		}
		if lo == j {
			f.acceptPivot(indices[j], &row[0])
			row = row[1:]
		}
		dense.Scale(-f.reciprocal[indices[j]], row)
	}
}
