// Package lipschitz bounds the Lipschitz constant of a feedforward network in the
// Euclidean norm, for all inputs or on a box.
//
// Biases cancel in differences, so with x, v and w the changes in the input and
// in a layer's arguments and values, all that is known of a neuron is
//
//	(w - αv)(βv - w) = ρ²v² - (w - cv)² ≥ 0
//
// for its least and greatest slopes α and β, their centre c and their radius ρ.
// On a box, those are the slopes on an interval that holds the neuron's argument.
// An output that a layer passes on is a neuron whose slope is 1.
// Multipliers t > 0 prove the bound L on the change y in the output if
//
//	|x|² - Σ t (w - αv)(βv - w) - |y|²/L²
//
// is positive definite in x and every w. That is LipSDP. Its matrix is block
// tridiagonal, so one elimination, layer by layer, finds the least L for given
// multipliers. The proof splits the matrix into one inequality for each pair of
// layers, and proves each in ball arithmetic. The methods differ in how they
// choose the multipliers.
//
// # The penalty
//
// Dividing the multipliers of layer k by (1 + ε)ᵏ makes any t feasible once ε
// covers the most negative eigenvalue, and raises the bound by about
// (1 + ε)^(layers/2). So every positive t gives a bound, and the least of them is
// LipSDP's. This departs from the published EP-LipSDP (LipDiff), which adds the
// eigenvalue with a weight that grows exponentially with depth, follows
// subgradients, and takes one output. [EigenvaluePenalty] evaluates that objective.
//
// # The ascent
//
// t comes from LipSDP's dual, restricted to a low rank. There each neuron carries
// a short vector, and its value may lie anywhere in a ball that its argument
// defines. A sweep forward and back through the network, at the cost of two
// products with each weight matrix, turns every value toward its gradient. At the
// top, |gradient|/|argument| is the optimal t. The gain of the ascent is a floor
// that no multipliers can go below, so the gap is known. The ascent stops at a gap
// of 1e-6, or after 3,000 sweeps or 1e11 operations, and its rank grows if it stops
// short. This method is derived here, and is not from the papers.
//
// # The complete class
//
// With exact copositivity its optimum is the largest norm of the Jacobian over the
// 2ᵐ corners of the slopes, which is never above the bound from its semidefinite
// relaxations. So it needs no solver.
//
// # The witness
//
// A certificate's witness has these keys, of which each may be absent:
//
//	exponents             each matrix is first divided by 2 to this power
//	least1, greatest1, …  on a box, the slopes of each layer, which a check derives again
//	t1, t2, …             the multipliers of each hidden layer
//
// A witness with no slopes proves the bound for all inputs, and so on any box.
package lipschitz
