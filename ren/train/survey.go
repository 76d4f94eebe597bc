package train

import (
	"cmp"
	"context"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/reins/reins/ren"
)

const (
	longestDelay      = 100 // that is searched for, in samples
	mostPaths         = 400 // from signals to outputs, above which no dead time is searched for
	mostSeparatePaths = 100 // above which a signal has only the dead time of its strongest
)

// survey is what quick linear predictors tell of a log, before any model is trained.
type survey struct {
	taps []ren.Tap
	// feedback says that the inputs answer to earlier outputs, as under a controller.
	feedback bool
	// reacts says the same on weaker evidence, which a smooth input can also give.
	reacts bool
	// feedthrough says that the outputs seem to answer to the inputs within a sample.
	feedthrough bool
	// slaved lists the inputs that are a fixed PID law of the outputs, with no moves of their own.
	slaved []int
	// idle lists the inputs that have no clear effect on anything that is measured.
	idle []int
}

// bestDelay returns the delay that predicts best, or 0 if that is about as good.
func (r *regression) bestDelay(losses []float64) int {
	if best := floats.MinIdx(losses); r.significant(losses[0], losses[best]) {
		return best
	}
	return 0
}

// surveyOf examines samples whose first signals are inputs, and the rest
// disturbances. Signals past len(delays) have their delays searched for, up to longest.
func surveyOf(ctx context.Context, s samples, inputs int, delays []int, longest int) survey {
	signals, measured := columnsOf(s.u), s.lastReadings()
	predictors := make([]predictor, len(measured))
	s.team.For(len(measured), func(_, i int) {
		r := newRegression(s.records, measured[i], columnOf(s.seen, i), signals, slices.Max(append([]int{longest}, delays...)))
		predictors[i] = bestPredictor(ctx, r, delays, longest)
	})
	found := survey{taps: undelayedTaps(len(signals), delays)}
	if ctx.Err() != nil {
		return found
	}

	promptness := 1.0 // the factor by which a sample's own signals lower the loss
	for _, p := range predictors {
		promptness = max(promptness, p.loss/p.lossWithFeedthrough())
	}
	for j := 0; j < inputs && ctx.Err() == nil; j++ {
		strong, weak := showsFeedback(s.records, signals, measured, j, promptness)
		if isSlaved(s.records, signals[j], measured, s.seen) {
			found.slaved, strong = append(found.slaved, j), true
		}
		found.feedback, found.reacts = found.feedback || strong, found.reacts || weak
		if !slices.ContainsFunc(predictors, func(p predictor) bool { return p.needs(j) }) {
			found.idle = append(found.idle, j)
		}
	}
	found.feedthrough = !found.feedback && predictors[0].significant(promptness, 1)
	if found.feedthrough && !slices.ContainsFunc(predictors, predictor.needsDelays) {
		return found
	}

	found.taps = found.taps[:len(delays)]
	for j := len(delays); j < len(signals); j++ {
		for _, delay := range delaysFor(ctx, predictors, j, longest) {
			found.taps = append(found.taps, ren.Tap{Signal: j, Delay: delay})
		}
	}
	return found
}

func (p predictor) lossWithFeedthrough() float64 {
	return p.fitted().with(p.delayed(0, p.drivers...)...).loss()
}

// needs reports whether a driver helps p, even once p's order is so high that the
// target's own past can stand in for a controller.
func (p predictor) needs(driver int) bool {
	p.order += 2
	with := p.withBestPole().lossWithFeedthrough()
	return p.significant(p.without(driver, driver+1).lossWithFeedthrough(), with)
}

// needsDelays reports whether p's delays still help once it has feedthrough and a higher order.
func (p predictor) needsDelays() bool {
	loss := func() float64 { return p.withBestPole().lossWithFeedthrough() }
	p.order += 2
	with := loss()
	p.delays = make([]int, len(p.delays))
	return p.significant(loss(), with)
}

// undelayedTaps returns a tap for each signal, with no delay unless one is given.
func undelayedTaps(signals int, given []int) []ren.Tap {
	taps := make([]ren.Tap, signals)
	for j := range taps {
		taps[j].Signal = j
		if j < len(given) {
			taps[j].Delay = given[j]
		}
	}
	return taps
}

// without returns the best predictor of the same order whose drivers [from, to) are left out.
func (p predictor) without(from, to int) predictor {
	rest := *p.regression
	rest.drivers = slices.Concat(rest.drivers[:from], rest.drivers[to:])
	p.regression, p.delays = &rest, slices.Concat(p.delays[:from], p.delays[to:])
	return p.withBestPole()
}

// bestPredictor returns the predictor of least order that no other clearly beats.
// The delays of the first drivers are given.
func bestPredictor(ctx context.Context, r *regression, given []int, longest int) (best predictor) {
	const highestOrder, sweeps = 4, 3
	p := predictor{regression: r, delays: make([]int, len(r.drivers))}
	copy(p.delays, given)
	for p.order = 1; p.order <= highestOrder && ctx.Err() == nil; p.order++ {
		p = p.withBestPole()
		for range sweeps {
			before := p.delays
			p.delays = slices.Clone(before)
			for j := len(given); j < len(p.delays) && ctx.Err() == nil; j++ {
				p.delays[j] = r.bestDelay(p.lossByDelay(j, longest))
			}
			if slices.Equal(before, p.delays) {
				break
			}
			p = p.withBestPole()
		}
		if p.order == 1 || r.significant(best.loss, p.loss) {
			best = p
		}
	}
	return best
}

// delaysFor returns as few delays of one signal as serve its paths to all the predictors' targets.
func delaysFor(ctx context.Context, predictors []predictor, signal, longest int) []int {
	type path struct {
		predictor
		losses   []float64 // by delay
		strength float64
	}
	var paths []path
	for _, p := range predictors {
		if ctx.Err() != nil {
			return []int{0}
		}
		losses := p.lossByDelay(signal, longest)
		paths = append(paths, path{p, losses, p.fitted(signal).loss() / slices.Min(losses)})
	}
	slices.SortStableFunc(paths, func(a, b path) int { return cmp.Compare(b.strength, a.strength) })
	delays := []int{paths[0].bestDelay(paths[0].losses)}
	if len(paths)*len(paths[0].drivers) > mostSeparatePaths {
		return delays
	}
	for _, p := range paths[1:] {
		served := slices.MinFunc(delays, func(a, b int) int { return cmp.Compare(p.losses[a], p.losses[b]) })
		// Among many paths some seem to gain by chance, and a further tap slows every plan.
		// So half of the gain must be significant.
		best := floats.MinIdx(p.losses)
		if p.significant((p.losses[served]+p.losses[best])/2, p.losses[best]) {
			delays = append(delays, best)
		}
	}
	slices.Sort(delays)
	return delays
}
