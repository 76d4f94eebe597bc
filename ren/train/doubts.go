package train

import (
	"context"
	"fmt"
	"slices"

	"github.com/reins/reins/internal/dense"
	"github.com/reins/reins/ren"
)

// warnings returns what a user should know of a model that is fit for control.
func (t *trainer) warnings(r *Result) (warnings []string) {
	const limiting, poor = 2, 0.3 // a sacrifice, and an NRMSE
	for _, why := range t.undetermined(len(t.inputs.Names), t.recorded.u.Cols) {
		warnings = append(warnings, why+"; log it while it moves on its own, or leave it out")
	}
	if t.tooManyPaths() && len(t.Delays) == 0 {
		warnings = append(warnings, fmt.Sprintf("dead time was not searched for, since there are over %d paths from signals to outputs; give it with --delay", mostPaths))
	}
	if slices.ContainsFunc(t.taps, func(tap ren.Tap) bool { return tap.Signal >= len(t.delays) && tap.Delay == t.longestDelay }) {
		warnings = append(warnings, fmt.Sprintf("a dead time is %d samples, the longest that is searched for; if it is longer, give it with --delay", t.longestDelay))
	}
	switch {
	case r.Sacrifice > limiting:
		warnings = append(warnings, fmt.Sprintf("the %s guarantee limits the fit: a model without it has %.3g times less validation error", t.guarantee.Name, r.Sacrifice))
	case r.ValidationNRMSE > poor && len(r.Doubts) == 0 && !r.Interrupted:
		warnings = append(warnings, fmt.Sprintf("the validation NRMSE is %.2g: the log is very noisy, or the model misses much of it; check with simulate --plot", r.ValidationNRMSE))
	}
	return warnings
}

// doubts returns the reasons not to control a plant with the trained model.
func (t *trainer) doubts(ctx context.Context, r *Result) []string {
	const littleExplained = 0.7 // an NRMSE: half of the variance is left
	doubts := t.undetermined(0, len(t.inputs.Names))
	for _, j := range t.survey.slaved {
		doubts = append(doubts, fmt.Sprintf("%s only follows a controller with a fixed set point, so the data cannot determine its gain; move the set point, or add steps to the input", t.inputs.Names[j]))
	}
	if ctx.Err() != nil || doubts != nil {
		return doubts
	}
	// A guarantee that limits the fit is the user's own choice.
	if r.ValidationNRMSE/max(1, r.Sacrifice) > littleExplained {
		return []string{fmt.Sprintf("it explains little of the held-out samples (NRMSE %.2g); check the columns, and that the inputs move the plant well beyond its noise", r.ValidationNRMSE)}
	}
	// The survey is linear, so neurons that do far better may have found an effect that it missed.
	if t.neurons > 0 && 2*r.ValidationNRMSE < r.LinearNRMSE {
		return nil
	}
	for _, j := range t.survey.idle {
		doubts = append(doubts, fmt.Sprintf("the data shows no effect of %s, so it cannot determine its gain; move it further, leave it out, or give a dead time over %d samples with --delay", t.inputs.Names[j], t.longestDelay))
	}
	return doubts
}

// undetermined tells of each signal in [from, to) that is constant, or that moves only in
// step with earlier ones or with those from to on, so that its effect cannot be told from theirs.
func (t *trainer) undetermined(from, to int) (reasons []string) {
	const ownShare = 1e-4 // of its variance
	signals := join(t.recorded.u)
	unitsOf(signals).standardise(signals)
	columns, names := columnsOf(signals), slices.Concat(t.inputs.Names, t.disturbances.Names)
	others := projection{residual: make([]float64, signals.Rows)}.with(columns[to:]...)
	for j := from; j < to; j++ {
		whole, own := dense.Dot(columns[j], columns[j]), columns[j]
		others.removeFrom(own)
		switch {
		case t.constant(j):
			reasons = append(reasons, fmt.Sprintf("%s never changes, so the data cannot determine its gain", names[j]))
			continue
		case dense.Dot(own, own) < ownShare*whole:
			reasons = append(reasons, fmt.Sprintf("%s moves only in step with other signals, so the data cannot determine its gain", names[j]))
		}
		others = others.with(own)
	}
	return reasons
}

// constant reports whether an input or a disturbance never changes in the data.
func (t *trainer) constant(signal int) bool {
	return slices.Concat(t.inputs.Min, t.disturbances.Min)[signal] == slices.Concat(t.inputs.Max, t.disturbances.Max)[signal]
}
