package ipm

import (
	"github.com/reins/reins/internal/dense"
)

// newton solves the Newton equations of the package comment at one point.
type newton struct {
	p     *problem
	at    *iterate
	cones []cone
	round *secondOrder // the one among them, if any
	kkt   *kkt

	plainEta float64 // η while τ is fixed
	embedded bool    // otherwise τ is fixed and κ is 0

	lin         linearization
	goal        goal
	directions  [2]direction
	rho         []float64
	perDelta    []float64 // the change in dw' per unit of δ
	gradient    []float64 // of the scalar equation with respect to dw'
	denominator float64   // its derivative with respect to δ

	px     []float64 // workspace
	krylov krylov
}

func newNewton(p *problem, at *iterate, cones []cone, k *kkt) *newton {
	zeros := func() []float64 { return make([]float64, len(at.w)) }
	n := &newton{
		p: p, at: at, cones: cones, kkt: k,
		lin: linearization{image: zeros()}, goal: goal{image: zeros()},
		rho: zeros(), perDelta: zeros(), gradient: zeros(), px: make([]float64, at.variables),
	}
	for _, c := range cones {
		if round, ok := c.(*secondOrder); ok {
			n.round = round
		}
	}
	n.krylov.allocate(len(at.w))
	for slot := range n.directions {
		n.directions[slot] = direction{slot: slot, dw: zeros(), image: zeros()}
	}
	return n
}

// eta returns the fraction of the residuals that a direction removes.
func (n *newton) eta(sigma float64) float64 {
	if n.embedded {
		return 1 - sigma
	}
	return n.plainEta
}

// assemble forms K and the vectors that every direction shares.
func (n *newton) assemble() {
	at := n.at
	n.kkt.reset()
	clear(n.lin.image)
	n.lin.xr, n.lin.rxrs = 0, 0
	for _, c := range n.cones {
		c.linearize(at, n.kkt, &n.lin)
	}
	dense.Combine2(n.rho, -1, at.r, -1, n.lin.image)
	dense.Combine2(n.perDelta, 1, n.rho, -2, at.a)
	dense.Combine2(n.gradient, 1, at.r, -1, n.lin.image)
	dense.Scale(-1, n.gradient[at.variables:])
}

// predictor returns the direction that aims straight at a solution.
func (n *newton) predictor() *direction {
	d := &n.directions[0]
	constant := n.aim(d, 0, 0, nil)
	n.kkt.solve(d.dw)
	if n.embedded {
		n.kkt.solve(n.perDelta)
		n.denominator = n.at.complementarity + 2*n.lin.xr + n.lin.rxrs - dense.Dot(n.gradient, n.perDelta)
	}
	n.complete(d, 1, constant, &n.goal)
	return d
}

// corrector returns the direction that aims at σμ and removes the second-order
// term of previous, which stays intact.
func (n *newton) corrector(previous *direction, sigma, mu float64) *direction {
	d := &n.directions[0]
	if previous != nil {
		d = &n.directions[1-previous.slot]
	}
	constant := n.aim(d, sigma, mu, previous)
	n.kkt.solve(d.dw)
	n.complete(d, n.eta(sigma), constant, &n.goal)
	return d
}

// aim sets the goal and leaves the right-hand side in d.dw. It returns the
// constant of the scalar equation.
func (n *newton) aim(d *direction, sigma, mu float64, previous *direction) float64 {
	g := &n.goal
	clear(g.image)
	g.sigmaMu, g.previous, g.tr = sigma*mu, previous, 0
	for _, c := range n.cones {
		c.aim(n.at, g)
	}
	// The embedding is skew-symmetric but for P, so the terms sum to dx'·P·dx'.
	d.secondOrder = 0
	if previous != nil && n.p.quadratic {
		clear(n.px)
		n.p.p.AddMulSym(n.px, previous.dw)
		d.secondOrder = dense.Dot(n.px, previous.dw[:len(n.px)])
	}
	eta := n.eta(sigma)
	dense.Combine2(d.dw, eta, n.rho, 1, g.image)
	return g.tr - eta*n.lin.rxrs - d.secondOrder
}

// complete finishes a direction whose dw holds the solution for δ = 0.
func (n *newton) complete(d *direction, eta, constant float64, g *goal) {
	if d.delta = 0; n.embedded {
		d.delta = (dense.Dot(n.gradient, d.dw) + constant) / n.denominator
		dense.Axpy(d.delta, n.perDelta, d.dw)
	}
	n.respond(d, eta, g)
}

// respond finds the rest of a direction from dw' and δ.
func (n *newton) respond(d *direction, eta float64, g *goal) {
	at := n.at
	d.omega, d.dkappa = eta+d.delta, -d.delta*at.kappa
	if n.embedded && g != nil {
		d.dkappa += g.sigmaMu/at.tau - at.kappa
		if g.previous != nil {
			d.dkappa -= g.previous.delta * g.previous.dkappa
		}
	}
	clear(d.image)
	d.dxr = 0
	for _, c := range n.cones {
		c.complete(at, d, g)
	}
}
