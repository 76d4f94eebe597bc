// Package mpc controls a REN by model predictive control, and proves how far each
// plan can be from the best.
//
// A [Task] asks for the inputs u₀ … u_{T-1} that minimise
//
//	½ Σ(k=0..T) |x_k - r_k|²_Jx + ½ Σ(k=0..T-1) (|u_k|²_Ju + |y_k - s_k|²_Jy + |u_k - u_{k-1}|²_Jdu)
//
// or the same in the 1-norm or the max-norm, plus any prices, within limits that are hard or soft.
// The problem is not convex. [Plan] takes a plan from a local solver and a lower
// bound from one of the [Method] values. A [Controller] does the same at every
// step of a closed loop, within a deadline.
//
// A bound never rests on a solver's word. It is rebuilt here from multipliers,
// which may be anything, with their residuals and a margin for rounding charged
// against it. It is a statement about the model, not about the plant.
//
// # The closed loop
//
// A plant is never quite its model. The [Estimator] puts the difference down to a load on
// each input and an offset of each output, which drift. How fast they drift cannot be
// learned from a log that has no upsets, so it runs a Kalman filter for each of three
// speeds and weighs them by how well they predict. It also learns when a sensor is noisier
// than it was in training. A reading is rejected if it is six deviations and 1% of the
// signal's range off. It is believed after all if it keeps running away, or once it has
// lasted: three steps, 25 more for each range that it jumped, and 200 more for each range
// by which it is outside the training data. It is believed at once if it misses by no more
// than the move that was predicted. Never believed are an exact 0 outside the data, unless it
// was expected, and a reading that stands still two ranges outside. A disturbance that is such
// a 0, or three ranges outside, is replaced by the last. Where nothing is known of the noise, a
// measured state is taken as exact, and a measured output as good to 0.5% of its range.
//
// Each step plans with those loads and offsets, from the last plan shifted. A cost on the
// inputs is taken about the steady input that holds the references, so that it leaves no
// offset. Hard limits on what is measured are moved inwards by three times the error of
// the model's predictions. That margin is a quadratic cost, which is made firmer only
// while the plan would pass the real limit and firmness helps. An output that is already
// beyond its limit pays for passing it too, so that it brakes in time. Where the task leaves
// out u_min or u_max, the range of the training data stands in. The cost and the bound of
// a [Decision] are those of this problem, and its status is about the real limits.
//
// With the method [Local], a step allocates nothing unless it brings a new schedule, and
// nothing grows with the number of steps.
//
// Equation numbers are those of Xue and Jha, "Optimal Control of Deep Equilibrium
// Models". docs/papers.md says where the methods depart from it.
package mpc
