package lmi

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/reins/reins/backends"
	"github.com/reins/reins/backends/conic"
	"github.com/reins/reins/modeling"
)

// Solver is where the searches of a [Program] run.
type Solver struct {
	Session backends.Session
	Log     io.Writer // receives the iterations; nil is silent
	// Solved, if not nil, is called after each solve with the backend that answered.
	Solved func(backend string)
}

// Solve solves one model of a search, whose shapes must be right.
func (s Solver) Solve(ctx context.Context, m *modeling.Model) (*modeling.Solution, error) {
	compiled, err := m.CompileContext(ctx)
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if err != nil {
		return nil, fmt.Errorf("%w: the numbers are too large to search with", ErrNotFound)
	}
	solution, err := compiled.Solve(ctx, s.Session, backends.Options{Log: s.Log})
	if err != nil {
		return nil, err
	}
	if solution.Status == conic.Exported {
		return nil, fmt.Errorf("%w: the first problem of the search was written to %s and not solved", backends.ErrFailed, strings.Join(solution.Result.Files, ", "))
	}
	if s.Solved != nil {
		s.Solved(solution.Result.Backend)
	}
	return solution, nil
}

// model is the scaled working set of a search, as the solver sees it.
type model struct {
	*modeling.Model
	nonneg    []bool       // by unknown, as are the next two
	units     []float64    // zero for an unknown that the model does not have
	places    []int        // in variables
	variables modeling.Vec // in units; the first is One
	forms     []modeling.Sym
}

// newModel leaves the inequalities to require. If homogeneous, One is a variable too.
func (s *search) newModel(homogeneous bool) *model {
	m := &model{Model: modeling.New(), nonneg: s.program.nonneg, units: s.units(), places: make([]int, len(s.values))}
	m.units[One] = cmp.Or(m.units[One], 1)
	one := modeling.Const(1 / m.units[One])
	if homogeneous {
		one = m.Scalar("one")
	}
	var nonneg []int
	count := 0
	for unknown, unit := range m.units {
		if unit > 0 {
			m.places[unknown] = count
			count++
			if m.nonneg[unknown] {
				nonneg = append(nonneg, m.places[unknown])
			}
		}
	}
	m.variables = modeling.Stack(one.Vec(), m.Vector("unknowns", count-1))
	m.Require("signs", m.variables.Pick(nonneg...).Nonneg())
	for _, k := range s.working {
		var sum modeling.Sym
		for _, part := range s.program.conditions[k].form.parts {
			sum = sum.Add(m.products(part, s.scaling[k]))
		}
		m.forms = append(m.forms, sum)
	}
	return m
}

// products returns one part of an inequality with the given diagonal sizes.
func (m *model) products(p part, sizes []float64) modeling.Sym {
	n, shrink := len(p.terms), inverseRoots(sizes)
	left, right := mat.NewDense(n, len(sizes), nil), mat.NewDense(n, len(sizes), nil)
	places, coef := make([]int, n), make([]float64, n)
	for k, t := range p.terms {
		floats.MulTo(left.RawRowView(k), p.left.MidRow(t.Left), shrink)
		floats.MulTo(right.RawRowView(k), p.right.MidRow(t.Right), shrink)
		places[k], coef[k] = m.places[t.Of], t.Coef*p.factor.Mid*m.units[t.Of]
	}
	return modeling.Products(m.variables.Pick(places...).MulElem(coef), left, right)
}

func inverseRoots(sizes []float64) []float64 {
	roots := make([]float64, len(sizes))
	for i, size := range sizes {
		roots[i] = 1 / math.Sqrt(size)
	}
	return roots
}

// require asks that every inequality hold with the given margin.
func (m *model) require(margin modeling.Scalar) {
	for _, form := range m.forms {
		if n := form.Order(); n == 1 {
			m.Require("scalars", form.At(0, 0).Geq(margin))
		} else {
			m.Require("matrices", form.Geq(modeling.ScaledIdentity(margin, n)))
		}
	}
}

// prices returns the trace of the dual of each inequality, or NaN if it has none.
func (m *model) prices(solution *modeling.Solution) []float64 {
	scalars, matrices := solution.Dual("scalars"), solution.Result.Z
	prices := slices.Repeat([]float64{math.NaN()}, len(m.forms))
	for i, form := range m.forms {
		switch {
		case form.Order() == 1 && len(scalars) > 0:
			prices[i], scalars = scalars[0], scalars[1:]
		case form.Order() > 1 && len(matrices) > 0 && matrices[0] != nil:
			prices[i], matrices = mat.Trace(matrices[0]), matrices[1:]
		}
	}
	return prices
}

// offset is added to every scaled objective, and taken off its solution, so that a
// solver seeks no digits in an optimum that is only noise.
const offset = 1

// solve returns the last values, with those that the model has replaced by the
// solver's and clipped to their signs. It returns nil if the solver has no point.
func (m *model) solve(ctx context.Context, s Solver, last []float64) ([]float64, *modeling.Solution, error) {
	solution, err := s.Solve(ctx, m.Model)
	if err != nil {
		return nil, nil, err
	}
	solution.Objective -= offset
	solution.DualObjective -= offset
	found, values := solution.Vec(m.variables), slices.Clone(last)
	for unknown, unit := range m.units {
		x := found[m.places[unknown]] * unit
		switch {
		case math.IsNaN(x) || math.IsInf(x, 0):
			return nil, solution, nil
		case unit == 0:
		case m.nonneg[unknown]:
			values[unknown] = max(x, 0)
		default:
			values[unknown] = x
		}
	}
	return values, solution, nil
}
