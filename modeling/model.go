package modeling

import (
	"context"
	"fmt"
	"time"

	"github.com/reins/reins/backends"
	"github.com/reins/reins/backends/conic"
)

// maxVariables bounds the free variables of a model, and the entries of one
// PSD variable.
const maxVariables = 1 << 28

// Model is a set of variables and constraints, and an objective. It keeps its
// first mistake, which [Model.Compile] and [Model.Solve] return. One goroutine
// at a time may change a model.
type Model struct {
	Name    string           // shown in summaries and exports
	Options backends.Options // for Solve

	variables   []variable
	free        int // the number of free scalars
	blocks      []*block
	constraints []named
	objective   Nonlinear
	maximize    bool
	err         error
}

type variableKind uint8

const (
	scalarVariable variableKind = iota
	vectorVariable
	matrixVariable
	symmetricVariable
	hollowVariable
	psdVariable
	liftedVariable
)

// variable records a declaration.
type variable struct {
	name       string
	kind       variableKind
	rows, cols int
	start, len int // its free scalars
}

type named struct {
	name string
	Constraint
}

// New returns an empty model, whose objective is to minimise 0.
func New() *Model { return &Model{} }

// Err returns the first mistake found so far. Compiling can find more.
func (m *Model) Err() error { return m.err }

func (m *Model) fail(err error) {
	if m.err == nil {
		m.err = err
	}
}

// declare records a variable of n free scalars and returns the key of the first.
func (m *Model) declare(name string, kind variableKind, rows, cols, n int) (key, origin) {
	var o origin
	switch {
	case rows < 0 || cols < 0:
		o = mistake("variable %q has a negative size", name)
	case float64(rows)*float64(cols) > maxVariables || m.free+n > maxVariables:
		o = mistake("variable %q takes the model past the limit of %d scalars", name, maxVariables)
	case kind >= psdVariable && len(m.blocks) == maxBlocks:
		o = mistake("variable %q takes the model past the limit of %d PSD variables", name, maxBlocks)
	}
	if o.err != nil {
		m.fail(o.err)
		return 0, o
	}
	m.variables = append(m.variables, variable{name, kind, rows, cols, m.free, n})
	m.free += n
	return key(m.free - n), origin{model: m}
}

func (m *Model) declareVec(name string, kind variableKind, rows, cols int) Vec {
	first, o := m.declare(name, kind, rows, cols, rows*cols)
	if o.err != nil {
		return Vec{origin: o}
	}
	return vecOf(o, variableForms(first, rows*cols))
}

// Scalar adds a free variable.
func (m *Model) Scalar(name string) Scalar { return Scalar{m.declareVec(name, scalarVariable, 1, 1)} }

// Vector adds a vector of n free variables.
func (m *Model) Vector(name string, n int) Vec { return m.declareVec(name, vectorVariable, n, 1) }

// Matrix adds a matrix of free variables.
func (m *Model) Matrix(name string, rows, cols int) Mat {
	return m.declareVec(name, matrixVariable, rows, cols).Reshape(rows, cols)
}

// Symmetric adds a symmetric matrix of order n, with n(n+1)/2 free variables.
func (m *Model) Symmetric(name string, n int) Sym { return m.declareSym(name, symmetricVariable, n, 0) }

// Hollow adds a symmetric matrix of order n whose diagonal is zero.
func (m *Model) Hollow(name string, n int) Sym { return m.declareSym(name, hollowVariable, n, 1) }

// declareSym adds a matrix whose variables begin offset places above the diagonal.
func (m *Model) declareSym(name string, kind variableKind, n, offset int) Sym {
	first, o := m.declare(name, kind, n, n, triangle(n-offset))
	if o.err != nil {
		return Sym{Mat{origin: o}}
	}
	return symmetricOf(o, first, n, offset)
}

// symmetricOf returns the matrix of [Model.declareSym] on the keys from first on.
func symmetricOf(o origin, first key, n, offset int) Sym {
	grid := newGrid(n, n, n*n)
	grid.core.symmetric = true
	for i := range n {
		for j := range n {
			if low, high := min(i, j), max(i, j)-offset; low <= high {
				entry := term{first + key(packed(n-offset, low, high)), 1}
				grid.core.cells = append(grid.core.cells, cell{int32(i), int32(j), entry})
			}
		}
	}
	return Sym{grid.mat(o)}
}

// PSD adds a positive semidefinite matrix of order n. It compiles to a PSD
// variable, unless it occurs in an LMI of order n or more: then it compiles as a
// symmetric matrix with an LMI of its own.
func (m *Model) PSD(name string, n int) Sym {
	x, o := m.declareBlock(name, psdVariable, n, n)
	if o.err != nil {
		return Sym{Mat{origin: o}}
	}
	return x.whole
}

// Lift adds a vector s of length n and a relaxation of ss'.
func (m *Model) Lift(name string, n int) Lifted {
	x, o := m.declareBlock(name, liftedVariable, n, n+1)
	if o.err != nil {
		return Lifted{Vec: Vec{origin: o}}
	}
	return Lifted{vecOf(o, variableForms(productKey(x.index, 0, 1), n)), x}
}

func (m *Model) declareBlock(name string, kind variableKind, n, order int) (*block, origin) {
	_, o := m.declare(name, kind, n, n, 0)
	if o.err != nil {
		return nil, o
	}
	x := newBlock(m, name, order, kind == liftedVariable)
	m.blocks = append(m.blocks, x)
	return x, o
}

// Require adds constraints under a name, which labels errors, duals and
// exports. A name may be used again: its constraints then follow one another.
func (m *Model) Require(name string, constraints ...Constraint) {
	for _, c := range constraints {
		switch err := c.within(m); {
		case err != nil:
			m.fail(constraintError(name, err))
		case c.kind == groupKind:
			m.Require(name, c.group...)
		default:
			m.constraints = append(m.constraints, named{name, c})
		}
	}
}

func constraintError(name string, err error) error { return fmt.Errorf("constraint %q: %w", name, err) }

func objectiveError(err error) error { return fmt.Errorf("objective: %w", err) }

// Minimize makes the sum of the terms, which must be convex, the objective.
func (m *Model) Minimize(terms ...Function) { m.setObjective(false, terms) }

// Maximize makes the sum of the terms, which must be concave, the objective.
func (m *Model) Maximize(terms ...Function) { m.setObjective(true, terms) }

func (m *Model) setObjective(maximize bool, terms []Function) {
	m.objective, m.maximize = Nonlinear{}, maximize
	for _, f := range terms {
		m.objective = m.objective.Add(f)
	}
	if err := m.objective.affine.vec.within(m); err != nil {
		m.objective = Nonlinear{}
		m.fail(objectiveError(err))
	}
}

// Solve compiles the model and solves it on session with m.Options; a nil
// session is the built-in solver. An error means a mistake in the model or a
// failed backend; whether there is an optimum is the solution's status. The model
// can be extended and solved again.
func (m *Model) Solve(ctx context.Context, session backends.Session) (*Solution, error) {
	start := time.Now()
	limited, release := m.Options.Limit(ctx)
	defer release()
	compiled, err := m.CompileContext(limited)
	if err == nil {
		return compiled.Solve(ctx, session, m.Options.Since(start))
	}
	result, err := backends.Stopped(err)
	if err != nil {
		return nil, err
	}
	nothing := Compiled{Problem: &conic.Problem{}, model: m}
	return nothing.solution(result), nil
}
