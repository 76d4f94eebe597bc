package lmi

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// scaling holds, for each inequality, the typical size of each diagonal entry.
// The solver sees the inequality divided to a diagonal near 1, so that its
// tolerance and our margin mean the same in every direction, whatever the units.
type scaling [][]float64

// sizes returns the diagonals at the given values, with no cancellation between terms.
func (p *Program) sizes(values []float64) scaling {
	s := make(scaling, len(p.conditions))
	for k, c := range p.conditions {
		s[k] = make([]float64, c.form.order())
		for _, part := range c.form.parts {
			for _, t := range part.terms {
				weight, right := values[t.Of]*t.Coef*part.factor.Mid, part.right.MidRow(t.Right)
				for i, left := range part.left.MidRow(t.Left) {
					s[k][i] += math.Abs(weight * left * right[i])
				}
			}
		}
	}
	return s
}

// uniformScaling gives every entry the size of the largest constant, or 1.
func (p *Program) uniformScaling() scaling {
	constants := make([]float64, len(p.nonneg))
	constants[One] = 1
	s, size := p.sizes(constants), 0.0
	for _, diagonal := range s {
		size = max(size, floats.Max(diagonal))
	}
	if size == 0 {
		size = 1
	}
	for k := range s {
		s[k] = slices.Repeat([]float64{size}, len(s[k]))
	}
	return s
}

// moved returns the sizes at a new point. Where the solver cannot have resolved
// them, they shrink by no more than the factor least against the largest.
func (s scaling) moved(sizes scaling, least float64) scaling {
	growth := 0.0
	for k, diagonal := range sizes {
		for i, size := range diagonal {
			growth = max(growth, size/s[k][i])
		}
	}
	if !(growth > 0 && growth < math.Inf(1)) {
		return s
	}
	for k, diagonal := range sizes {
		for i, size := range diagonal {
			diagonal[i] = max(size, s[k][i]*growth*least)
		}
	}
	return sizes
}

// units returns for each unknown the value at which its scaled terms have size 1.
func (p *Program) units(s scaling) []float64 {
	units := make([]float64, len(p.nonneg))
	for k, c := range p.conditions {
		length := func(row []float64) (sum float64) {
			for i, x := range row {
				sum += x * x / s[k][i]
			}
			return math.Sqrt(sum)
		}
		for _, part := range c.form.parts {
			for _, t := range part.terms {
				size := math.Abs(t.Coef*part.factor.Mid) * length(part.left.MidRow(t.Left)) * length(part.right.MidRow(t.Right))
				units[t.Of] = max(units[t.Of], size)
			}
		}
	}
	for i, size := range units {
		if units[i] = 1; size > 0 {
			units[i] = 1 / size
		}
	}
	return units
}
