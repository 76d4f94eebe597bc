package lmi

import (
	"context"
	"fmt"
	"io"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/reins/reins/backends"
	"github.com/reins/reins/backends/conic"
	"github.com/reins/reins/modeling"
	"github.com/reins/reins/ren/ball"
)

// Solver is where the searches of a [Program] run.
type Solver struct {
	Session backends.Session
	Log     io.Writer // receives the iterations; nil is silent
}

// model is a scaled program, as the solver sees it.
type model struct {
	*modeling.Model
	program  *Program
	unknowns modeling.Vec // in units
	units    []float64
	forms    []modeling.Sym
}

// newModel leaves the inequalities to require. If homogeneous, One is a variable too.
func (p *Program) newModel(s scaling, homogeneous bool) *model {
	m := &model{Model: modeling.New(), program: p, units: p.units(s)}
	one := modeling.Const(1 / m.units[One])
	if homogeneous {
		one = m.Scalar("one")
	}
	pieces := []modeling.Vec{one.Vec(), m.Vector("unknowns", len(p.nonneg)-1)}
	m.unknowns = modeling.Stack(pieces...)
	var nonneg []int
	for i, signed := range p.nonneg {
		if signed {
			nonneg = append(nonneg, i)
		}
	}
	m.Require("signs", m.unknowns.Pick(nonneg...).Nonneg())
	for k, c := range p.conditions {
		var sum modeling.Sym
		for _, part := range c.form.parts {
			sum = sum.Add(m.products(part, s[k]))
		}
		m.forms = append(m.forms, sum)
	}
	return m
}

// products returns one part of an inequality with the given diagonal sizes.
func (m *model) products(p part, sizes []float64) modeling.Sym {
	n, order := len(p.terms), len(sizes)
	shrink := make([]float64, order)
	for i, size := range sizes {
		shrink[i] = 1 / math.Sqrt(size)
	}
	gather := func(dst *mat.Dense, k int, signal ball.Mat, row int) {
		floats.MulTo(dst.RawRowView(k), signal.MidRow(row), shrink)
	}
	left, right := mat.NewDense(n, order, nil), mat.NewDense(n, order, nil)
	of, coef := make([]int, n), make([]float64, n)
	for k, t := range p.terms {
		gather(left, k, p.left, t.Left)
		gather(right, k, p.right, t.Right)
		of[k], coef[k] = int(t.Of), t.Coef*p.factor.Mid*m.units[t.Of]
	}
	return modeling.Products(m.unknowns.Pick(of...).MulElem(coef), left, right)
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

// solve returns the values of the unknowns, clipped to their signs, or nil if the
// solver has no point.
func (m *model) solve(ctx context.Context, s Solver) ([]float64, *modeling.Solution, error) {
	m.Options.Log = s.Log
	solution, err := m.Solve(ctx, s.Session)
	if err != nil {
		return nil, nil, err
	}
	if solution.Status == conic.Exported {
		return nil, nil, fmt.Errorf("%w: the problem was written to %s and not solved", backends.ErrFailed, solution.Result.Files)
	}
	values := solution.Vec(m.unknowns)
	floats.Mul(values, m.units)
	for i, x := range values {
		if math.IsNaN(x) || math.IsInf(x, 0) {
			return nil, solution, nil
		}
		if m.program.nonneg[i] {
			values[i] = max(x, 0)
		}
	}
	return values, solution, nil
}
