package ipm

import "github.com/reins/reins/backends/conic"

// problem is the solver's own copy of a conic.Problem, which presolve may
// change. The variables and rows of the original come first.
type problem struct {
	p, a conic.Columns
	q, b []float64

	cones     conic.Cones
	rows      int // that cones covers; any after them are inequalities
	blocks    []*block
	singles   []single
	quadratic bool
	priced    bool // whether the objective is more than a constant
	scale     scaling

	// The units of the source: of the equation at each position of w, and of the objective.
	units         []float64
	objectiveUnit float64
	even          bool // see [conic.Units]

	roomy    bool
	headroom sides[float64] // the start over the expected size of the solution
}

// block is one connected part of an LMI or PSD variable.
type block struct {
	conic.Block
	part
	scale     []float64 // of the congruence; see scaling
	units     []float64 // of the slack's diagonal, in the source
	yardstick float64   // of θ
}

// part locates rows and columns within a block of the original problem.
type part struct {
	variable bool    // a PSD variable, indexed by rows; otherwise an LMI
	source   int     // which one
	indices  []int32 // its rows and columns
}

// roles returns the values for the sides that a block's S and X belong to.
func roles[T any](b *block, s *sides[T]) (slack, multiplier *T) {
	if b.variable {
		return &s.dual, &s.primal
	}
	return &s.primal, &s.dual
}

// single is a part of order 1, which became a variable if it belongs to a PSD
// variable and a row otherwise.
type single struct {
	part
	index int // of that variable or row
	row   int // itself, or the variable's bound
}

func (p *problem) isInequality(row int) bool {
	return row >= p.cones.Zero && row < p.cones.Zero+p.cones.Nonneg || row >= p.rows
}

// offset returns the position in w = (x, y) of the block's matrix 0.
func (p *problem) offset(b *block) int {
	if b.variable {
		return len(p.q)
	}
	return 0
}

// presolve prepares source for a start with headroom, if that is wanted and the
// problem has blocks.
func presolve(source *conic.Problem, units *conic.Units, how approach) *problem {
	p := split(source)
	p.adoptUnits(units)
	p.roomy, p.headroom = how.roomy && len(p.blocks) > 0, sides[float64]{1, 1}
	if p.roomy {
		p.chooseHeadroom()
	}
	// A model's own units tend to suit blocks and quadratic costs better than fitted ones, unless they are uneven.
	suited := units.Even && (len(p.blocks) > 0 || p.quadratic)
	switch {
	case how.pointUnits != nil:
		p.equilibrate(false, 0)
	case suited != how.otherUnits:
		p.equilibrate(true, writtenPasses)
	default:
		p.equilibrate(false, fittedPasses)
	}
	for _, b := range p.blocks {
		factorDenseMatrices(&b.Block)
	}
	return p
}
