package train

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/reins/reins/internal/dense"
)

// showsFeedback reports whether there is strong, or at least weak, evidence that an input
// answers to the outputs: that they help to predict it, beyond what the other signals and
// its own past do. Promptness is how much the inputs help to predict the same sample's outputs.
func showsFeedback(records []span, signals, measured [][]float64, input int, promptness float64) (strong, weak bool) {
	const (
		order  = 12 // long enough to predict a smooth input from its own past
		detail = 0.05
		lawful = 4
	)
	drivers := slices.Concat(measured, signals[:input], signals[input+1:])
	r := newRegression(records, signals[input], ones(len(signals[input]), 1).Data, drivers, order)
	p := predictor{regression: r, order: order, delays: make([]int, len(drivers))}
	blind := p.without(0, len(measured))
	reaction, evidence := blind.loss/p.withBestPole().loss, blind.fitted().effectiveRows()

	// Jumps of the set point can drown that, so a control law is also looked for at the other
	// samples. Like feedthrough it ties an input to the outputs of the same sample, but far more tightly.
	blind.pole = 0
	law := blind.trimmedLoss() / p.trimmedLoss(measured...)
	strong = reaction > 1+detail+float64(chanceGain+2*order*len(measured))/evidence || law > lawful*promptness
	return strong, reaction > 1+chanceGain/evidence
}

// isSlaved reports whether a restless input is all but explained by a PID law with a fixed
// set point, and no better by anything longer. Such a log shows the controller, not the plant.
func isSlaved(records []span, input []float64, measured [][]float64, seen dense.Matrix) bool {
	const order, unexplained, asGood = 8, 0.02, 1.2
	change := make([]float64, len(input))
	floats.SubTo(change[1:], input[1:], input[:len(input)-1])
	if 2*floats.Count(func(c float64) bool { return c != 0 }, change) < len(change) {
		return false
	}
	r := newRegression(records, change, columnOf(seen, 0), measured, order)
	law := projection{residual: r.delayed(0, change)[0]}.with(ones(len(r.rows), 1).Data)
	whole := law.loss()
	for delay := range 3 {
		law = law.with(r.delayed(delay, measured...)...)
	}
	longer := law
	for delay := 1; delay <= order; delay++ {
		longer = longer.with(r.delayed(delay, input)...).with(r.delayed(delay+2, measured...)...)
	}
	return law.loss() < unexplained*whole && law.loss() < asGood*longer.loss()+1e-6*whole
}
