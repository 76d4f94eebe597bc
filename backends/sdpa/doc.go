// Package sdpa reads and writes semidefinite programs in the SDPA formats, and
// reads the solutions that the programs CSDP and SDPA write for them.
//
// A file states the pair
//
//	minimise c'x        subject to  Σi xi Fi - F0 ⪰ 0         the problem in x
//	maximise <F0, Y>    subject to  <Fi, Y> = ci,  Y ⪰ 0      the problem in Y
//
// and means the first. [Read] turns each block into an LMI, and each diagonal
// or 1×1 block into nonnegative rows.
package sdpa
