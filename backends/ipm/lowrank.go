package ipm

import (
	"math"
	"slices"

	"github.com/reins/reins/backends/conic"
	"github.com/reins/reins/internal/dense"
)

const (
	leastDenseSupport = 8     // smaller matrices are cheap as they are
	mostRank          = 6     // of a matrix worth factoring
	mostFoundAtoms    = 2000  // per block: the Gram matrices grow with their square
	rankTolerance     = 2e-14 // what elimination may leave, relative to the largest entry
	pivotBias         = 0.64  // Bunch and Parlett's choice between pivots of order 1 and 2
)

// factorDenseMatrices recovers the factors that a flat file has multiplied out:
// it rewrites each dense matrix of low rank as a few products of new atoms.
func factorDenseMatrices(b *conic.Block) {
	position := make([]int32, b.Order) // 1 + the place in support
	var support []int32
	kept, limit := b.Terms[:0], b.Atoms.Cols()+mostFoundAtoms
	for terms := range conic.ByIndex(b.Terms) {
		if len(terms) >= leastDenseSupport*leastDenseSupport/2 && b.Atoms.Cols() < limit {
			support = unitSupport(terms, position, support[:0])
			if n := len(support); n >= leastDenseSupport && 4*len(terms) >= n*n {
				terms = factorMatrix(b, terms, support, position)
			}
			clear(position)
		}
		kept = append(kept, terms...)
	}
	b.Terms = kept
}

// unitSupport returns the sorted rows that terms touch and records their
// positions. It returns none if a term has an extra atom.
func unitSupport(terms []conic.Term, position, support []int32) []int32 {
	for _, t := range terms {
		if int(t.B) >= len(position) {
			return support
		}
		position[t.A], position[t.B] = 1, 1
	}
	for i, used := range position {
		if used != 0 {
			position[i] = int32(len(support))
			support = append(support, int32(i))
		}
	}
	return support
}

// factorMatrix returns terms on new atoms of b if symmetric elimination with
// complete pivoting soon exhausts the matrix, and otherwise terms itself.
func factorMatrix(b *conic.Block, terms []conic.Term, support, position []int32) []conic.Term {
	n := len(support)
	rest := dense.New(n, n)
	for _, t := range terms {
		rest.Row(int(position[t.A]))[position[t.B]] += t.Coef
	}
	dense.Symmetrize(rest)

	var vectors [][]float64
	var products []conic.Term // on positions in vectors
	subtract := func(u, v int, coef float64) {
		if coef == 0 {
			return
		}
		products = append(products, conic.Term{Index: terms[0].Index, A: int32(u), B: int32(v), Coef: coef})
		for i := range n {
			dense.Axpy(-coef/2*vectors[u][i], vectors[v], rest.Row(i))
			dense.Axpy(-coef/2*vectors[v][i], vectors[u], rest.Row(i))
		}
	}
	take := func(i int, size float64) int {
		vector := slices.Clone(rest.Row(i))
		dense.Scale(1/size, vector)
		vectors = append(vectors, vector)
		return len(vectors) - 1
	}
	for floor := -1.0; ; {
		i, j, size := pivot(rest)
		if floor < 0 {
			floor = rankTolerance * size
		}
		if size <= floor {
			break
		}
		if len(vectors) >= min(mostRank, n/3) {
			return terms
		}
		ii, ij, jj := rest.At(i, i)/size, rest.At(i, j)/size, rest.At(j, j)/size
		u := take(i, size)
		if i == j {
			subtract(u, u, size/ii)
			continue
		}
		v, inverse := take(j, size), size/(ii*jj-ij*ij)
		subtract(u, u, jj*inverse)
		subtract(u, v, -2*ij*inverse)
		subtract(v, v, ii*inverse)
	}

	firstAtom := int32(b.Order + b.Atoms.Cols())
	b.Atoms.Rows = b.Order
	for _, vector := range vectors {
		b.Atoms.Append(support, vector)
	}
	for k := range products {
		products[k].A += firstAtom
		products[k].B += firstAtom
	}
	return products
}

// pivot returns the next pivot of the symmetric a, on the diagonal if i equals
// j, and the size of a's largest entry.
func pivot(a dense.Matrix) (i, j int, size float64) {
	diagonal := 0
	for r := range a.Rows {
		row := a.Row(r)[:r+1]
		if math.Abs(row[r]) > math.Abs(a.At(diagonal, diagonal)) {
			diagonal = r
		}
		for c, v := range row {
			if math.Abs(v) > size {
				i, j, size = r, c, math.Abs(v)
			}
		}
	}
	if math.Abs(a.At(diagonal, diagonal)) >= pivotBias*size {
		return diagonal, diagonal, size
	}
	return i, j, size
}
