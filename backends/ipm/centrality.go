package ipm

import "github.com/reins/reins/internal/dense"

// recentre lengthens a short step of an LP or QP by Gondzio's correctors. Each looks a little
// further along the direction, and pulls the products s·y that stray there back towards σμ.
func (s *solver) recentre(best search, rows *orthant) search {
	const passes, longStep, reach, leastGain = 3, 0.75, 0.3, 0.02
	n, target := s.newton, best.sigma*s.mu()
	changed := false
	for range passes {
		if best.shorter() >= longStep || s.on.Stopped() {
			break
		}
		trial := sides[float64]{min(1, best.steps.primal+reach), min(1, best.steps.dual+reach)}
		correction := n.centralityCorrector(rows, best.d, trial, target)
		n.merge(best.d, correction, 1)
		next := s.searchAlong(best.d, best.sigma)
		if !(next.remaining() < best.remaining()) {
			n.merge(best.d, correction, -1)
			break
		}
		gain := best.remaining() - next.remaining()
		best, changed = next, true
		if gain < leastGain {
			break
		}
	}
	if changed && n.refine(best.d, s.allowed) {
		best = s.searchAlong(best.d, best.sigma)
	}
	return best
}

// centralityCorrector returns the change in d that leaves its residuals alone, and brings each
// product at the trial steps to within a factor of the target.
func (n *newton) centralityCorrector(rows *orthant, d *direction, trial sides[float64], target float64) *direction {
	const spread = 10
	correction, g := &n.directions[1-d.slot], &n.goal
	ds, dy, sum := rows.ds[d.slot], rows.dy[d.slot], 0.0
	for i, y := range rows.of(n.at.w) {
		product := (rows.s[i] + trial.primal*ds[i]) * (y + trial.dual*dy[i])
		change := max(min(max(product, target/spread), target*spread)-product, -target*spread)
		rows.t[i] = change * rows.inverse[i]
		sum += change
	}
	g.sigmaMu, g.previous = n.at.tau*n.at.kappa, nil // which asks nothing of τ·κ
	clear(correction.dw)
	dense.Axpy(-1, rows.t, rows.of(correction.dw))
	n.kkt.solve(correction.dw)
	n.complete(correction, 0, sum, g)
	correction.secondOrder = -sum
	return correction
}
