package ipm

import (
	"context"
	"slices"

	"github.com/reins/reins/internal/dense"
)

const (
	largeBlockCost = 2e6 // nanoseconds an iteration from which a block uses all cores by itself
	groupCost      = 4e4 // the least that is worth handing to another core
	groupCount     = 16  // the most groups of small blocks
)

// psdCones is all the semidefinite blocks as one cone. Small blocks run side by
// side, in groups, and large ones in turn. Results are gathered in the order of
// the blocks, and the groups depend on the problem alone, so the number of
// cores changes nothing.
type psdCones struct {
	on     dense.Runner
	blocks []*psd
	groups []psdGroup // the large blocks, each alone, and then the small ones
	large  int        // the number of the former
	schur  schurAssembler

	// The operation in hand, and its operands.
	operation psdOperation
	w         []float64
	goal      *goal
	d, other  *direction
	weight    float64
	by        sides[move]
	runSmall  func(worker, group int)
}

// psdGroup is a run of blocks and what they found together.
type psdGroup struct {
	blocks   []*psd
	steps    sides[float64]
	interior bool
}

// A psdOperation is the work on one block. It takes its operands from c, since a
// closure over them would be allocated.
type psdOperation func(c *psdCones, g *psdGroup, b *psd)

// planPSDCones analyses the blocks and gives K their cliques.
func planPSDCones(ctx context.Context, on dense.Runner, p *problem, pattern *kktPattern) *psdCones {
	c := &psdCones{on: on, schur: schurAssembler{team: on.Team()}, blocks: make([]*psd, len(p.blocks))}
	c.runSmall = func(_, group int) { c.run(&c.groups[c.large+group]) }
	c.on.Team().For(len(p.blocks), func(_, k int) { c.blocks[k] = planPSD(ctx, on, p, p.blocks[k]) })

	total := 0.0
	for _, b := range c.blocks {
		total += b.cost()
	}
	var small []*psd
	for k, b := range c.blocks {
		large := b.cost() >= largeBlockCost && b.cost() >= total/8 || len(c.blocks) == 1
		if large {
			c.groups = append(c.groups, psdGroup{blocks: c.blocks[k : k+1]})
		} else {
			small = append(small, b)
		}
		c.schur.add(b, large, pattern)
	}
	c.large = len(c.groups)
	first, cost := 0, 0.0
	for k, b := range small {
		if cost += b.cost(); cost >= max(groupCost, total/groupCount) || k == len(small)-1 {
			c.groups = append(c.groups, psdGroup{blocks: small[first : k+1]})
			first, cost = k+1, 0
		}
	}
	return c
}

func (c *psdCones) bytes() int64 {
	total := c.schur.bytes()
	for _, b := range c.blocks {
		total += b.bytes()
	}
	return total
}

func (c *psdCones) start(w []float64) {
	c.schur.allocate()
	c.w = w
	c.each(func(c *psdCones, _ *psdGroup, b *psd) {
		b.allocate()
		b.start(c.w)
	})
}

func (c *psdCones) each(operation psdOperation) {
	c.operation = operation
	for i := range c.large {
		c.run(&c.groups[i])
	}
	c.on.Team().For(len(c.groups)-c.large, c.runSmall)
}

func (c *psdCones) run(g *psdGroup) {
	g.interior = true
	for _, b := range g.blocks {
		if c.on.Stopped() {
			return
		}
		c.operation(c, g, b)
	}
}

// addImage adds weight times the block's share of a(Y) to dst.
func (c *psd) addImage(dst []float64, weight float64) {
	weight *= c.sign()
	for i, member := range c.op.members {
		dst[member] += weight * c.image[i]
	}
}

func (c *psdCones) degree() (sum int) {
	for _, b := range c.blocks {
		sum += b.Order
	}
	return sum
}

func (c *psdCones) measure(at *iterate) {
	c.each(func(_ *psdCones, _ *psdGroup, b *psd) { b.measure() })
	for _, b := range c.blocks {
		b.addImage(at.a, 1)
		at.complementarity += b.dot
		// S = τ·Const + Σi wi Fi + θI gives <Const, X>.
		cost := b.dot - b.theta*b.traceX
		for i, member := range b.op.members {
			cost -= at.w[member] * b.image[i]
		}
		_, costs := roles(b.block, &at.blockCost)
		*costs += cost / at.tau
		_, size := roles(b.block, &at.blockSize)
		raise(size, b.traceX)
		residual, _ := roles(b.block, &at.blockResidual)
		raise(residual, b.theta/b.yardstick)
		shift, _ := roles(b.block, &at.blockShift)
		raise(shift, b.theta+at.tau*b.constant)
	}
}

func (c *psdCones) linearize(_ *iterate, k *kkt, lin *linearization) {
	c.each(func(_ *psdCones, _ *psdGroup, b *psd) { b.linearize() })
	for _, b := range c.blocks {
		b.addImage(lin.image, -b.theta)
		lin.xr -= b.theta * b.traceX
		lin.rxrs += b.theta * b.theta * b.trace
	}
	c.schur.assemble(k.factor)
}

func (c *psdCones) aim(_ *iterate, g *goal) {
	c.goal = g
	c.each(func(c *psdCones, _ *psdGroup, b *psd) { b.aim(c.goal) })
	for _, b := range c.blocks {
		b.addImage(g.image, 1)
		g.tr -= b.theta * b.trace
	}
}

func (c *psdCones) complete(_ *iterate, d *direction, g *goal) {
	c.d, c.goal = d, g
	c.each(func(c *psdCones, _ *psdGroup, b *psd) { b.complete(c.d, c.goal) })
	for _, b := range c.blocks {
		b.addImage(d.image, 1)
		d.dxr -= b.theta * b.trace
	}
}

func (c *psdCones) merge(d, correction *direction, weight float64) {
	c.d, c.other, c.weight = d, correction, weight
	c.each(func(c *psdCones, _ *psdGroup, b *psd) { b.merge(c.d, c.other, c.weight) })
}

func (c *psdCones) limit(_ *iterate, d *direction, steps *sides[float64]) {
	for i := range c.groups {
		c.groups[i].steps = *steps
	}
	c.d = d
	c.each(func(c *psdCones, g *psdGroup, b *psd) { b.limit(c.d, &g.steps) })
	for _, g := range c.groups {
		steps.primal, steps.dual = min(steps.primal, g.steps.primal), min(steps.dual, g.steps.dual)
	}
}

func (c *psdCones) advance(d *direction, by sides[move]) bool {
	c.d, c.by = d, by
	c.each(func(c *psdCones, g *psdGroup, b *psd) { g.interior = b.advance(c.d, c.by) && g.interior })
	return !slices.ContainsFunc(c.groups, func(g psdGroup) bool { return !g.interior })
}

// multipliers returns each block's X, sharing its storage.
func (c *psdCones) multipliers() []dense.Matrix {
	all := make([]dense.Matrix, len(c.blocks))
	for k, b := range c.blocks {
		all[k] = b.x.matrix
	}
	return all
}
