// Package ldl factors sparse symmetric quasi-definite matrices as LDL', in an
// order that is fixed before any value is seen.
//
// [Analyze] orders a [Pattern] and plans the work once. A [Factor] then holds
// the matrix, is overwritten by its factorization and solves with it, any
// number of times. Results do not depend on the number of threads.
//
// An index is a row of the matrix as the caller numbers it, and its rank is its
// place in the elimination order. Consecutive ranks whose columns of L have one
// structure form a panel: a row-major array with a row per column of L, and a
// column per index in that structure. Wide supernodes are cut into several
// panels, which keeps a dense matrix to about half its square.
//
// The matrix is assembled on and to the right of the panels' diagonals. Once
// factored, a panel holds -L' to the right of its diagonal, and -LD on it and to
// its left. The signs let substitution only add.
package ldl
