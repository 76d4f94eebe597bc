package lipschitz

import (
	"context"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/reins/reins/internal/dense"
)

const (
	targetGap = 1e-6 // between the ascent's gain and the bound, as a share of either
	maxSweeps = 3000
	maxRank   = 96
	maxWork   = 1e11 // of all sweeps, in floating-point operations
)

// penalty climbs the dual, reads multipliers from it, and pays for whatever they
// lack in feasibility, until the bound meets the gain or the work runs out. It
// returns the gain too: no multipliers prove less.
func (c chain) penalty(ctx context.Context, log io.Writer, byLayer bool) (best candidate, floor float64) {
	// Optimal points have had a rank of about 2·neurons^¼.
	rank := 8 * int(math.Ceil(math.Pow(float64(c.neurons()), 0.25)/3))
	if c.shallow() { // every signal is then a combination of the inputs and outputs
		rank = min(rank, c.inputs()+c.output().w.Rows)
	}
	a := c.newAscent(rank, byLayer)
	weights := 0
	for _, l := range c.layers {
		weights += l.w.Rows * (l.w.Cols + 20)
	}
	best.bound = math.Inf(1)
	for sweeps, work, spent := 0, 0.0, false; !spent && !(best.bound <= (1+targetGap)*a.gain); {
		before, boundBefore := a.gain, best.bound
		for goal := sweeps + max(8, a.sweeps/2); sweeps < goal && !spent; sweeps++ {
			a.sweep()
			work += 4 * float64(weights*a.rank())
			spent = sweeps >= maxSweeps || sweeps >= 30 && work > maxWork || ctx.Err() != nil
		}
		rise := 1 - before/a.gain
		if t := a.multipliers(); (spent || rise < 3*targetGap) && c.admits(t) == nil {
			best = best.better(c.repaired(t, max(3*rise, targetGap/2)/float64(len(c.layers)), (1+targetGap)*a.gain))
			if best.bound/a.gain-1 > 1e3*max(rise, targetGap/10) && !spent && a.rank() < maxRank {
				a.widen(a.rank() + 8) // the ascent has stopped short
			}
			// Narrow slopes leave a gap of rounding, which no sweep closes.
			spent = spent || c.narrow && best.bound > (1-10*targetGap)*boundBefore
		}
		if log != nil {
			fmt.Fprintf(log, "%5d sweeps at rank %d: the optimum is between %.8g and %.8g\n", sweeps, a.rank(), c.unscaled(a.gain), c.unscaled(best.bound))
		}
		spent = spent || !(a.gain > 0)
	}
	if !(best.bound < 2*a.gain) {
		best = best.better(c.fast())
	}
	return best, a.gain
}

// tilted returns t with layer k, from 1, divided by (1 + tilt)^k. Enough tilt
// makes any positive multipliers feasible, as shrinking the weights would.
func (t multipliers) tilted(tilt float64) multipliers {
	result := make(multipliers, len(t))
	for k := range t {
		result[k] = slices.Clone(t[k])
		dense.Scale(math.Pow(1+tilt, -float64(k+1)), result[k])
	}
	return result
}

// repaired searches, from a guess, for the tilt that gives the least bound. It
// stops at one that is good enough.
func (c chain) repaired(t multipliers, tilt, enough float64) candidate {
	const leastTilt, mostTilt, factor = 1e-10, 1e12, 2.5
	at := func(tilt float64) candidate {
		tilted := t.tilted(tilt)
		return candidate{t: tilted, bound: c.bound(tilted)}
	}
	best, steps := at(tilt), []float64{1 / factor, factor}
	for math.IsInf(best.bound, 1) && tilt < mostTilt && !c.host.Stopped() {
		tilt *= max(factor, tilt)
		best, steps = at(tilt), []float64{factor}
	}
	first := tilt
	for _, step := range steps {
		for best.bound > enough && leastTilt < tilt*step && tilt*step < mostTilt {
			next := at(tilt * step)
			if !(next.bound < best.bound) {
				break
			}
			best, tilt = next, tilt*step
		}
		if tilt != first {
			break
		}
	}
	return best
}
