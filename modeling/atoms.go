package modeling

import (
	"math"
	"slices"

	"github.com/reins/reins/backends/conic"
	"github.com/reins/reins/internal/dense"
)

// parallelTolerance is the relative difference, in every entry, up to which two
// vectors count as parallel: the rounding of scaling one and comparing it.
const parallelTolerance = 0x1p-50

// atomList numbers the vectors of one block as [conic.Block] does: the unit
// vectors first, then the others.
type atomList struct {
	order int
	extra []sparseVector // never modified
}

// vector returns the entries of an atom.
func (l atomList) vector(atom int32) sparseVector {
	if int(atom) < l.order {
		return sparseVector{[]int32{atom}, []float64{1}}
	}
	return l.extra[int(atom)-l.order]
}

// append adds a vector and returns its number.
func (l *atomList) append(v sparseVector) int32 {
	l.extra = append(l.extra, v)
	return int32(l.order + len(l.extra) - 1)
}

func (l atomList) columns() conic.Columns {
	entries := 0
	for _, v := range l.extra {
		entries += len(v.index)
	}
	c := newSparse(l.order, len(l.extra), entries)
	for _, v := range l.extra {
		c.Append(v.index, v.value)
	}
	return *c
}

// eachPair visits the entries of the outer product of two atoms.
func (l atomList) eachPair(a, b int32, visit func(i, j int, value float64)) {
	if int(max(a, b)) < l.order {
		visit(int(a), int(b), 1)
		return
	}
	left, right := l.vector(a), l.vector(b)
	for m, i := range left.index {
		for n, j := range right.index {
			visit(int(i), int(j), left.value[m]*right.value[n])
		}
	}
}

// atomSet is a list of atoms in which no two are parallel.
type atomSet struct {
	atomList
	latest map[uint64]int32 // by hash, 1 + the last extra atom with it
	older  []int32          // by extra atom, 1 + the previous one with its hash
}

func newAtomSet(order int) atomSet { return atomSet{atomList: atomList{order: order}} }

// intern returns an atom and a scale whose product is v, which it may keep. The
// scale of a zero vector is zero.
func (s *atomSet) intern(v sparseVector) (atom int32, scale float64) {
	switch len(v.index) {
	case 0:
		return 0, 0
	case 1:
		return v.index[0], v.value[0]
	}
	hash := directionHash(v)
	for next := s.latest[hash]; next > 0; next = s.older[next-1] {
		if scale, ok := ratio(v, s.extra[next-1]); ok {
			return int32(s.order) + next - 1, scale
		}
	}
	if s.latest == nil {
		s.latest = make(map[uint64]int32)
	}
	s.older = append(s.older, s.latest[hash])
	s.latest[hash] = int32(len(s.older))

	// The first vector to point this way stands for all, so it must not be of an
	// extreme size. Scaling by a power of two is exact.
	if _, exponent := math.Frexp(dense.MaxNorm(v.value)); exponent < -8 || exponent > 8 {
		scale, v.value = math.Ldexp(1, exponent-1), slices.Clone(v.value)
		for k := range v.value {
			v.value[k] /= scale
		}
		return s.append(v), scale
	}
	return s.append(v), 1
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
