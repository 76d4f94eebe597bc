// Package plant holds two reference systems, the pendulum and the cart-pole.
// They supply training data, and stand for the true plant in a closed loop.
package plant
