package modeling

import (
	"math"
	"slices"

	"github.com/reins/reins/backends/conic"
)

// parallelTolerance is the relative difference, in every entry, up to which two
// vectors count as parallel: the rounding of scaling one and comparing it.
const parallelTolerance = 0x1p-50

// atomSet numbers the directions that occur in one block as [conic.Block] does:
// the unit vectors first, then the others in order of appearance.
type atomSet struct {
	extra  conic.Columns    // Rows is the order of the block
	latest map[uint64]int32 // by hash, 1 + the last column with it
	older  []int32          // by column, 1 + the previous one with its hash
}

func newAtomSet(order int) atomSet { return atomSet{extra: conic.Columns{Rows: order}} }

// intern returns an atom and a scale whose product is v. The scale of a zero
// vector is zero.
func (s *atomSet) intern(v sparseVector) (atom int32, scale float64) {
	switch len(v.index) {
	case 0:
		return 0, 0
	case 1:
		return v.index[0], v.value[0]
	}
	order, hash := int32(s.extra.Rows), directionHash(v)
	for next := s.latest[hash]; next > 0; next = s.older[next-1] {
		if scale, ok := ratio(v, column(&s.extra, int(next-1))); ok {
			return order + next - 1, scale
		}
	}
	if s.latest == nil {
		s.latest = make(map[uint64]int32)
	}
	s.older = append(s.older, s.latest[hash])
	s.latest[hash] = int32(len(s.older))
	s.extra.Append(v.index, v.value)

	// Scaling by a power of two is exact, and puts the largest entry in [1, 2).
	_, exponent := math.Frexp(largest(v.value))
	scale = math.Ldexp(1, exponent-1)
	stored := s.extra.Value[len(s.extra.Value)-len(v.value):]
	for k := range stored {
		stored[k] /= scale
	}
	return order + int32(len(s.older)) - 1, scale
}

// vector returns the entries of an atom.
func (s *atomSet) vector(atom int32) sparseVector {
	if int(atom) < s.extra.Rows {
		return sparseVector{[]int32{atom}, []float64{1}}
	}
	return column(&s.extra, int(atom)-s.extra.Rows)
}

// directionHash is the same for multiples of v, barring rare bad luck in
// rounding that merely costs an atom.
func directionHash(v sparseVector) uint64 {
	hash, inverse := uint64(0), 1/v.value[0]
	for k, i := range v.index {
		entry := uint64(i)<<32 | uint64(math.Float32bits(float32(v.value[k]*inverse)))
		hash = (hash ^ hash>>29 ^ entry) * 0x9e3779b97f4a7c15
	}
	return hash
}

// ratio returns c such that v = c·w, if there is one.
func ratio(v, w sparseVector) (float64, bool) {
	if !slices.Equal(v.index, w.index) {
		return 0, false
	}
	c := v.value[0] / w.value[0]
	for k, x := range v.value {
		if !(math.Abs(x-c*w.value[k]) <= parallelTolerance*math.Abs(x)) {
			return 0, false
		}
	}
	return c, true
}

func largest(values []float64) float64 {
	most := 0.0
	for _, x := range values {
		if size := math.Abs(x); size > most {
			most = size
		}
	}
	return most
}
