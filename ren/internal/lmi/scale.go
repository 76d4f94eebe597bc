package lmi

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// scaling holds, for each inequality, the typical size of each diagonal entry.
// The solver sees the inequality divided to a diagonal near 1, so that its
// tolerance and our margin mean the same in every direction, whatever the units.
type scaling [][]float64

// sizes returns the diagonal at the given values, with no cancellation between terms.
func (f Form) sizes(values []float64) []float64 {
	sizes := make([]float64, f.order())
	for _, part := range f.parts {
		for _, t := range part.terms {
			weight, right := values[t.Of]*t.Coef*part.factor.Mid, part.right.MidRow(t.Right)
			if weight == 0 {
				continue
			}
			for i, left := range part.left.MidRow(t.Left) {
				sizes[i] += math.Abs(weight * left * right[i])
			}
		}
	}
	return sizes
}

// firstScaling gives each entry its size at the suggested values, if it has one, and
// otherwise the size of the largest constant, or 1.
func (p *Program) firstScaling() scaling {
	constants := make([]float64, len(p.nonneg))
	constants[One] = 1
	size := 0.0
	for _, c := range p.conditions {
		size = max(size, floats.Max(c.form.sizes(constants)))
	}
	if size == 0 {
		size = 1
	}
	s := make(scaling, len(p.conditions))
	for k, c := range p.conditions {
		s[k] = slices.Repeat([]float64{size}, c.form.order())
	}
	if len(p.typical) == 0 {
		return s
	}
	values := constants
	for unknown, value := range p.typical {
		values[unknown] = value
	}
	for k, c := range p.conditions {
		for i, suggested := range c.form.sizes(values) {
			s[k][i] = cmp.Or(suggested, size)
		}
	}
	return s
}

// trusted is the argument of rescale for a point that has been proved, so that
// even its smallest sizes mean something.
const trusted = 1e-60

// rescale takes the sizes at a point. As a solver cannot resolve every size, none
// shrinks by more than the factor least against the one that grows most. It returns
// the least such factor in the working set, which is near 1 once the scale has settled.
func (s *search) rescale(values []float64, least float64) (shrinkage float64) {
	moved, growth := make(scaling, len(s.scaling)), 0.0
	for k, c := range s.program.conditions {
		moved[k] = c.form.sizes(values)
	}
	shrinkage = math.Inf(1)
	for _, k := range s.working {
		for i, size := range moved[k] {
			growth, shrinkage = max(growth, size/s.scaling[k][i]), min(shrinkage, size/s.scaling[k][i])
		}
	}
	if !(growth > 0 && growth < math.Inf(1)) {
		return 0
	}
	for k, sizes := range moved {
		for i, size := range sizes {
			sizes[i] = max(size, s.scaling[k][i]*growth*least)
		}
	}
	s.scaling = moved
	return shrinkage / growth
}

// units returns for each unknown the value at which its scaled terms in the
// working set have size 1, or 0 if it has no term there.
func (s *search) units() []float64 {
	units := make([]float64, len(s.values))
	for _, k := range s.working {
		length := func(row []float64) (sum float64) {
			for i, x := range row {
				sum += x * x / s.scaling[k][i]
			}
			return math.Sqrt(sum)
		}
		for _, part := range s.program.conditions[k].form.parts {
			for _, t := range part.terms {
				size := math.Abs(t.Coef*part.factor.Mid) * length(part.left.MidRow(t.Left)) * length(part.right.MidRow(t.Right))
				units[t.Of] = max(units[t.Of], size)
			}
		}
	}
	for i, size := range units {
		if size > 0 {
			units[i] = 1 / size
		}
	}
	return units
}
