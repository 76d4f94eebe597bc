package ipm

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/reins/reins/internal/dense"
)

const (
	krylovSteps = 12
	slowSteps   = 3 // in a row end the refinement
	slowRate    = 0.7
)

// krylov is the storage of the generalised conjugate residual method: the
// corrections so far, as dw' followed by δ, and their orthonormal effects.
type krylov struct {
	defect, sum          []float64
	corrections, effects [krylovSteps][]float64 // allocated when first reached; most runs need two
}

func (k *krylov) allocate(size int) {
	k.defect, k.sum = make([]float64, size), make([]float64, size+1)
}

// refine corrects d until it changes r as intended, to within allowed at each
// position or as nearly as it can. The factorisation only preconditions: effects
// are measured through the cones themselves. It overwrites the other direction,
// and reports whether it changed d.
func (n *newton) refine(d *direction, allowed []float64) (changed bool) {
	k, size := &n.krylov, len(d.dw)
	correction := &n.directions[1-d.slot]
	correction.secondOrder = 0
	n.findDefect(d)
	floats.Div(k.defect, allowed)
	left := dense.Dot(k.defect, k.defect)
	if left <= 1 {
		return false
	}
	clear(k.sum)
	steps, weight := 0, 0.0
	for slow := 0; left > 1 && steps < krylovSteps && slow < slowSteps; steps++ {
		copy(correction.dw, k.defect)
		floats.Mul(correction.dw, allowed)
		n.kkt.solve(correction.dw)
		scalar := 0.0
		if steps == 0 {
			scalar = n.scalarDefect(d)
		}
		n.complete(correction, 0, scalar, nil)

		if k.effects[steps] == nil {
			k.corrections[steps], k.effects[steps] = make([]float64, size+1), make([]float64, size)
		}
		step, effect := k.corrections[steps], k.effects[steps]
		step[copy(step, correction.dw)] = correction.delta
		n.residualChange(effect, correction)
		floats.Div(effect, allowed)
		norm := k.orthonormalize(steps)
		along := dense.Dot(effect, k.defect)
		if math.IsNaN(along) || math.IsInf(norm, 0) {
			if steps == 0 {
				return false
			}
			steps++ // this step overwrote the cones' share of the correction, so have it rebuilt
			break
		}
		dense.Axpy(along, step, k.sum)
		dense.Axpy(-along, effect, k.defect)
		before := left
		left, weight = dense.Dot(k.defect, k.defect), along/norm
		if slow++; left < slowRate*before {
			slow = 0
		}
	}
	if steps > 1 {
		copy(correction.dw, k.sum)
		correction.delta, weight = k.sum[size], 1
		n.respond(correction, 0, nil)
	}
	n.merge(d, correction, weight)
	if n.round != nil {
		n.findDefect(d)
	}
	if left > 1 {
		n.kkt.weaken()
	}
	return true
}

// findDefect finds by how much d misses the change in r that it should make,
// after giving the slacks what they can take.
func (n *newton) findDefect(d *direction) {
	defect := n.krylov.defect
	n.residualChange(defect, d)
	dense.Combine2(defect, d.delta-d.omega, n.at.r, -1, defect)
	if n.round != nil {
		n.round.absorb(d, defect)
	}
}

// orthonormalize makes effect i orthogonal to the earlier ones and then divides
// it by its norm, which it returns. The correction follows suit.
func (k *krylov) orthonormalize(i int) float64 {
	step, effect := k.corrections[i], k.effects[i]
	for j := range i {
		overlap := dense.Dot(effect, k.effects[j])
		dense.Axpy(-overlap, k.effects[j], effect)
		dense.Axpy(-overlap, k.corrections[j], step)
	}
	norm := math.Sqrt(dense.Dot(effect, effect))
	dense.Scale(1/norm, effect)
	dense.Scale(1/norm, step)
	return norm
}

// residualChange sets dst to the change in r along d.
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
		d.dxr - d.delta*(n.lin.xr+at.complementarity) - d.secondOrder
}

func (n *newton) merge(d, correction *direction, weight float64) {
	dense.Axpy(weight, correction.dw, d.dw)
	dense.Axpy(weight, correction.image, d.image)
	d.delta += weight * correction.delta
	d.omega += weight * correction.omega
	d.dkappa += weight * correction.dkappa
	d.secondOrder += weight * correction.secondOrder
	d.dxr += weight * correction.dxr
	for _, c := range n.cones {
		c.merge(d, correction, weight)
	}
}
