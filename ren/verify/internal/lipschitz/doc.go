// Package lipschitz bounds the Lipschitz constant of a feedforward network in the
// Euclidean norm.
//
// Biases cancel in differences, so with x, v and w the changes in the input and
// in a layer's arguments and values, all that is known of a neuron is
//
//	(w - αv)(βv - w) = ρ²v² - (w - cv)² ≥ 0
//
// for its least and greatest slopes α and β, their centre c and their radius ρ.
// Multipliers t > 0 prove the bound L on the change y in the output if
//
//	|x|² - Σ t (w - αv)(βv - w) - |y|²/L²
//
// is positive definite in x and every w. That is LipSDP. Its matrix is block
// tridiagonal, so one elimination, layer by layer, finds the least L for given
// multipliers and proves it. The methods differ in how they choose them.
package lipschitz
