// Package reform rewrites a conic problem as an equivalent one that a backend
// takes, or solves faster, and maps the solution back.
//
// # The two sides
//
// The primal side of a problem has the variables x and the LMIs. The dual side
// has the multipliers y and the PSD variables, whose dual slacks are LMIs in y.
// Seen from either side, with unknowns w, the problem is
//
//	minimise    cost'w + Σ <Const, X>         over the other side's blocks X
//	subject to  cost° - Mw - Σ F(X) in a cone   one row for each unknown of the other side
//	            Const + Σi wi Fi ⪰ 0            for this side's blocks
//
// where cost is q or b, cost° is the other one, and M is A or -A'. So each
// rewriting is written once and serves both sides. It adds and drops only free
// unknowns: variables outside the quadratic cost, and multipliers of equalities.
//
// # Decomposition
//
// A matrix whose pattern is chordal is semidefinite exactly when it is a sum of
// semidefinite matrices on the pattern's cliques (Agler and others, 1988). A sparse
// block thus becomes one block per clique, and a new unknown for each entry that a
// clique shares with its parent says how the two divide it. The block's
// multiplier comes back as a [conic.Partial].
//
// # Exchange
//
// A block moves to the other side by naming its matrix X. An unknown that is
// alone in some entry is then a function of X and is dropped, and each other
// entry becomes an equality. That pays when most entries are unknowns.
//
// # Balance
//
// A [Balance] restates cones to suit a point that has been found. Unlike a form, it is
// checked in place of its source, whose rows cannot hold the digits that matter.
//
// # Work
//
// Every choice of a form rests on counts of operations, never on a clock or on the sizes
// of the numbers, so it is the same on every run and in any units.
package reform
