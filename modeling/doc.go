// Package modeling writes convex optimisation problems as algebra, and solves
// them on any backend: linear, quadratic and semidefinite, and with second-order,
// exponential and power cones.
//
//	m := modeling.New()
//	P := m.Symmetric("P", n)
//	m.Require("storage", P.Geq(modeling.Identity(n)))
//	m.Require("decay", P.Congruence(A).Leq(P.Scale(0.9)))
//	m.Minimize(P.Trace())
//	sol, err := m.Solve(ctx, session) // then sol.Status, sol.Sym(P), sol.DualSym("decay")
//
// # Expressions
//
// A [Scalar], [Vec], [Mat] or [Sym] is an affine function of a model's
// variables, and a [Nonlinear] or [NonlinearVec] adds functions such as
// quadratics, norms and logarithms. All are immutable values that copy the data
// they are given. None of their methods panics or returns an error: a wrong shape,
// a NaN or a variable of another model is carried along in the expression, and
// comes out of [Model.Solve] or [Model.Compile] under the name of the constraint,
// as does a lack of convexity.
//
// Comparisons of scalars and vectors are entrywise. Those of a Sym are in the
// semidefinite order.
//
// # Factors
//
// Matrix algebra is never multiplied out. A congruence A'PA, a sum of
// [Products], or a product of two affine functions of a [Lifted] vector reaches
// the solver as terms (ab' + ba')/2 over a few shared vectors, the atoms of
// [conic.Block]. The solver's work on a block grows with the squares of the
// numbers of terms and atoms.
//
//   - A'PA has one atom for each row of A, and diag(LXR) of a PSD variable has one
//     term for each entry.
//   - A multiple of a unit vector is a unit atom. Vectors that are parallel to 2⁻⁵⁰
//     in every entry share one atom, which perturbs the data by as much.
//   - A linear row in a lifted vector is one term. It borrows the atom of a product
//     where there is one, even with another constant.
//   - Constant matrices are multiplied out, since they need no atoms.
//
// # The compiled problem
//
//   - An LMI in free variables is an LMI. A PSD or lifted variable is a PSD variable,
//     in order of declaration, and a lifted one adds the row M₀₀ = 1.
//   - A PSD variable of order n in an LMI of order n or more becomes free variables
//     and an LMI of its own. Any other entry of a PSD variable in an LMI or a quadratic
//     cost gets a free variable and an equality.
//   - A quadratic cost is P. A squared sum gets a variable and an equality if it has
//     over 32 terms or is one of many that overlap in still more variables, to keep P
//     sparse, or has a constant whose square is over 1e6, to keep its digits.
//   - A quadratic constraint or a Euclidean norm is a second-order cone. With a bounded
//     square, a verdict of infeasible or unbounded is also tried at two larger scales.
//   - Other functions become variables that bound them, with rows, LMIs, or
//     exponential or power cones.
//   - A row that holds whatever the variables are is left out, and its dual is 0.
//
// # Duals
//
// With f the objective when minimising, and its negative when maximising, the
// Lagrangian is
//
//	f + y'(a - b)    for a.Eq(b) and a.Leq(b)
//	f + y'(b - a)    for a.Geq(b)
//
// with inner products of matrices for a Sym. So the dual of an inequality is
// nonnegative, that of an LMI is positive semidefinite, and either is the rate at
// which the objective improves as the constraint is loosened.
package modeling
