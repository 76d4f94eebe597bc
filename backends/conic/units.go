package conic

import (
	"context"
	"slices"

	"github.com/reins/reins/internal/dense"
)

// Units are the sizes that a problem's data suggest for its parts. Measured in
// them, its numbers are near 1, and are the same whatever units its variables,
// rows, blocks and objective were written in.
//
// The unit of a multiplier is Objective over that of its constraint.
type Units struct {
	Objective float64
	X         []float64 // of each variable
	Rows      []float64 // of each row's terms; dividing by them keeps every cone as it is
	// Of the diagonal of each LMI, and of the dual slack of each PSD variable.
	LMIs, PSD [][]float64
	// Even reports that the problem's own units look right too: its rows and
	// columns are of like size as written.
	Even bool
}

// costFactor is the factor that scales the objective. Those of the variables
// follow it, then those of the rows and cones, and then those of the atoms.
const costFactor = 1

// UnitsOf finds the units of the valid problem p. If ctx ends they are rough.
func UnitsOf(ctx context.Context, p *Problem) *Units { return unitsOf(dense.Runner{}.Until(ctx), p) }

func unitsOf(on dense.Runner, p *Problem) *Units {
	count := int32(costFactor + 1)
	take := func(n int) []int32 {
		factors := make([]int32, n)
		for i := range factors {
			factors[i] = count + int32(i)
		}
		count += int32(n)
		return factors
	}
	columns, rows := take(len(p.Q)), take(len(p.B))
	fit := unitFit{on: on, steps: p.fitSteps(), data: make([]datum, 0, p.numbers())}
	for cone := range p.Cones.each() {
		own := rows[cone.from:cone.to]
		if cone.kind == power {
			fit.data = append(fit.data, datum{a: own[0], b: own[1], c: -own[2], alpha: max(float32(cone.alpha), 1e-6), role: coneShape})
			continue
		}
		for i := range own {
			own[i] = own[0]
		}
	}
	for i, b := range p.B {
		fit.add(b, rows[i], 0, 0, roleOf(b, i >= p.Cones.Zero && i < p.Cones.Zero+p.Cones.Nonneg))
	}
	eachEntry(&p.A, func(i, j int, v float64) { fit.add(v, rows[i], columns[j], 0, coefficient) })
	for j, q := range p.Q {
		fit.add(q, columns[j], costFactor, 0, price)
	}
	for j := range p.P.Cols() {
		fit.add(max(p.P.diagonal(j), 0), columns[j], columns[j], costFactor, coefficient)
	}
	addBlocks := func(blocks []Block, matrices []int32, constantFactor int32) (indices [][]int32) {
		for k := range blocks {
			atoms := take(blocks[k].Order + blocks[k].Atoms.Cols())
			fit.addBlock(&blocks[k], atoms, matrices, constantFactor)
			indices = append(indices, atoms[:blocks[k].Order])
		}
		return indices
	}
	lmis, psd := addBlocks(p.LMIs, columns, 0), addBlocks(p.PSD, rows, costFactor)
	fit.run(int(count))

	cost, powerStart := fit.factors[costFactor], p.Cones.PowerStart()
	units := &Units{Even: fit.even, Objective: fromBits(-cost), X: fit.sizes(columns, 1, 0), Rows: fit.sizes(rows, -1, 0)}
	for k, alpha := range p.Cones.Power {
		own := units.Rows[powerStart+3*k:]
		own[2] = geometricMean(own[0], own[1], alpha)
	}
	for _, indices := range lmis {
		units.LMIs = append(units.LMIs, fit.sizes(indices, -2, 0))
	}
	for _, indices := range psd {
		units.PSD = append(units.PSD, fit.sizes(indices, -2, -cost))
	}
	return units
}

// roleOf returns the role of a constant, given whether it is part of something
// that must be nonnegative.
func roleOf(value float64, nonnegative bool) role {
	if nonnegative && value > 0 {
		return capacity
	}
	return demand
}

// fitSteps gives the fit a step for each term in a row of the blocks. Dense blocks tie
// many units together, and any solver spends far more on them than the fit does.
func (p *Problem) fitSteps() int {
	terms, rows := 0, 1+len(p.B)
	for _, b := range slices.Concat(p.LMIs, p.PSD) {
		terms, rows = terms+len(b.Terms), rows+b.Order
	}
	return min(max(terms/rows, leastSteps), mostSteps)
}

// numbers bounds how many data p gives the fit.
func (p *Problem) numbers() int {
	count := len(p.B) + len(p.A.Value) + len(p.Q) + p.P.Cols() + len(p.Cones.Power)
	for _, blocks := range [][]Block{p.LMIs, p.PSD} {
		for k := range blocks {
			count += len(blocks[k].Const) + len(blocks[k].Terms) + len(blocks[k].Atoms.Value)
		}
	}
	return count
}

// addBlock adds the data of b, given the factors of its atoms, of its matrices
// and of its constant.
func (f *unitFit) addBlock(b *Block, atoms, matrices []int32, constantFactor int32) {
	entry := func(t Term) float64 {
		if t.A == t.B {
			return t.Coef
		}
		return t.Coef / 2
	}
	for _, t := range b.Const {
		role := price
		if constantFactor != costFactor {
			role = roleOf(t.Coef, t.A == t.B)
		}
		f.add(entry(t), atoms[t.A], atoms[t.B], constantFactor, role)
	}
	for _, t := range b.Terms {
		f.add(entry(t), atoms[t.A], atoms[t.B], matrices[t.Index], coefficient)
	}
	eachEntry(&b.Atoms, func(i, j int, v float64) { f.add(v, atoms[i], 0, -atoms[b.Order+j], coefficient) })
}

// sizes returns each of the given factors to a power, times 2^bits.
func (f *unitFit) sizes(factors []int32, power, bits float64) []float64 {
	sizes := make([]float64, len(factors))
	for i, factor := range factors {
		sizes[i] = fromBits(power*f.factors[factor] + bits)
	}
	return sizes
}

// diagonal returns entry (j, j) of a lower triangle.
func (c *Columns) diagonal(j int) float64 {
	if rows, values := c.Column(j); len(rows) > 0 && int(rows[0]) == j {
		return values[0]
	}
	return 0
}

// inverse returns objective over each unit: the units of the other side.
func inverse(objective float64, units []float64) []float64 {
	other := make([]float64, len(units))
	for i, unit := range units {
		other[i] = objective / unit
	}
	return other
}
