package backendtest

import (
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// point has a part for each cone of a problem. A primal one holds the slacks of
// the rows and LMIs and the PSD variables; a dual one holds y, Z and the slacks
// Cj + Σi yi Fji.
type point struct {
	rows      []float64
	lmis, psd []*mat.SymDense
}

func (p point) negated() point {
	negate := func(matrices []*mat.SymDense) (negated []*mat.SymDense) {
		for _, m := range matrices {
			var n mat.SymDense
			n.ScaleSym(-1, m)
			negated = append(negated, &n)
		}
		return negated
	}
	return point{floats.ScaleTo(make([]float64, len(p.rows)), -1, p.rows), negate(p.lmis), negate(p.psd)}
}

func zeros(orders []int) (matrices []*mat.SymDense) {
	for _, order := range orders {
		matrices = append(matrices, mat.NewSymDense(order, nil))
	}
	return matrices
}

// cone is an inequality, second-order cone or block. Its dual point has rank
// active, and its primal point the rest of the full rank.
type cone struct {
	size, rank, active int
	isBlock            bool
}

// pinned counts the directions that the dual point can fix.
func (c cone) pinned() int {
	switch {
	case c.isBlock:
		return triangle(c.size) - triangle(c.size-c.active)
	case c.active == 0:
		return 0
	}
	return c.size - (c.rank - c.active)
}

func triangle(order int) int { return order * (order + 1) / 2 }

// inactiveCones lists the shape's cones, in the order of a point's parts.
func (d *draft) inactiveCones() []cone {
	cones := slices.Repeat([]cone{{size: 1, rank: 1}}, d.shape.Inequalities)
	for _, size := range d.shape.SOC {
		cones = append(cones, cone{size: size, rank: 2})
	}
	for _, order := range slices.Concat(d.shape.LMIs, d.shape.PSD) {
		cones = append(cones, cone{size: order, rank: order, isBlock: true})
	}
	return cones
}

// complementaryPair activates cones until they just pin every variable. With
// random data the optimum is then unique and nondegenerate.
func (d *draft) complementaryPair() (primal, dual point) {
	free := d.shape.Variables - d.shape.Equalities
	for _, order := range d.shape.PSD {
		free += triangle(order)
	}
	cones := d.inactiveCones()
	var steps []*cone
	for i := range cones {
		steps = append(steps, slices.Repeat([]*cone{&cones[i]}, cones[i].rank)...)
	}
	for _, i := range d.Perm(len(steps)) {
		if c := steps[i]; free > 0 {
			free += c.pinned()
			c.active++
			free -= c.pinned()
		}
	}
	return d.pair(cones)
}

// interior draws a point strictly inside the cones, or inside their duals.
func (d *draft) interior(ofDual bool) point {
	cones := d.inactiveCones()
	if !ofDual {
		primal, _ := d.pair(cones)
		return primal
	}
	for i := range cones {
		cones[i].active = cones[i].rank
	}
	_, dual := d.pair(cones)
	return dual
}

// pair draws complementary points of the given ranks.
func (d *draft) pair(cones []cone) (primal, dual point) {
	for range d.shape.Equalities {
		sign := float64(2*d.IntN(2) - 1)
		primal.rows, dual.rows = append(primal.rows, 0), append(dual.rows, sign*d.eigenvalue())
	}
	for _, c := range cones {
		if !c.isBlock {
			s, y := d.complementaryVectors(c)
			primal.rows, dual.rows = append(primal.rows, s...), append(dual.rows, y...)
			continue
		}
		s, z := d.complementaryMatrices(c.size, c.active)
		if len(primal.lmis) < len(d.shape.LMIs) {
			primal.lmis, dual.lmis = append(primal.lmis, s), append(dual.lmis, z)
		} else {
			primal.psd, dual.psd = append(primal.psd, s), append(dual.psd, z)
		}
	}
	return primal, dual
}

func (d *draft) eigenvalue() float64 { return 0.5 + d.Float64() }

// complementaryVectors shares out the frame (1, u), (1, -u) of a unit vector u.
func (d *draft) complementaryVectors(c cone) (primal, dual []float64) {
	primal, dual = make([]float64, c.size), make([]float64, c.size)
	u := d.normals(c.size - 1)
	for i := range c.rank {
		floats.Scale(-1/floats.Norm(u, 2), u)
		owner := primal
		if i < c.active {
			owner = dual
		}
		floats.AddScaled(owner, d.eigenvalue(), append([]float64{1}, u...))
	}
	return primal, dual
}

// complementaryMatrices shares out the columns of a random orthogonal matrix.
func (d *draft) complementaryMatrices(order, dualRank int) (primal, dual *mat.SymDense) {
	var qr mat.QR
	var frame mat.Dense
	qr.Factorize(mat.NewDense(order, order, d.normals(order*order)))
	qr.QTo(&frame)
	primal, dual = mat.NewSymDense(order, nil), mat.NewSymDense(order, nil)
	for i := range order {
		owner := primal
		if i < dualRank {
			owner = dual
		}
		owner.SymRankOne(owner, d.eigenvalue(), frame.ColView(i))
	}
	return primal, dual
}
