package modeling

import (
	"cmp"
	"math"
)

// one is the constant form 1.
var one = form{constant: 1}

// addEpigraphs adds to sum a bound on each weighted curve, from above.
func (c *compiler) addEpigraphs(sum *builder, all curves) error {
	for _, curve := range all {
		bound, err := c.bound(curve)
		if err != nil {
			return err
		}
		sum.add(curve.weight, bound)
	}
	return nil
}

// bound returns a form in new variables, and constrains them so that it can take
// any value from a convex curve up, or from a concave one down. Quadratics and the
// Huber loss go other ways.
func (c *compiler) bound(curve curve) (form, error) {
	switch curve.kind {
	case norm1:
		return c.boundNorm1(curve.a), nil
	case geometricMean:
		return c.boundGeometricMean(curve.a), nil
	case logDet:
		return c.boundLogDet(curve.mat())
	case nuclearNorm:
		return c.boundNuclearNorm(curve.mat())
	}
	t := c.newVariable()
	switch curve.kind {
	case norm2:
		return t, c.addSecondOrder(t, 1, curve.a)
	case maxEigenvalue:
		x := curve.mat()
		return t, c.addLMI(1, ScaledIdentity(scalarOf(origin{}, t), x.rows).mat.Sub(x).factored())
	case maximum:
		for _, f := range curve.a {
			c.addRow(nonnegCone, 1, combine(1, t, -1, f))
		}
	case normP:
		c.requireNorm(curve.a, curve.parameter, t)
	case logSumExp:
		c.requireLogSumExp(curve.a, t)
	case relativeEntropy:
		c.addExp(t.scale(-1), curve.a[0], curve.b[0])
	case exponential:
		c.addExp(curve.a[0], one, t)
	case logarithm:
		c.addExp(t, one, curve.a[0])
	case entropy:
		c.addExp(t, curve.a[0], one)
	case power:
		c.requirePower(curve.a[0], curve.parameter, t)
	}
	return t, nil
}

// requirePower bounds x^p by t, from above where it is convex.
func (c *compiler) requirePower(x form, p float64, t form) {
	switch {
	case p > 1:
		c.addPower(t, one, x, 1/p)
	case p > 0:
		c.addPower(x, one, t, p)
	default: // 1 ≤ t·x^-p
		c.addPower(t, x, one, 1/(1-p))
	}
}

// boundSquares returns a new variable t ≥ |roots|², as the cone |(t/u - u, 2·roots)| ≤ t/u + u.
// Any u is right. One near |roots| spares a second solve, so it is their largest constant.
func (c *compiler) boundSquares(roots forms) (form, error) {
	u := 0.0
	for _, f := range roots {
		u = max(u, math.Abs(f.constant))
	}
	u = cmp.Or(u, 1)
	t := c.newVariable()
	sum, difference := combine(0.5/u, t, u/2, one), combine(0.5/u, t, -u/2, one)
	return t, c.addSecondOrder(sum, 1, append(forms{difference}, roots...))
}

// mat returns the argument of a function of a matrix.
func (c curve) mat() Mat { return matOf(origin{}, c.matrix.get()) }

func (c *compiler) boundNorm1(rows forms) form {
	sum := newBuilder(len(rows))
	for i, t := range c.newVector(len(rows)) {
		c.addRow(nonnegCone, 1, combine(1, t, -1, rows[i]))
		c.addRow(nonnegCone, 1, combine(1, t, 1, rows[i]))
		sum.add(1, t)
	}
	return sum.finish()
}

// requireNorm states |x|ₚ ≤ t as |x[i]|^p ≤ share[i]·t^(p-1) and Σ share[i] ≤ t.
func (c *compiler) requireNorm(x forms, p float64, t form) {
	rest := newBuilder(len(x) + 1)
	rest.add(1, t)
	for i, share := range c.newVector(len(x)) {
		c.addPower(share, t, x[i], 1/p)
		rest.add(-1, share)
	}
	c.addRow(nonnegCone, 1, rest.finish())
}

// requireLogSumExp states log Σ exp x[i] ≤ t as Σ exp(x[i] - t) ≤ 1.
func (c *compiler) requireLogSumExp(x forms, t form) {
	rest := newBuilder(len(x))
	rest.add(1, one)
	for i, share := range c.newVector(len(x)) {
		c.addExp(combine(1, x[i], -1, t), one, share)
		rest.add(-1, share)
	}
	c.addRow(nonnegCone, 1, rest.finish())
}

// boundGeometricMean takes the weighted mean of the means of two halves.
func (c *compiler) boundGeometricMean(x forms) form {
	if len(x) == 1 {
		c.addRow(nonnegCone, 1, x[0])
		return x[0]
	}
	return c.meanOf(x)
}

func (c *compiler) meanOf(x forms) form {
	if len(x) == 1 {
		return x[0]
	}
	half := len(x) / 2
	left, right, t := c.meanOf(x[:half]), c.meanOf(x[half:]), c.newVariable()
	c.addPower(left, right, t, float64(half)/float64(len(x)))
	return t
}

// boundLogDet uses that det X is the largest Π L[i, i] over the lower triangular L
// with [X L; L' diag L] ⪰ 0.
func (c *compiler) boundLogDet(x Mat) (form, error) {
	n := x.rows
	lower, entries := newGrid(n, n, triangle(n)), c.newVector(triangle(n))
	diagonal := make(forms, n)
	for i := range n {
		for j := range i + 1 {
			lower.put(int32(i), int32(j), 1, entries[triangle(i)+j])
		}
		diagonal[i] = entries[triangle(i)+i]
	}
	logs := vecOf(origin{}, diagonal).Log().Sum().Neg()
	var negated builder
	if err := c.addEpigraphs(&negated, logs.curves.get()); err != nil {
		return form{}, err
	}
	whole := SymBlocks(Row{Sym{x}, lower.mat(origin{})}, Row{Diagonal(vecOf(origin{}, diagonal))})
	return negated.finish().scale(-1), c.addLMI(1, whole.mat.factored())
}

// boundNuclearNorm uses that the norm of X is the least (tr V + tr XV⁻¹X')/2. The
// second trace is a sum over square slices of a tall X, which needs far fewer
// variables than one LMI on the whole.
func (c *compiler) boundNuclearNorm(x Mat) (form, error) {
	if x.rows < x.cols {
		x = x.T()
	}
	v := c.newSymmetric(x.cols)
	traces := v.Trace()
	for from := 0; from < x.rows; from += x.cols {
		slice := x.Slice(from, min(from+x.cols, x.rows), 0, x.cols)
		u := c.newSymmetric(slice.rows)
		if err := c.addLMI(1, SymBlocks(Row{v}, Row{slice, u}).mat.factored()); err != nil {
			return form{}, err
		}
		traces = traces.Add(u.Trace())
	}
	return traces.Scale(0.5).form(), nil
}

// splitHuber uses that the loss of x is the least w² + 2·threshold·|x - w|.
func (c *compiler) splitHuber(loss curve) (square, excess curve) {
	w := forms{c.newVariable()}
	square = curve{kind: sumOfSquares, weight: loss.weight, a: w, b: w}
	excess = curve{kind: norm1, weight: 2 * loss.parameter * loss.weight, a: forms{combine(1, loss.a[0], -1, w[0])}}
	return square, excess
}

func (c *compiler) newVariable() form { return variableForm(c.newVariables(1)) }

func (c *compiler) newVector(n int) forms { return variableForms(key(c.newVariables(n)), n) }

func (c *compiler) newSymmetric(n int) Sym {
	return symmetricOf(origin{}, key(c.newVariables(triangle(n))), n, 0)
}
