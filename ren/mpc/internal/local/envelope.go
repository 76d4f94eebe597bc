package local

import (
	"math"

	"github.com/reins/reins/internal/dense"
	"github.com/reins/reins/ren/mpc/internal/ocp"
)

// backOff is how far inside a hard limit the solver aims, so that it crosses
// into the feasible set instead of only tending to it.
const backOff = 1e-7

// maxGrowth is the growth of the stiffness at which limits are given up as unreachable.
const maxGrowth = 1e9

// envelope is the augmented Lagrangian. It replaces each penalty φ(t), other
// than a Square, by the smooth
//
//	max over r of  r't - φ*(r) - |r - multiplier|² / (2 stiffness).
type envelope struct {
	problem     *ocp.Problem
	multipliers [][]float64
	scale       float64 // the cost of a typical stage
	growth      float64 // of the stiffness since the start
	residual    float64 // of the last update

	curvatures, row, shared []float64
}

func newEnvelope(p *ocp.Problem) envelope {
	e := envelope{problem: p, curvatures: make([]float64, p.MaxRows()), row: make([]float64, p.NS()), shared: make([]float64, p.NS())}
	for _, stage := range p.Stages {
		e.multipliers = append(e.multipliers, make([]float64, len(stage.Rows)))
	}
	return e
}

// rescale starts afresh for a plan of the given cost.
func (e *envelope) rescale(cost float64) {
	e.scale, e.growth, e.residual = 1, 1, math.Inf(1)
	if cost > 0 && ocp.Finite(cost) {
		e.scale = max(cost/float64(len(e.problem.Stages)), 1e-9)
	}
}

func (e *envelope) stiffness(kind ocp.Kind) float64 {
	if kind == ocp.Hard {
		return 10 * e.growth * e.scale
	}
	return e.growth / e.scale
}

// aim returns the row with the interval that the solver aims for.
func aim(row ocp.Row) ocp.Row {
	switch {
	case row.Kind != ocp.Hard:
	case row.Hi-row.Lo > 2*backOff:
		row.Lo, row.Hi = row.Lo+backOff, row.Hi-backOff
	default:
		row.Lo = (row.Lo + row.Hi) / 2
		row.Hi = row.Lo
	}
	return row
}

// evaluate returns the envelope of one penalty of stage k, and sets the slopes
// and curvatures of its rows. It also reports whether the slopes of a Peak have
// reached their limit, which takes the curvature out of their common direction.
func (e *envelope) evaluate(k int, penalty ocp.Penalty, at *ocp.Point, slopes []float64) (value float64, saturated bool) {
	rows, multipliers, stiffness := e.problem.Stages[k].Rows, e.multipliers[k], e.stiffness(penalty.Kind)
	for j := penalty.From; j < penalty.To; j++ {
		row := aim(rows[j])
		if t := row.At(at); row.Kind == ocp.Square {
			slopes[j], e.curvatures[j] = row.Excess(t), 1
			value += slopes[j] * slopes[j] / 2
		} else {
			slopes[j], e.curvatures[j] = stiffness*row.Excess(t+multipliers[j]/stiffness), stiffness
		}
		if size := math.Abs(slopes[j]); row.Kind == ocp.Sum && size > 1 {
			slopes[j], e.curvatures[j] = slopes[j]/size, 0
		}
	}
	saturated = penalty.Kind == ocp.Peak && shrinkToUnitSum(slopes[penalty.From:penalty.To])
	for j := penalty.From; j < penalty.To; j++ {
		row := aim(rows[j])
		if slopes[j] == 0 && (saturated || row.Lo < row.Hi) {
			e.curvatures[j] = 0
		}
		if change := slopes[j] - multipliers[j]; row.Kind != ocp.Square {
			value += row.Minorant(slopes[j], row.At(at)) - change*change/(2*stiffness)
		}
	}
	return value, saturated
}

// shrinkToUnitSum projects r on the ball Σ|r| ≤ 1 and reports whether it was outside.
func shrinkToUnitSum(r []float64) bool {
	cut := 0.0
	for range len(r) + 1 {
		total, count := 0.0, 0.0
		for _, x := range r {
			if math.Abs(x) > cut {
				total, count = total+math.Abs(x), count+1
			}
		}
		cut = max(cut, (total-1)/max(count, 1))
	}
	total := 0.0
	for j, x := range r {
		r[j] = math.Copysign(max(math.Abs(x)-cut, 0), x)
		total += math.Abs(r[j])
	}
	dense.Scale(1/max(total, 1), r) // the subtraction may have lost digits
	return cut > 0
}

// merit returns the envelope of the whole cost, and sets t.Slopes.
func (e *envelope) merit(t *ocp.Trajectory) float64 {
	total := 0.0
	for k, stage := range e.problem.Stages {
		for _, penalty := range stage.Penalties {
			value, _ := e.evaluate(k, penalty, &t.Points[k], t.Slopes[k])
			total += value
		}
	}
	return total
}

// dropLimits zeroes the slopes of t's hard limits.
func (e *envelope) dropLimits(t *ocp.Trajectory) {
	for k, stage := range e.problem.Stages {
		for j, row := range stage.Rows {
			if row.Kind == ocp.Hard {
				t.Slopes[k][j] = 0
			}
		}
	}
}

// pressure returns a saving that is small beside that of mending t's violation.
func (e *envelope) pressure(t *ocp.Trajectory) float64 {
	return max(1e-3*e.stiffness(ocp.Hard)*t.Violation*t.Violation, 1e-15*t.Cost)
}

// expand adds the derivatives of stage k, by s, to gradient and hessian.
func (e *envelope) expand(k int, at *ocp.Point, slopes, gradient []float64, hessian dense.Matrix) {
	addSquare := func(weight float64, v []float64) {
		for i, x := range v {
			if weight*x != 0 {
				dense.Axpy(weight*x, v, hessian.Row(i))
			}
		}
	}
	stage := &e.problem.Stages[k]
	for _, penalty := range stage.Penalties {
		_, saturated := e.evaluate(k, penalty, at, slopes)
		clear(e.shared)
		sharing := 0.0
		for j := penalty.From; j < penalty.To; j++ {
			stage.Rows[j].Gradient(e.row, at)
			dense.Axpy(slopes[j], e.row, gradient)
			addSquare(e.curvatures[j], e.row)
			if saturated && slopes[j] != 0 {
				dense.Axpy(math.Copysign(1, slopes[j]), e.row, e.shared)
				sharing++
			}
		}
		if sharing > 0 {
			addSquare(-(1-1e-9)*e.stiffness(ocp.Peak)/sharing, e.shared)
		}
	}
}

// update moves the multipliers to the slopes at t, and reports whether to stop:
// t is feasible and its cost agrees with the Lagrangian, or there is no hope.
func (e *envelope) update(t *ocp.Trajectory, tolerance float64) bool {
	e.merit(t)
	residual, mismatch := 0.0, t.Cost
	slack := 0.0
	for k, stage := range e.problem.Stages {
		for j, slope := range t.Slopes[k] {
			row := aim(stage.Rows[j])
			line := row.Minorant(slope, row.At(&t.Points[k]))
			if row.Kind == ocp.Hard {
				slack += math.Abs(line)
			} else {
				mismatch -= line
			}
			if change := slope - e.multipliers[k][j]; row.Kind != ocp.Square {
				residual += change * change / (e.stiffness(row.Kind) * e.growth)
				e.multipliers[k][j] = slope
			}
		}
	}
	if residual > e.residual/30 {
		e.growth *= 5
	}
	e.residual = residual
	return e.growth > maxGrowth || t.Feasible() && mismatch+slack <= 10*tolerance*t.Cost+1e-20
}
