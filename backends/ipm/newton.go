package ipm

import (
	"math"

	"github.com/reins/reins/internal/dense"
)

// newton solves the Newton equations of the package comment at one point.
type newton struct {
	p     *problem
	at    *iterate
	cones []cone
	kkt   *kkt

	embedded bool // otherwise τ is fixed and κ is 0

	lin         linearization
	goal        goal
	directions  [2]direction
	rho         []float64
	perDelta    []float64 // the change in dw' per unit of δ
	gradient    []float64 // of the scalar equation with respect to dw'
	denominator float64   // its derivative with respect to δ
	secondOrder float64   // the sum of the second-order terms in the goal

	defect, effect, px []float64 // workspace
	replaced, refined  int
}

func newNewton(p *problem, at *iterate, cones []cone, k *kkt) *newton {
	zeros := func() []float64 { return make([]float64, len(at.w)) }
	n := &newton{
		p: p, at: at, cones: cones, kkt: k,
		lin: linearization{image: zeros()}, goal: goal{image: zeros()},
		rho: zeros(), perDelta: zeros(), gradient: zeros(), defect: zeros(), effect: zeros(), px: make([]float64, at.variables),
	}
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
	return 1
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
	if n.embedded {
		n.kkt.solvePair(d.dw, n.perDelta)
		n.denominator = n.at.complementarity + 2*n.lin.xr + n.lin.rxrs - dense.Dot(n.gradient, n.perDelta)
	} else {
		n.kkt.solve(d.dw)
	}
	n.complete(d, 1, constant, &n.goal)
	return d
}

// corrector returns the direction that aims at σμ and removes the second-order
// term of previous, which stays intact.
func (n *newton) corrector(previous *direction, sigma, mu float64) *direction {
	d := &n.directions[1-previous.slot]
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
	n.secondOrder = 0
	if previous != nil && n.p.quadratic {
		clear(n.px)
		n.p.p.AddMulSym(n.px, previous.dw)
		n.secondOrder = dense.Dot(n.px, previous.dw[:len(n.px)])
	}
	eta := n.eta(sigma)
	dense.Combine2(d.dw, eta, n.rho, 1, g.image)
	return g.tr - eta*n.lin.rxrs - n.secondOrder
}

// complete finishes a direction whose dw holds the solution for δ = 0.
func (n *newton) complete(d *direction, eta, constant float64, g *goal) {
	at := n.at
	d.delta, d.dkappa = 0, 0
	if n.embedded {
		d.delta = (dense.Dot(n.gradient, d.dw) + constant) / n.denominator
		dense.Axpy(d.delta, n.perDelta, d.dw)
		d.dkappa = -d.delta * at.kappa
	}
	if n.embedded && g != nil {
		d.dkappa += g.sigmaMu/at.tau - at.kappa
		if g.previous != nil {
			d.dkappa -= g.previous.delta * g.previous.dkappa
		}
	}
	d.omega = eta + d.delta
	clear(d.image)
	d.dxr = 0
	for _, c := range n.cones {
		c.complete(at, d, g)
	}
}

// residualChange sets dst to the change in r along d, from the true operators.
func (n *newton) residualChange(dst []float64, d *direction) {
	at, variables := n.at, n.at.variables
	dense.Combine2(dst, d.delta, at.a, -1, d.image)
	dense.Axpy(d.delta, at.r, dst)
	if n.p.quadratic {
		n.p.p.AddMulSym(dst, d.dw)
	}
	n.p.a.AddMulTrans(dst, d.dw[variables:])
	n.p.a.AddMul(dst[variables:], d.dw)
}

// scalarDefect returns what d leaves of the scalar equation.
func (n *newton) scalarDefect(d *direction) float64 {
	at, v := n.at, n.at.variables
	return dense.Dot(at.r[:v], d.dw[:v]) - dense.Dot(at.r[v:], d.dw[v:]) +
		d.dxr - d.delta*(n.lin.xr+at.complementarity) - n.secondOrder
}

// refine corrects d until it changes r as intended, to within allowed on each
// side or as nearly as it can. It overwrites the other direction, and
// reports whether it changed d.
func (n *newton) refine(d *direction, allowed sides[float64]) (changed bool) {
	v := n.at.variables
	correction := &n.directions[1-d.slot]
	n.residualChange(n.defect, d)
	dense.Combine2(n.defect, d.delta-d.omega, n.at.r, -1, n.defect)
	weighted := func(a, b []float64) float64 {
		return dense.Dot(a[:v], b[:v])/(allowed.dual*allowed.dual) + dense.Dot(a[v:], b[v:])/(allowed.primal*allowed.primal)
	}
	size := weighted(n.defect, n.defect)
	for range int(tune("REF", 5)) {
		if size <= 1 {
			break
		}
		n.refined++
		copy(correction.dw, n.defect)
		n.kkt.solve(correction.dw)
		n.complete(correction, 0, n.scalarDefect(d), nil)
		n.residualChange(n.effect, correction)
		weight := weighted(n.defect, n.effect) / weighted(n.effect, n.effect)
		if math.IsNaN(weight) || math.IsInf(weight, 0) {
			break
		}
		n.merge(d, correction, weight)
		changed = true
		dense.Axpy(-weight, n.effect, n.defect)
		before := size
		if size = weighted(n.defect, n.defect); size > tune("RG", 0.5)*before {
			break
		}
	}
	if size > 1 {
		n.kkt.weaken()
	}
	return changed
}

func (n *newton) merge(d, correction *direction, weight float64) {
	dense.Axpy(weight, correction.dw, d.dw)
	d.delta += weight * correction.delta
	d.omega += weight * correction.omega
	d.dkappa += weight * correction.dkappa
	d.dxr += weight * correction.dxr
	for _, c := range n.cones {
		c.merge(d, correction, weight)
	}
}
