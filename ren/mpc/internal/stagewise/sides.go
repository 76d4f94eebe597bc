package stagewise

import (
	"math"

	"github.com/reins/reins/internal/dense"
	"github.com/reins/reins/ren/internal/ball"
	"github.com/reins/reins/ren/internal/enclosure"
	"github.com/reins/reins/ren/mpc/internal/ocp"
)

// sides are the parts of a cell's program that are not quadratic: limits, norms,
// and the signs of neurons that were branched on. Each is replaced by a line
// under it, whose slope is found by coordinate ascent on the dual.
type sides struct {
	list             []side
	slopes, whitened dense.Matrix // by ξ, and by L'ξ; the faces of the box follow the list
	errors           dense.Matrix // by e
	signal, point    []float64
}

// side is a row whose signal is centre + slopes'ξ ± slop.
type side struct {
	row          ocp.Row
	centre, slop float64
	first        int // in the list, of its penalty
	multiplier   float64
}

func newSides(p *ocp.Problem) sides {
	most := p.MaxRows() + p.NZ + p.NS()
	return sides{
		slopes: dense.New(most, p.NS()), whitened: dense.New(most, p.NS()), errors: dense.New(most, p.NZ),
		point: make([]float64, p.NS()),
	}
}

// set lists the sides that matter in a cell, and reports whether its hard limits can be met.
func (s *sides) set(stage *ocp.Stage, c *cell, form *enclosure.Form) bool {
	s.list = s.list[:0]
	for _, penalty := range stage.Penalties {
		first := len(s.list)
		for j := penalty.From; j < penalty.To; j++ {
			if row := &stage.Rows[j]; !row.Quadratic() && row.Kind != ocp.Linear {
				s.signal = form.Signal(s.signal, row.S, row.Out)
				if !s.add(*row, s.signal, c.s, first) {
					return false
				}
			}
		}
	}
	for i, lo := range c.v.Lo {
		if lo != 0 && c.v.Hi[i] != 0 {
			continue
		}
		sign := ocp.Row{Kind: ocp.Hard, Lo: 0, Hi: math.Inf(1)}
		if lo != 0 {
			sign.Lo, sign.Hi = math.Inf(-1), 0
		}
		if !s.add(sign, form.V.Row(i), c.s, len(s.list)) {
			return false
		}
	}
	return true
}

func (s *sides) add(row ocp.Row, signal enclosure.Affine, box ball.Box, first int) bool {
	slopes := s.slopes.Row(len(s.list))
	centre, slop := signal.Restrict(slopes, box)
	extent := slop + ball.Spread(slopes)
	if centre-extent < row.Lo || centre+extent > row.Hi {
		copy(s.errors.Row(len(s.list)), signal.Coefficients()[1+len(slopes):])
		s.list = append(s.list, side{row: row, centre: centre, slop: slop, first: first})
	}
	return row.Kind != ocp.Hard || !(row.Distance(centre-extent, centre+extent) > 0)
}

// dualise replaces the sides by lines, for a program with Hessian LL' and the
// given gradient. It adds their slopes to the gradient, and returns their value
// at ξ = 0 and how much less the errors can make it.
func (s *sides) dualise(l dense.Matrix, gradient []float64) (value, loss float64) {
	const maxSweeps = 40
	n := len(s.list)
	if n == 0 {
		return 0, 0
	}
	for j := range gradient {
		clear(s.slopes.Row(n + j))
		s.slopes.Set(n+j, j, 1)
		s.list = append(s.list, side{row: ocp.Row{Kind: ocp.Hard, Lo: -1, Hi: 1}})
	}
	whitened := s.whitened.Slice(0, len(s.list), 0, l.Cols)
	whitened.CopyFrom(s.slopes.Slice(0, len(s.list), 0, l.Cols))
	dense.SolveRight(dense.Trans, l, whitened)
	dense.Combine2(s.point, -1, gradient, 0, gradient)
	dense.SolveVec(dense.NoTrans, l, s.point)
	for range maxSweeps {
		if s.sweep() < 1e-5 {
			break
		}
	}
	s.list = s.list[:n]
	for j := range s.list {
		side := &s.list[j]
		dense.Axpy(side.multiplier, s.slopes.Row(j), gradient)
		line := side.row.Minorant(side.multiplier, side.centre)
		value += line
		loss += math.Abs(side.multiplier)*(side.slop+ball.Error(ball.Spread(s.slopes.Row(j)))) + ball.Error(line)
	}
	return value, loss
}

// sweep maximises over each multiplier in turn, keeping s.point at the minimiser
// of the Lagrangian. It returns the greatest relative change.
func (s *sides) sweep() (change float64) {
	for j := range s.list {
		side, direction := &s.list[j], s.whitened.Row(j)
		var square, t float64
		for i, a := range direction {
			square, t = square+a*a, t+a*s.point[i]
		}
		excess := side.row.Excess(side.centre + t + square*side.multiplier)
		size := max(math.Abs(excess)-side.slop, 0)
		switch side.row.Kind {
		case ocp.Square:
			size /= square + 1
		case ocp.Hard:
			size /= square + 1e-100
		case ocp.Peak:
			size = min(size/(square+1e-100), s.unclaimed(j))
		default:
			size = min(size/(square+1e-100), 1)
		}
		step := math.Copysign(size, excess) - side.multiplier
		if step == 0 {
			continue
		}
		side.multiplier = math.Copysign(size, excess)
		for i, a := range direction {
			s.point[i] -= step * a
		}
		change = max(change, math.Abs(step)/(size+math.Abs(step)))
	}
	return change
}

// unclaimed returns how much of a Peak's unit of slope its other rows leave to side j.
func (s *sides) unclaimed(j int) float64 {
	left := 1.0
	for i, other := range s.list {
		if i != j && other.row.Kind == ocp.Peak && other.first == s.list[j].first {
			left -= math.Abs(other.multiplier)
		}
	}
	return max(left, 0)
}

// lossFrom returns the part of dualise's loss that is due to one error.
func (s *sides) lossFrom(e int) (loss float64) {
	for j, side := range s.list {
		loss += math.Abs(side.multiplier * s.errors.At(j, e))
	}
	return loss
}

// shortfall estimates how far the lines are under the penalties at ξ.
func (s *sides) shortfall(xi []float64) (total float64) {
	for j, side := range s.list {
		t := side.centre + dense.Dot(s.slopes.Row(j), xi)
		d, line := math.Abs(side.row.Excess(t)), side.row.Minorant(side.multiplier, t)
		switch side.row.Kind {
		case ocp.Square:
			total += d*d/2 - line
		case ocp.Hard:
			total += max(math.Abs(line)-math.Abs(side.multiplier)*side.slop, 0)
		default:
			total += d - line
		}
	}
	return total
}
