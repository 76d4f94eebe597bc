package ipm

import "github.com/reins/reins/backends/conic"

// problem is the solver's own copy of a conic.Problem, which presolve may
// change. The variables and rows of the original come first.
type problem struct {
	p, a conic.Columns
	q, b []float64

	cones     conic.Cones // of the original rows; any after them are inequalities
	blocks    []*block
	singles   []single
	quadratic bool
	scale     scaling
}

// block is one connected part of an LMI or PSD variable.
type block struct {
	conic.Block
	part
	scale []float64 // of the congruence; see scaling
}

// part locates rows and columns within a block of the original problem.
type part struct {
	variable bool    // a PSD variable, indexed by rows; otherwise an LMI
	source   int     // which one
	indices  []int32 // its rows and columns
}

// single is a part of order 1, which became a variable if it belongs to a PSD
// variable and a row otherwise.
type single struct {
	part
	index int
}

// offset returns the position in w = (x, y) of the block's matrix 0.
func (p *problem) offset(b *block) int {
	if b.variable {
		return len(p.q)
	}
	return 0
}

func presolve(source *conic.Problem) *problem {
	p := split(source)
	p.equilibrate()
	for _, b := range p.blocks {
		factorDenseMatrices(&b.Block)
	}
	return p
}
