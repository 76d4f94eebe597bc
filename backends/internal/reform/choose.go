package reform

import (
	"context"
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/reins/reins/backends/conic"
	"github.com/reins/reins/backends/internal/memory"
)

// Blocks below these sizes take too little work to be worth a choice.
const (
	leastDecomposed = 48  // order
	leastParted     = 500 // order
	leastExchanged  = 16  // order
	leastFirstOrder = 400 // unknowns in one block
)

// Choice finds the forms of one valid problem, each when it is first asked for.
// It serves one goroutine.
type Choice struct {
	ctx    context.Context
	source *Form
	trees  func() [2][]*cliqueTree

	parted     func() *Form // with blocks cut only where they fall apart
	decomposed func() *Form
	interior   func() *Form
}

// Choose prepares to choose among the forms of p. Once ctx has ended, forms are
// still equivalent to p but may not be the cheapest.
func Choose(ctx context.Context, p *conic.Problem) *Choice {
	c := &Choice{ctx: ctx, source: &Form{Problem: p}}
	c.trees = sync.OnceValue(func() [2][]*cliqueTree { return mergedTrees(ctx, p) })
	c.parted = sync.OnceValue(func() *Form { return c.source.decomposed(c.trees(), (*cliqueTree).roots) })
	c.decomposed = sync.OnceValue(c.findDecomposed)
	c.interior = sync.OnceValue(c.findInterior)
	return c
}

// Source returns the problem as it was given.
func (c *Choice) Source() *conic.Problem { return c.source.Problem }

// For returns the form to give a backend: one that it takes, if moving blocks
// makes it so, and the cheapest for its method, if it names one. It fails only
// if the moved blocks would not fit in memory.
func (c *Choice) For(backend conic.Features) (*Form, error) {
	p := c.source.Problem
	switch {
	case !backend.Solves || !backend.LMI && !backend.PSDVariable || len(p.LMIs)+len(p.PSD) == 0:
		return c.source, nil
	case !backend.LMI && len(p.LMIs) > 0:
		return c.allMoved(primal)
	case !backend.PSDVariable && len(p.PSD) > 0:
		return c.allMoved(dual)
	case backend.Method == conic.FirstOrder:
		return c.firstOrder(), nil
	case backend.Method != conic.InteriorPoint:
		return c.source, nil
	case backend.LMI && backend.PSDVariable:
		return c.orSource(c.interior()), nil
	}
	return c.orSource(c.cheaper(c.parted(), c.decomposed())), nil
}

// orSource returns the source in place of a form that only parts small blocks.
// An interior-point solver sees that for itself, and their multipliers may as well be whole.
func (c *Choice) orSource(f *Form) *Form {
	if f != c.parted() {
		return f
	}
	for s := range side(2) {
		if slices.ContainsFunc(s.blocks(c.Source()), func(b conic.Block) bool { return b.Order >= leastParted }) {
			return f
		}
	}
	return c.source
}

// Instead returns the form to try when an interior-point backend falls short on
// a rewritten one: the problem as written, or nil if that is far more work.
func (c *Choice) Instead(backend conic.Features) *Form {
	const affordable, ratio = 10e9, 10
	if backend.Method != conic.InteriorPoint || !backend.LMI || !backend.PSDVariable {
		return nil
	}
	if tried, plain := c.interior(), c.parted(); tried != plain && c.work(plain) < max(affordable, ratio*c.work(tried)) {
		return c.orSource(plain)
	}
	return nil
}

// allMoved leaves a side without blocks. A sparse block is decomposed first,
// since each entry of a moved block costs an unknown.
func (c *Choice) allMoved(s side) (*Form, error) {
	const bytesPerTerm = 100
	f, terms := c.source.decomposed(mergedTrees(c.ctx, c.Source(), s), (*cliqueTree).hosts), 0
	for _, b := range s.blocks(f.Problem) {
		terms += triangle(b.Order) + b.FlatTerms(b.Terms)
	}
	if err := memory.Fits(bytesPerTerm*int64(terms), 0); err != nil {
		return nil, fmt.Errorf("in the form that the backend takes, %w", err)
	}
	return f.exchanged(s, slices.Repeat([]bool{true}, len(s.blocks(f.Problem)))), nil
}

// mergedTrees returns the trees of the sparse blocks, given the sides whose blocks will move.
func mergedTrees(ctx context.Context, p *conic.Problem, moving ...side) (trees [2][]*cliqueTree) {
	for s := range side(2) {
		blocks := s.blocks(p)
		trees[s] = make([]*cliqueTree, len(blocks))
		for k := range blocks {
			moves := slices.Contains(moving, s)
			if blocks[k].Order < leastDecomposed && !moves {
				continue
			}
			trees[s][k] = newCliqueTree(ctx, &blocks[k])
			if trees[s][k] != nil {
				trees[s][k].moving = moves
				trees[s][k].merge()
			}
		}
	}
	return trees
}

func (c *Choice) findDecomposed() *Form {
	overlaps := func(t *cliqueTree) bool { return t != nil && !slices.Equal(t.hosts(), t.roots()) }
	if trees := c.trees(); !slices.ContainsFunc(slices.Concat(trees[:]...), overlaps) {
		return c.parted()
	}
	return c.source.decomposed(c.trees(), (*cliqueTree).hosts)
}

// InteriorSeconds estimates the time of an interior-point method on its best form, on one core.
func (c *Choice) InteriorSeconds() float64 { return c.work(c.interior()) / 1e9 }

// work returns that of an interior-point method on f.
func (c *Choice) work(f *Form) float64 {
	if f.work == 0 {
		f.work = interiorWork(c.ctx, f.Problem)
	}
	return f.work
}

// cheaper returns f, unless an interior-point method has clearly less work with g.
func (c *Choice) cheaper(f, g *Form) *Form {
	if f != g && (c.work(g) < worthwhile*leastInteriorWork(f.Problem) || c.work(g) < worthwhile*c.work(f)) {
		return g
	}
	return f
}

func (c *Choice) findInterior() *Form {
	best := c.cheaper(c.parted(), c.decomposed())
	for s := range side(2) {
		if moving := worthMoving(c.source.Problem, s); slices.Contains(moving, true) {
			moved := c.source.exchanged(s, moving)
			best = c.cheaper(best, c.cheaper(moved, moved.decomposed(mergedTrees(c.ctx, moved.Problem), (*cliqueTree).hosts)))
		}
	}
	return best
}

// worthMoving marks the blocks of a side that would lose more unknowns than they gain.
// They lose their pivots, and gain one for each other entry and each row that a pivot is in.
func worthMoving(p *conic.Problem, s side) []bool {
	moving := make([]bool, len(s.blocks(p)))
	for k, b := range s.blocks(p) {
		entries := triangle(b.Order)
		moving[k] = b.Order >= leastExchanged && 2*len(b.Terms) > entries && b.FlatTerms(b.Terms) <= mostFlatTerms*entries
	}
	if !slices.Contains(moving, true) {
		return moving
	}
	can, m := droppable(p, s), s.couplings(p)
	lastBlock := slices.Repeat([]int{none}, m.Rows) // with a pivot in each row
	for k, b := range s.blocks(p) {
		pivots, rows := 0, 0
		for terms := range conic.ByIndex(b.Terms) {
			if unknown := terms[0].Index; can[unknown] {
				pivots++
				for _, i := range m.Index[m.Start[unknown]:m.Start[unknown+1]] {
					if lastBlock[i] != k {
						lastBlock[i], rows = k, rows+1
					}
				}
			}
		}
		moving[k] = moving[k] && triangle(b.Order)-pivots+rows < pivots
	}
	return moving
}

// mostFlatTerms is the number of terms per entry beyond which a block is not
// multiplied out in the hope of a cheaper form.
const mostFlatTerms = 16

// firstOrder decomposes only for a large gain, because the overlaps slow
// a first-order method down.
func (c *Choice) firstOrder() *Form {
	const gain = 10
	projections := func(f *Form) (work float64) {
		for s := range side(2) {
			for _, b := range s.blocks(f.Problem) {
				work += projectionWork(b.Order)
			}
		}
		return work
	}
	if gain*projections(c.decomposed()) < projections(c.parted()) {
		return c.decomposed()
	}
	return c.parted()
}

// Advantage returns how many iterations of a first-order method take as much
// work as a whole solve by an interior-point method, each on its best form. It
// is zero where no block has many unknowns, or products would multiply out to
// many terms: there the interior-point method is at its best.
func (c *Choice) Advantage() int {
	if !crowded(c.source.Problem) || !crowded(c.interior().Problem) {
		return 0
	}
	p := c.firstOrder().Problem
	for s := range side(2) {
		for _, b := range s.blocks(p) {
			if b.FlatTerms(b.Terms) > mostFlatTerms*triangle(b.Order) {
				return 0
			}
		}
	}
	if p.Needs().Factored {
		p = p.Flatten()
	}
	setUp, iteration := firstOrderWork(c.ctx, p)
	return int(min(max(c.work(c.interior())-setUp, 0)/iteration, math.MaxInt32))
}

// crowded reports whether some block has many unknowns, and several for each row.
func crowded(p *conic.Problem) bool {
	for s := range side(2) {
		for _, b := range s.blocks(p) {
			if unknownsIn(&b) >= max(leastFirstOrder, 3*b.Order) {
				return true
			}
		}
	}
	return false
}
