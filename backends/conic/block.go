package conic

// Block is a constant symmetric matrix and a family of symmetric matrices of
// the same order, each a sum of products of vectors called atoms. Atoms 0 to
// Order-1 are the unit vectors and are not stored, so a plain sparse matrix
// needs no others.
type Block struct {
	Order int
	Atoms Columns // column j is atom Order+j
	Const []Term  // Index is unused
	Terms []Term  // sorted by Index
}

// Term adds Coef·(ab' + ba')/2 to matrix Index, where a and b are atoms A and
// B. So a symmetric pair of off-diagonal entries v is one term with Coef 2v.
type Term struct {
	Index, A, B int32
	Coef        float64
}
