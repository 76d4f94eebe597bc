package modeling

import (
	"context"
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/mat"

	"github.com/reins/reins/backends"
	"github.com/reins/reins/backends/builtin"
	"github.com/reins/reins/backends/conic"
	"github.com/reins/reins/internal/dense"
)

// Solution gives values to the expressions of a model. Read Status first.
//
// Where there is no point (the model is infeasible, unbounded or only exported),
// every variable is NaN. So is an expression that carries a mistake, or uses a
// variable that the compiled model does not have. A Solution is safe for
// concurrent use.
type Solution struct {
	// Status is the host's verdict, never the backend's claim.
	Status conic.Status
	// Objective and DualObjective are in the model's sense, minimised or
	// maximised. They are infinite for an infeasible or unbounded model.
	Objective, DualObjective float64

	// Result and Problem are the canonical solution and what it solves.
	Result  *backends.Result
	Problem *conic.Problem

	compiled *Compiled
	x        []float64
	blocks   []*mat.SymDense      // by PSD variable of the model; nil without a point
	partials map[int]partialBlock // those that are known on cliques alone
	byName   func() map[string][]*placed
	largest  func() float64 // of the problem's variables
}

// Solve solves the problem on session and checks the answer on the host. A nil
// session is the built-in solver.
func (c *Compiled) Solve(ctx context.Context, session backends.Session, o backends.Options) (*Solution, error) {
	session, release := builtin.Or(session, 0)
	defer release()
	o.Partial = o.Partial || hasHugeBlock(c.Problem)
	result, err := backends.Solve(ctx, session, c.Problem, o)
	if err != nil {
		return nil, err
	}
	return c.solution(result), nil
}

// Read checks a solution of the problem that was found elsewhere, such as by an
// external solver from an export. A tolerance of zero is the default one.
func (c *Compiled) Read(s *conic.Solution, tolerance float64) *Solution {
	if s == nil {
		s = &conic.Solution{}
	}
	result := backends.Check(c.Problem, s, tolerance)
	if result.Status != conic.Infeasible && !conic.IsConvex(&c.Problem.P) {
		result.Status, result.Reason = conic.Unknown, conic.ErrNotConvex.Error()
	}
	return c.solution(result)
}

func (c *Compiled) solution(r *backends.Result) *Solution {
	p := c.Problem
	s := &Solution{
		Status: r.Status, Objective: p.Shown(r.Objective), DualObjective: p.Shown(r.DualObjective),
		Result: r, Problem: p, compiled: c, blocks: make([]*mat.SymDense, len(c.homes)),
		partials: map[int]partialBlock{},
		byName:   sync.OnceValue(c.constraintsByName),
		largest:  sync.OnceValue(func() float64 { return dense.MaxNorm(r.X) }),
	}
	switch r.Status {
	case conic.Infeasible:
		s.Objective, s.DualObjective = p.Shown(math.Inf(1)), p.Shown(math.Inf(1))
		return s
	case conic.Unbounded:
		s.Objective, s.DualObjective = p.Shown(math.Inf(-1)), p.Shown(math.Inf(-1))
		return s
	}
	if len(r.X) != len(p.Q) || len(r.PSD) != len(p.PSD) {
		return s
	}
	s.x = r.X[:c.declared]
	for i, h := range c.homes {
		switch {
		case h.order == 0:
		case h.free:
			s.blocks[i] = unpack(h.order, r.X[h.first:], 1)
		case h.place < len(r.PartialPSD) && r.PartialPSD[h.place] != nil:
			s.partials[i] = newPartialBlock(r.PartialPSD[h.place])
		default:
			s.blocks[i] = symAt(r.PSD, h.place, h.order)
		}
	}
	return s
}

// symAt returns list[k] if it exists and has the given order, or else nil.
func symAt(list []*mat.SymDense, k, order int) *mat.SymDense {
	if k >= len(list) || list[k] == nil || list[k].SymmetricDim() != order {
		return nil
	}
	return list[k]
}

// unpack returns the matrix with the given triangle, scaled off the diagonal.
func unpack(n int, triangle []float64, offDiagonal float64) *mat.SymDense {
	s := mat.NewSymDense(n, nil)
	for i := range n {
		s.SetSym(i, i, triangle[packed(n, i, i)])
		for j := i + 1; j < n; j++ {
			s.SetSym(i, j, offDiagonal*triangle[packed(n, i, j)])
		}
	}
	return s
}

// Optimal reports whether the point is optimal to the requested tolerance.
func (s *Solution) Optimal() bool { return s.Status == conic.Optimal }

func (s *Solution) block(index int) *mat.SymDense {
	if partial, ok := s.partials[index]; ok {
		return partial.whole()
	}
	if index >= len(s.blocks) {
		return nil
	}
	return s.blocks[index]
}

func (s *Solution) keyValue(k key) float64 {
	if k.block() < 0 {
		if int(k) >= len(s.x) {
			return math.NaN()
		}
		return s.x[k]
	}
	at := s.entriesOf(k.block())
	if at == nil {
		return math.NaN()
	}
	a, b := k.atoms()
	sum := 0.0
	s.compiled.homes[k.block()].knownAtoms().eachPair(a, b, func(i, j int, value float64) { sum += value * at(i, j) })
	return sum
}

func (s *Solution) value(f form) float64 {
	sum := f.constant
	for _, t := range f.terms {
		sum += t.coef * s.keyValue(t.key)
	}
	return sum
}

func (s *Solution) values(rows forms) []float64 {
	values := make([]float64, len(rows))
	for i, f := range rows {
		values[i] = s.value(f)
	}
	return values
}

// Value returns the value of a scalar expression, affine or not.
func (s *Solution) Value(f Function) float64 {
	g := functionOf(f)
	if g.affine.vec.within(s.compiled.model) != nil {
		return math.NaN()
	}
	return s.functionValue(g.affine.form(), g.curves.get())
}

func (s *Solution) functionValue(affine form, all curves) float64 {
	sum := s.value(affine)
	for _, c := range all {
		sum += c.weight * s.curveValue(c)
	}
	return sum
}

// eigenvalues are in increasing order, and NaN where they cannot be computed.
func eigenvalues(a *mat.SymDense) []float64 {
	var eigen mat.EigenSym
	if allFinite(a.RawSymmetric().Data) && eigen.Factorize(a, false) {
		return eigen.RawValues()
	}
	return unknown(a.SymmetricDim())
}

func unknown(n int) []float64 { return slices.Repeat([]float64{math.NaN()}, n) }

// Vec returns the value of a vector expression.
func (s *Solution) Vec(v Vec) []float64 {
	if v.within(s.compiled.model) != nil {
		return unknown(v.n)
	}
	return s.values(v.forms())
}

// Mat returns the value of a matrix expression. It is empty if x is.
func (s *Solution) Mat(x Mat) *mat.Dense {
	switch {
	case x.rows == 0 || x.cols == 0:
		return &mat.Dense{}
	case x.within(s.compiled.model) != nil:
		return mat.NewDense(x.rows, x.cols, unknown(x.rows*x.cols))
	}
	return s.matrixValue(x.factored())
}

// Sym returns the value of a symmetric expression. It is empty if x is.
func (s *Solution) Sym(x Sym) *mat.SymDense { return symmetrized(s.Mat(x.mat)) }

func symmetrized(a *mat.Dense) *mat.SymDense {
	if a.IsEmpty() {
		return &mat.SymDense{}
	}
	n, _ := a.Dims()
	s := mat.NewSymDense(n, nil)
	for i := range n {
		for j := i; j < n; j++ {
			s.SetSym(i, j, (a.At(i, j)+a.At(j, i))/2)
		}
	}
	return s
}

func (s *Solution) matrixValue(f factored) *mat.Dense {
	value := mat.NewDense(f.rows, f.cols, nil)
	add := func(weight float64, c *conic.Columns) {
		eachEntry(c, func(i, j int32, x float64) { value.RawRowView(int(i))[j] += weight * x })
	}
	add(1, f.constant)
	for _, p := range f.parts {
		add(p.weight, product(transpose(p.left), product(s.coreValue(p), p.right)))
	}
	return value
}

// coreValue returns the value of the matrix between p's factors.
func (s *Solution) coreValue(p part) *conic.Columns {
	c := p.core
	if c.block != nil {
		if x := s.block(c.block.index); x != nil {
			return copyMatrix(x)
		}
		n := c.block.order
		return copyStrided(n, n, unknown(1), 0, 0)
	}
	entries := make([]conic.Entry, len(c.cells))
	for k, cell := range c.cells {
		if p.transposed {
			cell.row, cell.col = cell.col, cell.row
		}
		entries[k] = conic.Entry{Row: cell.row, Col: cell.col, Value: cell.coef * s.keyValue(cell.key)}
	}
	return compress(p.left.Rows, p.right.Rows, entries)
}
