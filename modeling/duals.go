package modeling

import (
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/reins/reins/backends/conic"
)

func (c *Compiled) constraintsByName() map[string][]*placed {
	byName := make(map[string][]*placed)
	for i := range c.constraints {
		at := &c.constraints[i]
		byName[at.name] = append(byName[at.name], at)
	}
	return byName
}

// Dual returns the multipliers of the constraints with this name, one after
// another, or nil if there are none. A linear constraint or a cone has one per
// entry, a nonlinear one has one, and an LMI has its whole matrix, row by row. For
// an infeasible model they are the certificate. The package comment gives the signs.
func (s *Solution) Dual(name string) []float64 {
	var duals []float64
	for _, at := range s.byName()[name] {
		if at.kind != lmiKind {
			duals = append(duals, s.rowDuals(at)...)
		} else if at.matrix.rows > 0 {
			duals = append(duals, mat.DenseCopyOf(s.lmiDual(at.start, at.matrix.rows)).RawMatrix().Data...)
		}
	}
	return duals
}

// DualSyms returns the multipliers of the LMIs, and of the equalities between
// symmetric matrices, with this name.
func (s *Solution) DualSyms(name string) []*mat.SymDense {
	var duals []*mat.SymDense
	for _, at := range s.byName()[name] {
		switch {
		case at.matrix.rows > 0:
			duals = append(duals, s.lmiDual(at.start, at.matrix.rows))
		case at.order > 0:
			duals = append(duals, unpack(at.order, s.rowDuals(at), 0.5))
		}
	}
	return duals
}

// DualSym returns the first of [Solution.DualSyms], or nil if there is none.
func (s *Solution) DualSym(name string) *mat.SymDense {
	if duals := s.DualSyms(name); len(duals) > 0 {
		return duals[0]
	}
	return nil
}

func (s *Solution) lmiDual(k, order int) *mat.SymDense {
	if k < len(s.Result.PartialZ) && s.Result.PartialZ[k] != nil {
		return s.Result.PartialZ[k].Complete()
	}
	z := mat.NewSymDense(order, unknown(order*order))
	if known := symAt(s.Result.Z, k, order); known != nil && s.Status != conic.Unbounded {
		z.CopySym(known)
	}
	return z
}

func (s *Solution) hasMultipliers() bool {
	return len(s.Result.Y) == len(s.Problem.B) && s.Status != conic.Unbounded
}

func (s *Solution) rowDuals(at *placed) []float64 {
	if !s.hasMultipliers() {
		return unknown(len(at.rows))
	}
	y := s.Result.Y[s.compiled.rowStart[at.cone]+at.start:]
	duals := make([]float64, len(at.rows))
	if at.kind == nonlinearKind {
		duals[0] = at.weight * y[0]
		return duals
	}
	for i, f := range at.rows {
		if at.kind == coneKind || !vacuous(f, at.relation) {
			duals[i], y = y[0], y[1:]
		}
	}
	return duals
}

// DualSlack returns the multiplier C + Σ yᵢFᵢ of x ⪰ 0, where x came from
// [Model.PSD] or [Lifted.Matrix], and nil for any other expression. It is rebuilt
// from the problem's data and the multipliers y of the rows, so it has a negative
// eigenvalue exactly when y is not dual feasible. For an infeasible model C is
// left out.
func (s *Solution) DualSlack(x Sym) *mat.SymDense {
	block := x.variable()
	if block == nil || x.mat.model != s.compiled.model || block.index >= len(s.compiled.homes) || block.order == 0 {
		return nil
	}
	h := s.compiled.homes[block.index]
	switch {
	case h.free:
		return s.lmiDual(h.place, h.order)
	case !s.hasMultipliers():
		return mat.NewSymDense(h.order, unknown(h.order*h.order))
	}
	constant := 1.0
	if s.Status == conic.Infeasible {
		constant = 0
	}
	return s.Problem.PSD[h.place].Matrix(constant, s.Result.Y)
}

// Slack returns the values of the constraints with this name, one after another,
// or nil if there are none. An inequality gives the larger side less the smaller,
// so that a negative entry is a violation; an equality gives its right side less
// its left; an LMI gives the eigenvalues of that difference, the least first.
func (s *Solution) Slack(name string) []float64 {
	var slacks []float64
	for _, at := range s.byName()[name] {
		slacks = append(slacks, s.slack(at)...)
	}
	return slacks
}

func (s *Solution) slack(at *placed) []float64 {
	var slack []float64
	switch at.kind {
	case lmiKind:
		if at.matrix.rows == 0 {
			return nil
		}
		value := symmetrized(s.matrixValue(at.matrix))
		value.ScaleSym(at.relation.sign(), value)
		return eigenvalues(value)
	case coneKind:
		return []float64{s.coneSlack(&at.Constraint)}
	case nonlinearKind:
		slack = []float64{s.functionValue(at.rows[0], at.curves)}
	default:
		slack = s.values(at.rows)
	}
	for i, difference := range slack {
		slack[i] = at.relation.sign()*difference + 0 // never -0
	}
	return slack
}

// WorstViolation returns the constraint that the point misses by the most, and by
// how much, in the constraint's own units. The amount is 0 if all hold.
func (s *Solution) WorstViolation() (name string, amount float64) {
	for i := range s.compiled.constraints {
		at := &s.compiled.constraints[i]
		for _, slack := range s.slack(at) {
			if at.relation == equal {
				slack = -math.Abs(slack)
			}
			if math.IsNaN(slack) {
				return at.name, slack
			}
			if -slack > amount {
				name, amount = at.name, -slack
			}
		}
	}
	return name, amount
}
