package local

import (
	"math"

	"github.com/reins/reins/internal/dense"
	"github.com/reins/reins/ren/mpc/internal/ocp"
)

// stage is one stage of the linearised problem, in the change of its point.
type stage struct {
	// lines has one for each row, then for each input, then for each input's rate.
	lines  []line
	active []*line // those that have a cost or a side
	sides  []side
	groups []group

	held, follows []bool       // the inputs with no freedom, and those of them that are not pinned
	response      dense.Matrix // of the best input to its gradient
	change, move  []float64    // the iterate and the direction
}

func newStage(p *ocp.Problem, rows int) stage {
	n, ns := rows+2*p.NU, p.NS()
	s := stage{
		lines: make([]line, n), active: make([]*line, 0, n), sides: make([]side, 0, 2*n), groups: make([]group, 0, n),
		held: make([]bool, p.NU), follows: make([]bool, p.NU), response: dense.New(p.NU, p.NU),
		change: make([]float64, ns), move: make([]float64, ns),
	}
	gradients := dense.New(n, ns)
	for j := range s.lines {
		s.lines[j].gradient = gradients.Row(j)
	}
	for i, previous := range p.Layout.Previous {
		input, rate := s.inputLines(i)
		input.gradient[p.NX+i], rate.gradient[p.NX+i] = 1, 1
		if previous >= 0 {
			rate.gradient[previous] = -1
		}
	}
	return s
}

func (s *stage) inputLines(i int) (input, rate *line) {
	n := len(s.lines)
	return &s.lines[n-2*len(s.held)+i], &s.lines[n-len(s.held)+i]
}

// use makes a line active, with the given cost.
func (s *stage) use(l *line, slope, curvature float64) {
	l.value, l.slope, l.curvature = 0, slope, curvature
	s.active = append(s.active, l)
}

// confine adds the sides that keep a line's change within [lo, hi].
func (s *stage) confine(l *line, lo, hi float64) {
	if ocp.Finite(lo) {
		s.sides = append(s.sides, side{line: l, sign: -1, bound: -lo})
	}
	if ocp.Finite(hi) {
		s.sides = append(s.sides, side{line: l, sign: 1, bound: hi})
	}
}

// close makes a group of the sides from the given one on, and starts it.
func (s *stage) close(from int, g group, gap, least float64) {
	g.sides = s.sides[from:]
	if len(g.sides) > 0 {
		g.start(gap, least)
		s.groups = append(s.groups, g)
	}
}

// linearise sets up stage k around a point, with every product at gap.
func (c *careful) linearise(k int, at *ocp.Point, m settings, gap float64) {
	s := &c.stages[k]
	s.active, s.sides, s.groups = s.active[:0], s.sides[:0], s.groups[:0]
	clear(s.change)
	// Slacks start further from zero the less is known about the solution.
	share := math.Sqrt(gap / m.scale)
	for _, penalty := range c.problem.Stages[k].Penalties {
		from := len(s.sides)
		for j := penalty.From; j < penalty.To; j++ {
			c.lineariseRow(s, &c.problem.Stages[k].Rows[j], &s.lines[j], at)
			switch penalty.Kind {
			case ocp.Square:
				s.close(from, group{curvature: 1}, gap, math.Sqrt(gap))
			case ocp.Sum:
				s.close(from, group{price: 1}, gap, 2*gap)
			case ocp.Hard:
				s.close(from, group{price: c.hardPrice, hard: true}, gap, 0.1*share)
			case ocp.Peak, ocp.Linear:
				continue
			}
			from = len(s.sides)
		}
		s.close(from, group{price: 1}, gap, 2*gap*float64(penalty.To-penalty.From))
	}
	box, rates := c.limits.boxes[k], c.limits.rates[k]
	for i, u := range at.S[c.problem.NX:] {
		s.follows[i] = c.limits.tied(k, i)
		s.held[i] = s.follows[i] || c.limits.pinned(k, i)
		if s.held[i] {
			continue
		}
		input, rate := s.inputLines(i)
		size, from := c.limits.size(k, i, u), len(s.sides)
		s.use(input, 0, m.stiffness(c.limits, k, i, u))
		s.confine(input, box.Lo[i]-u, box.Hi[i]-u)
		s.close(from, group{}, gap, share*size)
		if ocp.Finite(rates.Lo[i]) || ocp.Finite(rates.Hi[i]) {
			now, from := dense.Dot(rate.gradient, at.S), len(s.sides)
			s.use(rate, 0, 0)
			s.confine(rate, rates.Lo[i]-now, rates.Hi[i]-now)
			s.close(from, group{}, gap, share*min(size, (rates.Hi[i]-rates.Lo[i])/2))
		}
	}
}

func (c *careful) lineariseRow(s *stage, row *ocp.Row, l *line, at *ocp.Point) {
	if row.Exact {
		return
	}
	row.Gradient(l.gradient, at)
	switch now := row.At(at); {
	case row.Quadratic():
		s.use(l, now-row.Lo, 1)
	case row.Kind == ocp.Linear:
		s.use(l, 1, 0)
	default:
		lo, hi := aim(row)
		s.use(l, 0, 0)
		s.confine(l, lo-now, hi-now)
	}
}

// evaluate returns the cost of the iterate, up to a constant, and its violation of
// the hard limits.
func (c *careful) evaluate() (cost, violation float64) {
	for k := range c.stages {
		s := &c.stages[k]
		for _, l := range s.active {
			cost += l.value * (l.slope + l.curvature*l.value/2)
		}
		for i := range s.groups {
			switch g := &s.groups[i]; {
			case g.hard:
				violation += g.needed()
			case g.elastic():
				excess := g.needed()
				cost += excess * (g.price + g.curvature*excess/2)
			}
		}
	}
	return cost, violation
}

// report sets the policy's steps to the iterate, and t's slopes and gradients to
// its multipliers. It returns the greatest multiplier of a hard limit.
func (c *careful) report(t *ocp.Trajectory) (steepest float64) {
	nx := c.problem.NX
	clear(c.slope)
	for k := len(c.stages) - 1; k >= 0; k-- {
		s, at := &c.stages[k], &t.Points[k]
		for j := range s.lines {
			s.lines[j].pull = 0
		}
		for _, l := range s.active {
			l.pull = l.slope + l.curvature*l.value
		}
		for i := range s.groups {
			steepest = max(steepest, s.groups[i].addMultipliers())
		}
		c.pullSlope(at)
		for _, l := range s.active {
			dense.Axpy(l.pull, l.gradient, c.gradient)
		}
		c.eliminateSlope(k)
		copy(at.Gradient, c.slope)
		for j := range t.Slopes[k] {
			t.Slopes[k][j] = s.lines[j].pull
		}
		for i := range s.held {
			input, rate := s.inputLines(i)
			if s.follows[i] {
				rate.pull = -c.gradient[nx+i]
			}
			at.Gradient[nx+i] = -input.pull
			if s.held[i] && !s.follows[i] {
				at.Gradient[nx+i] = c.gradient[nx+i]
			}
			setRateSlope(&c.problem.Stages[k], t.Slopes[k], nx+i, rate.pull)
		}
		copy(c.steps.Row(k), s.change[nx:])
		dense.MulVec(dense.NoTrans, -1, c.gains[k], s.change[:nx], 1, c.steps.Row(k))
	}
	return steepest
}

// addMultipliers adds the multipliers of the sides to the pulls of their lines,
// within what the price allows. It returns their sum if the group is hard.
func (g *group) addMultipliers() (ifHard float64) {
	total, share := 0.0, 1.0
	for i := range g.sides {
		total += g.sides[i].dual
	}
	if g.price > 0 {
		share = min(1, (1-1e-14)*g.price/total)
	}
	for i := range g.sides {
		g.sides[i].line.pull += share * g.sides[i].sign * g.sides[i].dual
	}
	if g.hard {
		return math.Abs(g.sides[0].line.pull)
	}
	return 0
}
