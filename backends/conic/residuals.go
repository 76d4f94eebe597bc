package conic

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// The weight of the constraints' constants: a ray ignores them.
const (
	point = 1.0
	ray   = 0.0
)

func eachEntry(c *Columns, visit func(i, j int, v float64)) {
	for j := range c.Cols() {
		rows, values := c.Column(j)
		for k, i := range rows {
			visit(int(i), j, values[k])
		}
	}
}

// quadratic returns ½ x'Px.
func (p *Problem) quadratic(x []float64) float64 {
	px := make([]float64, len(x))
	p.P.AddMulSym(px, x)
	return floats.Dot(x, px) / 2
}

// sums is a vector of sums, each with its activity: the sum of the absolute
// values of what it adds up.
type sums struct{ value, activity []float64 }

// extend adds zeros until there are n sums.
func (s *sums) extend(n int) {
	s.value = append(s.value, make([]float64, n-len(s.value))...)
	s.activity = append(s.activity, make([]float64, n-len(s.activity))...)
}

func (s *sums) add(i int, v float64) {
	s.value[i] += v
	s.activity[i] += math.Abs(v)
}

// eachSymmetric visits both triangles of the matrix with the given lower one.
func eachSymmetric(lower *Columns, visit func(i, j int, v float64)) {
	eachEntry(lower, func(i, j int, v float64) {
		visit(i, j, v)
		if i != j {
			visit(j, i, v)
		}
	})
}

// primal measures b - Ax - Σ Fj(Xj) ∈ K and the LMIs, and for a ray Px = 0.
func (c *Checker) primal(s *Solution, constant float64) *side {
	p := c.problem
	out := &side{
		work: &c.work, constant: constant, isPrimal: true, weights: s.X, weightUnits: c.units.X,
		constants: p.B, units: c.units.Rows, cones: p.Cones,
	}
	out.eachCoefficient = func(visit func(i, j int, v float64)) {
		eachEntry(&p.A, func(i, j int, v float64) { visit(i, j, -v) })
	}
	out.rows.extend(len(p.B))
	for j, x := range s.X[:p.A.Cols()] {
		rows, values := p.A.Column(j)
		for k, i := range rows {
			out.rows.add(int(i), -values[k]*x)
		}
	}
	if constant == ray && len(p.P.Value) > 0 {
		out.units = slices.Concat(out.units, c.columnUnits)
		out.addEquations(len(out.units), func(visit func(i, j int, v float64)) {
			eachSymmetric(&p.P, func(i, j int, v float64) { visit(len(p.B)+i, j, v) })
		})
	}
	out.finish(p.Q, c.psd, s.PSD, s.PartialPSD, c.lmis)
	return out
}

// dual measures Px + q + A'y - Σ Fk(Zk) = 0 and the dual slacks.
func (c *Checker) dual(s *Solution, constant float64) *side {
	p, y := c.problem, slices.Clone(s.Y)
	p.Cones.intoDual(y)
	if constant == ray {
		p.Cones.clearEdges(y)
	}
	out := &side{
		work: &c.work, constant: constant, weights: y, weightUnits: c.multiplierUnits,
		constants: p.Q, units: c.columnUnits, cones: Cones{Zero: len(p.Q)},
	}
	out.rows.extend(len(p.Q))
	if constant == point && len(p.P.Value) > 0 {
		eachSymmetric(&p.P, func(i, j int, v float64) { out.rows.add(i, v*s.X[j]) })
		out.gradient = slices.Clone(out.rows.value)
	}
	out.eachCoefficient = func(visit func(i, j int, v float64)) {
		eachEntry(&p.A, func(i, j int, v float64) { visit(j, i, v) })
	}
	for j := range p.A.Cols() {
		rows, values := p.A.Column(j)
		sum, activity := 0.0, 0.0
		for k, i := range rows {
			sum += values[k] * y[i]
			activity += math.Abs(values[k] * y[i])
		}
		out.rows.value[j] += sum
		out.rows.activity[j] += activity
	}
	out.finish(p.B, c.lmis, s.Z, s.PartialZ, c.psd)
	return out
}

// finish adds what the two sides have alike: the constants, the cost, the
// matrix variables of some blocks and the inequalities of the others.
func (s *side) finish(prices []float64, blocks []scaledBlock, matrices []*mat.SymDense, partials []*Partial, inequalities []scaledBlock) {
	s.blocks = blocks
	for _, b := range inequalities {
		in := inequality{b, b.diagonalActivity(ray, s.weights), b.diagonalConstant()}
		s.inequalities = append(s.inequalities, in)
		if s.constant == ray && slices.Contains(in.varying, 0) {
			s.addEmptyRows(in)
		}
	}
	for i, price := range prices {
		s.cost += price * s.weights[i]
		s.costActivity += math.Abs(price * s.weights[i])
	}
	for k, b := range blocks {
		if partial := partialAt(partials, k); partial != nil {
			s.subtractBlock(b, func(t Term) float64 { return partial.inner(b.Block, t) })
			continue
		}
		x := s.work.intoCone(matrices[k], s.shiftFor(b, matrices[k]))
		s.subtractBlock(b, func(t Term) float64 { return b.inner(t, x) })
	}
	for i, v := range s.constants {
		s.rows.add(i, s.constant*v)
	}
}

// addEmptyRows adds an equation for each entry in a row of the matrix that has
// nothing on its diagonal. Such a row of a PSD matrix is zero.
func (s *side) addEmptyRows(in inequality) {
	numbers := map[[2]int]int32{}
	var entries []Entry
	s.units = slices.Clip(s.units)
	add := func(t Term, empty, other *vector) {
		for k, u := range empty.values {
			i := empty.row(k)
			if u == 0 || in.varying[i] != 0 {
				continue
			}
			for l, v := range other.values {
				j := other.row(l)
				place := [2]int{min(i, j), max(i, j)}
				if _, known := numbers[place]; !known {
					numbers[place] = int32(len(s.units))
					s.units = append(s.units, math.Sqrt(in.units[i]*in.units[j]))
				}
				entries = append(entries, Entry{numbers[place], t.Index, t.Coef * u * v})
			}
		}
	}
	for _, t := range in.Terms {
		if s.weights[t.Index] != 0 {
			short, long := in.factors(t)
			add(t, short, long)
			add(t, long, short)
		}
	}
	s.addEquations(len(s.units), func(visit func(i, j int, v float64)) {
		for _, e := range entries {
			visit(int(e.Row), int(e.Col), e.Value)
		}
	})
}

// addEquations extends the rows to the given number, by equations with no constants.
func (s *side) addEquations(rows int, eachCoefficient func(visit func(i, j int, v float64))) {
	s.constants = slices.Concat(s.constants, make([]float64, rows-len(s.constants)))
	earlier := s.eachCoefficient
	s.eachCoefficient = func(visit func(i, j int, v float64)) {
		earlier(visit)
		eachCoefficient(visit)
	}
	s.rows.extend(rows)
	eachCoefficient(func(i, j int, v float64) { s.rows.add(i, v*s.weights[j]) })
}

// subtractBlock subtracts F(X) from the rows and adds <Const, X> to the cost,
// for the PSD matrix X that has the given inner products. A term's activity is the
// most that it could be with the diagonal of X, since X is known no better than that.
func (s *side) subtractBlock(b scaledBlock, inner func(Term) float64) {
	lengths := b.atomLengths(func(i int) float64 { return math.Sqrt(max(inner(Term{A: int32(i), B: int32(i), Coef: 1}), 0)) })
	for _, t := range b.Terms {
		s.rows.value[t.Index] -= inner(t)
		s.rows.activity[t.Index] += math.Abs(t.Coef) * lengths[t.A] * lengths[t.B]
	}
	cost, activity := 0.0, 0.0
	for _, t := range b.Const {
		cost += inner(t)
		activity += math.Abs(t.Coef) * lengths[t.A] * lengths[t.B]
	}
	s.cost, s.costActivity = s.cost+cost, s.costActivity+activity
	s.lengths = append(s.lengths, lengths)
	s.blockCosts = append(s.blockCosts, cost)
}

// shiftFor returns the diagonal that is added to x, in some multiple, to make it
// PSD. For a ray it is x's own, which keeps its zeros.
func (s *side) shiftFor(b scaledBlock, x *mat.SymDense) []float64 {
	diagonal, size := make([]float64, b.Order), 1/MaxMagnitude
	for i, unit := range b.units {
		diagonal[i] = math.Abs(x.At(i, i))
		size = max(size, diagonal[i]*unit)
	}
	if s.constant == ray {
		return diagonal
	}
	return inverse(size, b.units)
}

// scaledBlock is a block with the units of its slack's diagonal.
type scaledBlock struct {
	expanded
	units []float64
}

func scaleBlocks(blocks []Block, units [][]float64) []scaledBlock {
	all := make([]scaledBlock, len(blocks))
	for k := range blocks {
		all[k] = scaledBlock{blocks[k].expand(), units[k]}
	}
	return all
}

// atomLengths returns Σi |atom[i]|·length(i) for each atom.
func (b *Block) atomLengths(length func(i int) float64) []float64 {
	lengths := make([]float64, b.Order+b.Atoms.Cols())
	for i := range b.Order {
		lengths[i] = length(i)
	}
	eachEntry(&b.Atoms, func(i, j int, v float64) { lengths[b.Order+j] += math.Abs(v) * lengths[i] })
	return lengths
}

// diagonalConstant returns the activity of the diagonal of Const.
func (b expanded) diagonalConstant() []float64 {
	return expanded{&Block{Order: b.Order, Const: b.Const}, b.vectors}.diagonalActivity(point, nil)
}
