package ipm

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/reins/reins/backends/conic"
	"github.com/reins/reins/internal/dense"
)

// The most passes of Ruiz's method, from the source's own units and from fitted ones.
const writtenPasses, fittedPasses = 6, 2

// scaling relates the solver's problem to the original. With D = diag(w),
// the original has x = primal·Dx·x and y = dual·Dy·y. A block with congruence E
// has the multiplier E·X·E, times primal for a PSD variable and dual for an LMI.
type scaling struct {
	w            []float64
	primal, dual float64
}

// equilibrate scales the coefficients towards a largest entry of 1 in every
// row and column (Ruiz's method), and the solution towards a norm of 1. The
// method is invariant under all this but for its start and its regularisation.
func (p *problem) equilibrate(asWritten bool, passes int) {
	size := len(p.q) + len(p.b)
	p.scale = scaling{w: filled(size, 1), primal: 1, dual: 1}
	for _, b := range p.blocks {
		b.scale = filled(b.Order, 1)
		b.applyCongruence(b.scale)
	}
	norms := make([]float64, size)
	if !asWritten {
		p.divideByUnits()
	}
	for range passes {
		if !p.balance(norms) {
			break
		}
	}
	p.normalize()
}

// balance makes one pass, and reports whether another could help.
func (p *problem) balance(norms []float64) bool {
	congruences := p.measureNorms(norms)
	uneven := toFactors(norms)
	for _, rows := range congruences {
		uneven = toFactors(rows) || uneven
	}
	p.rescale(norms, congruences)
	return uneven
}

// measureNorms finds the largest coefficient at each position of w, and returns
// the largest in each row of each block.
func (p *problem) measureNorms(norms []float64) [][]float64 {
	clear(norms)
	n := len(p.q)
	for j := range n {
		rows, values := p.a.Column(j)
		for k, i := range rows {
			raise(&norms[j], values[k])
			raise(&norms[n+int(i)], values[k])
		}
	}
	congruences := make([][]float64, len(p.blocks))
	for k, b := range p.blocks {
		congruences[k] = b.norms(norms[p.offset(b):])
	}
	next := n + p.cones.Zero + p.cones.Nonneg
	share := func(size int) {
		cone := norms[next : next+size]
		largest := slices.Max(cone)
		for i := range cone {
			cone[i] = largest
		}
		next += size
	}
	for _, size := range p.cones.SOC {
		share(size)
	}
	for range p.cones.Exp + len(p.cones.Power) {
		share(3)
	}
	for j := range n {
		if rows, values := p.p.Column(j); norms[j] == 0 && len(rows) > 0 {
			raise(&norms[j], values[0])
		}
	}
	return congruences
}

// divideByUnits undoes whatever units the source was written in.
func (p *problem) divideByUnits() {
	factors := make([]float64, len(p.units))
	for i, unit := range p.units {
		factors[i] = 1 / unit
	}
	dense.Scale(p.objectiveUnit, factors[:len(p.q)])
	congruences := make([][]float64, len(p.blocks))
	for k, b := range p.blocks {
		size := 1.0
		if b.variable {
			size = p.objectiveUnit
		}
		for _, unit := range b.units {
			congruences[k] = append(congruences[k], math.Sqrt(size/unit))
		}
	}
	p.rescale(factors, congruences)
	p.divideConstants(1, p.objectiveUnit)
}

// rescale multiplies each variable's column and each row by its factor, and
// applies a congruence to each block.
func (p *problem) rescale(factors []float64, congruences [][]float64) {
	n := len(p.q)
	for j := range n {
		scaleColumn(&p.p, j, factors[j], factors)
		scaleColumn(&p.a, j, factors[j], factors[n:])
	}
	floats.Mul(p.q, factors[:n])
	floats.Mul(p.b, factors[n:])
	floats.Mul(p.scale.w, factors)
	for k, b := range p.blocks {
		matrices := factors[p.offset(b):]
		for i := range b.Terms {
			b.Terms[i].Coef *= matrices[b.Terms[i].Index]
		}
		b.applyCongruence(congruences[k])
		floats.Mul(b.scale, congruences[k])
	}
}

// norms raises each matrix's norm to its largest term, and returns the largest
// entry in each row of the block. Atoms have a largest entry of 1.
func (b *block) norms(matrices []float64) []float64 {
	atoms := make([]float64, b.Order+b.Atoms.Cols())
	for _, t := range b.Terms {
		size := t.Coef
		if t.A != t.B {
			size /= 2
		}
		raise(&matrices[t.Index], size)
		raise(&atoms[t.A], size)
		raise(&atoms[t.B], size)
	}
	for j := range b.Atoms.Cols() {
		rows, values := b.Atoms.Column(j)
		for k, i := range rows {
			raise(&atoms[i], values[k]*atoms[b.Order+j])
		}
	}
	return atoms[:b.Order]
}

// applyCongruence replaces every matrix F by diag(e)·F·diag(e), and leaves each
// atom with a largest entry of 1.
func (b *block) applyCongruence(e []float64) {
	factors := slices.Grow(slices.Clone(e), b.Atoms.Cols())
	for j := range b.Atoms.Cols() {
		scaleColumn(&b.Atoms, j, 1, e)
		_, values := b.Atoms.Column(j)
		size := dense.MaxNorm(values)
		dense.Scale(1/size, values)
		factors = append(factors, size)
	}
	for _, terms := range [][]conic.Term{b.Const, b.Terms} {
		for k := range terms {
			t := &terms[k]
			t.Coef *= factors[t.A] * factors[t.B]
		}
	}
}

// toFactors turns norms into the factors that halve their logarithms, and
// reports whether any norm was far from 1.
func toFactors(norms []float64) (uneven bool) {
	for i, norm := range norms {
		if norms[i] = 1; norm > 0 {
			norms[i] = 1 / math.Sqrt(norm)
			uneven = uneven || norm < 0.5 || norm > 2
		}
	}
	return uneven
}

// normalize divides the constraints' constants and the costs by estimates of
// how large they make the primal and the dual solution.
func (p *problem) normalize() {
	primal, dual := make([]float64, 0, len(p.b)+len(p.blocks)), make([]float64, 0, len(p.q)+len(p.blocks))
	for _, v := range p.b {
		primal = append(primal, math.Abs(v))
	}
	for _, v := range p.q {
		dual = append(dual, math.Abs(v))
	}
	for _, b := range p.blocks {
		if size := b.constantNorm(); b.variable {
			dual = append(dual, size)
		} else {
			primal = append(primal, size)
		}
	}
	size := typical(primal)
	for j := range p.q {
		if rows, values := p.p.Column(j); len(rows) > 0 {
			dual[j] = max(dual[j], values[0]*size)
		}
	}
	p.divideConstants(size*p.headroom.primal, typical(dual)*p.headroom.dual)
}

// divideConstants divides the primal and the dual solution by the given sizes.
func (p *problem) divideConstants(primal, dual float64) {
	p.scale.primal *= primal
	p.scale.dual *= dual
	dense.Scale(1/primal, p.b)
	dense.Scale(1/dual, p.q)
	dense.Scale(primal/dual, p.p.Value)
	for _, b := range p.blocks {
		size, _ := roles(b, &sides[float64]{primal, dual})
		for k := range b.Const {
			b.Const[k].Coef /= *size
		}
	}
}

// slack returns the scale of the slack of a PSD variable or of an LMI.
func (s *scaling) slack(variable bool) float64 {
	if variable {
		return s.dual
	}
	return s.primal
}

// constantNorm bounds the spectral norm of the block's constant by Gershgorin's
// theorem.
func (b *block) constantNorm() float64 {
	atoms := b.Order + b.Atoms.Cols()
	sums, weights := filled(atoms, 1), make([]float64, atoms)
	for j := range b.Atoms.Cols() {
		_, values := b.Atoms.Column(j)
		sums[b.Order+j] = 0
		for _, v := range values {
			sums[b.Order+j] += math.Abs(v)
		}
	}
	for _, t := range b.Const {
		weights[t.A] += math.Abs(t.Coef) / 2 * sums[t.B]
		weights[t.B] += math.Abs(t.Coef) / 2 * sums[t.A]
	}
	for j := range b.Atoms.Cols() {
		rows, values := b.Atoms.Column(j)
		for k, i := range rows {
			weights[i] += weights[b.Order+j] * math.Abs(values[k])
		}
	}
	return slices.Max(weights[:b.Order])
}

// outlierBits is the jump in size, in powers of two, above which constants are
// taken to be stand-ins for infinity.
const outlierBits = 20

// typical returns the largest of the sizes below any wide gap between them above
// 1, or 1 if all are zero.
func typical(sizes []float64) float64 {
	const widest = 256
	var largest [widest]float64 // by exponent; the first is for all below 1
	for _, size := range sizes {
		exponent := int(math.Float64bits(size)>>52) - 1022
		raise(&largest[min(max(exponent, 0), widest-1)], size)
	}
	size, last := 0.0, 0
	for exponent, v := range largest {
		if size > 0 && exponent-last > outlierBits {
			break
		}
		if v > 0 {
			size, last = v, exponent
		}
	}
	return cmp.Or(size, 1)
}

func scaleColumn(c *conic.Columns, j int, factor float64, rowFactors []float64) {
	rows, values := c.Column(j)
	for k, i := range rows {
		values[k] *= factor * rowFactors[i]
	}
}
