package train

import (
	"cmp"
	"context"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/reins/reins/internal/dense"
	"github.com/reins/reins/ren"
)

// export returns a candidate's best model in the data's units, with what is known of its signals.
func (t *trainer) export(ctx context.Context, c *candidate) *ren.Model {
	m, hidden := c.model(), t.samples.x.Cols == 0
	if t.neurons == 0 {
		silenceNeurons(m)
	} else if t.Activation.Kind == ren.Sigmoid {
		tanhToSigmoid(m)
	}
	var states dense.Matrix
	if hidden {
		states = c.trustedStates(t.samples.u.Rows)
	}
	if hidden && !c.class.Graded() {
		whitenStates(m, states)
	}
	correction := removeCorrection(m, c.class.StateInputs)
	for j, tap := range t.taps {
		if t.constant(tap.Signal) && !t.hasSupply() { // which may demand an effect
			silenceTap(m, j)
		}
	}
	t.scaling.restore(m, cmp.Or(t.guarantee, c.class.Guarantee))
	m.Inputs, m.Disturbances, m.States, m.Outputs = t.inputs, t.disturbances, t.states, t.outputs
	if !slices.Equal(t.taps, m.Wiring()) {
		m.Taps = t.taps
	}
	if hidden {
		m.States, m.InitialState = signalsOf(nil, states), slices.Clone(states.Row(0))
	}
	if hidden && slices.Max(c.problem.trust.Row(0)) == 0 { // the run says nothing of the first sample
		first := span{0, min(estimationWindow, t.recorded.records[0].to)}
		m.InitialState = newStateEstimator(m).estimateOn(againstModel(m, t.recorded.withRecords([][]int{first.rows()})), first, m.InitialState)
	}
	if ctx.Err() == nil {
		m.Noise = fitNoise(ctx, m, againstModel(m, t.recorded).withoutHeads(m.LongestDelay()), correction)
	}
	return m
}

// trustedStates returns the states at those of the first n samples that count.
func (c *candidate) trustedStates(n int) dense.Matrix {
	var rows []int
	for k := range min(n, c.states.Rows) {
		if slices.Max(c.problem.trust.Row(k)) > 0 {
			rows = append(rows, k)
		}
	}
	return pickRows(c.states, rows)
}

// whitenStates changes the basis of m's state, and with it the given states, so that
// those are uncorrelated with unit variance. Training leaves them in any basis, and the
// box around a skewed cloud is mostly space in which the model means nothing.
func whitenStates(m *ren.Model, states dense.Matrix) {
	const ridge = 1e-6
	own := unitsOf(states)
	own.standardise(states)
	basis := covarianceFactor(states, ridge) // x = mean + basis·new
	for i := range basis.Rows {
		clear(basis.Row(i)[i+1:])
		basis.Row(i)[i] = max(basis.At(i, i), ridge)
	}
	dense.SolveRight(dense.Trans, basis, states)
	for i, deviation := range own.deviation {
		dense.Scale(deviation, basis.Row(i))
	}
	reading := func(a *mat.Dense, bias []float64) {
		dense.MulVec(dense.NoTrans, 1, view(a), own.mean, 1, bias)
		a.Mul(a, basis.Dense())
	}
	reading(m.Av, m.BiasV)
	reading(m.Ax, m.BiasX)
	reading(m.Ay, m.BiasY)
	for _, writing := range []dense.Matrix{view(m.Wx), view(m.Ax), view(m.Bx), reshape(m.BiasX, 1)} {
		dense.SolveLeft(dense.NoTrans, basis, writing)
	}
	if g := m.Guarantee; g != nil {
		storage := product(dense.Trans, dense.NoTrans, basis, product(dense.NoTrans, dense.NoTrans, view(g.P), basis))
		dense.Symmetrize(storage)
		g.P = storage.Dense()
	}
}

// silenceTap takes away the effect of a tap. The weights on a signal that never changed
// are only what is left of the random start.
func silenceTap(m *ren.Model, tap int) {
	for _, weights := range []*mat.Dense{m.Bx, m.Bv, m.By} {
		if weights != nil {
			weights.SetCol(tap, make([]float64, weights.RawMatrix().Rows))
		}
	}
}

// silenceNeurons makes m exactly linear. A bound on its rate still holds.
func silenceNeurons(m *ren.Model) {
	for _, weights := range []*mat.Dense{m.Wx, m.Wy, m.Av, m.Bv} {
		if weights != nil {
			weights.Zero()
		}
	}
	clear(m.BiasV)
}
