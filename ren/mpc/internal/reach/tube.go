package reach

import (
	"math"

	"github.com/reins/reins/ren/mpc/internal/ocp"
)

// Tube encloses the contenders: the runs that meet every hard limit and cost no
// more than any ceiling given so far. A lower bound L on their costs makes
// min(L, ceiling) a lower bound on the problem.
type Tube struct {
	Sections []Section
	// Steps is the number of leading sections that are bounded and have a form.
	Steps int
	// Empty reports that there are no contenders. Nothing else is then valid.
	Empty bool

	problem   *ocp.Problem
	encloser  *Encloser
	enclosers []*Encloser // for pieces, made when first needed
	reached   zonotope
	floors    []float64 // under the cost of each stage
	signal    []float64
	distance  []float64
}

// Section is the part of a tube at one stage.
type Section struct {
	S, V, Out ocp.Box
	Form      Form
}

// NewTube returns a tube that holds every run of p.
func NewTube(p *ocp.Problem) *Tube {
	t := &Tube{
		Sections: make([]Section, len(p.Stages)), problem: p, encloser: NewEnclosers(p, 1)[0], reached: newZonotope(p),
		floors: make([]float64, len(p.Stages)), distance: make([]float64, p.MaxRows()),
	}
	for k := range t.Sections {
		t.Sections[k] = Section{S: ocp.Everything(p.NS()), V: ocp.Everything(p.NZ), Out: ocp.Everything(p.NOut)}
	}
	t.Reset()
	return t
}

// Reset forgets all that was found, as is needed after the problem changes.
func (t *Tube) Reset() {
	p := t.problem
	t.Steps, t.Empty = 0, false
	clear(t.floors)
	for k := range t.Sections {
		section := &t.Sections[k]
		for _, box := range []ocp.Box{section.S, section.V, section.Out} {
			for i := range box.Lo {
				box.Lo[i], box.Hi[i] = math.Inf(-1), math.Inf(1)
			}
		}
		section.S.Slice(p.NX, p.NS()).CopyFrom(p.Inputs)
	}
	t.Sections[0].S.Slice(0, p.NX).CopyFrom(ocp.Box{Lo: p.X0, Hi: p.X0})
}

// Complete reports whether the tube has contenders and is bounded to the end.
func (t *Tube) Complete() bool { return !t.Empty && t.Steps == len(t.Sections) }

// Floor returns the lower bound on a contender's cost that intervals alone give.
func (t *Tube) Floor() float64 {
	if t.Empty {
		return math.Inf(1)
	}
	total := 0.0
	for _, floor := range t.floors {
		total += floor
	}
	return total * (1 - ocp.Rounding)
}

// FirstFloor returns the part of the floor that is due to the first stage.
func (t *Tube) FirstFloor() float64 { return t.floors[0] * (1 - ocp.Rounding) }

// Narrow makes one pass along the horizon. Unless within is nil, it holds for
// each stage a set that the contenders are known to pass through.
func (t *Tube) Narrow(deadline ocp.Deadline, ceiling float64, within []Set) {
	p, spent := t.problem, t.Floor()
	t.reached.generators.Cols = 0
	for i := range p.NX {
		t.reached.replace(i, t.Sections[0].S)
	}
	for k := 0; k < len(t.Sections) && !t.Empty && !deadline.Passed(); k++ {
		spent -= t.floors[k]
		set := meet{box: t.Sections[k].S, reached: &t.reached}
		if within != nil {
			set.known = within[k]
		}
		outcome := t.narrowSection(k, &set, ceiling*(1+ocp.Rounding)-spent)
		spent += t.floors[k]
		if t.Empty = outcome == Empty; outcome != Enclosed {
			return
		}
		t.Steps = max(t.Steps, k+1)
		if k+1 < len(t.Sections) {
			next, out := t.Sections[k+1].S.Slice(0, p.NX), t.Sections[k].Out.Slice(0, p.NX)
			t.reached.advance(&t.Sections[k].Form, out)
			t.Empty = !next.Intersect(out)
		}
	}
}

// narrowSection encloses stage k, on which a contender spends at most budget.
func (t *Tube) narrowSection(k int, set *meet, budget float64) Outcome {
	const patience = 0.97
	p, section, stage := t.problem, &t.Sections[k], &t.problem.Stages[k]
	if budget < 0 || !t.obey(stage, section.S, nil, budget) {
		return Empty
	}
	t.price(k, nil, &section.S)
	if !section.S.Within(huge) {
		return Unbounded
	}
	for i := range p.NS() {
		// An input is new, and a state is better left to a much narrower interval.
		if lo, hi := t.reached.interval(i); i >= p.NX || hi-lo > 3*section.S.Radius(i) {
			t.reached.replace(i, section.S)
		} else {
			t.reached.widen(i, ocp.Rounding*section.S.Magnitude(i)) // states that cancel leave their rounding
		}
	}
	if outcome := t.encloser.Enclose(set, section.S, section.V, patience); outcome != Enclosed {
		return outcome
	}
	form := &section.Form
	form.CopyFrom(&t.encloser.Form)
	for i := range p.NOut {
		if lo, hi := form.Range(form.Out.Row(i), set); !section.Out.Narrow(i, lo, hi) {
			return Empty
		}
	}
	if !t.obey(stage, section.S, form, budget) || !t.price(k, form, set) {
		return Empty
	}
	return Enclosed
}

// obey narrows a box to where each row is affordable, and reports whether anything
// is left. Without a form it uses only the rows that depend on s alone.
func (t *Tube) obey(stage *ocp.Stage, box ocp.Box, form *Form, budget float64) bool {
	// A triangular factor of a weight bounds its last variable first.
	for j := len(stage.Rows) - 1; j >= 0; j-- {
		row := &stage.Rows[j]
		if (row.Out == nil) != (form == nil) {
			continue
		}
		t.signal = append(append(t.signal[:0], 0), row.S...)
		if form != nil {
			t.signal = form.Signal(t.signal, row)
		}
		constant, byPoint := t.signal[0], t.signal[1:1+len(row.S)]
		slop := row.Leeway(budget) + Spread(t.signal[1+len(row.S):]) + ocp.Rounding*math.Abs(constant)
		if !confine(box, byPoint, row.Lo-constant-slop, row.Hi-constant+slop) {
			return false
		}
	}
	return true
}

// confine narrows a box to lo ≤ c's ≤ hi and reports whether anything is left.
func confine(box ocp.Box, c []float64, lo, hi float64) bool {
	lo, hi = lo-ocp.Rounding*math.Abs(lo), hi+ocp.Rounding*math.Abs(hi)
	for i, own := range c {
		if own == 0 {
			continue
		}
		c[i] = 0
		restLo, restHi := box.Range(c)
		c[i] = own
		a, b := (lo-restHi)/own, (hi-restLo)/own
		if !box.Narrow(i, min(a, b), max(a, b)) {
			return false
		}
	}
	return true
}

// price raises the floor of stage k, and reports whether its hard limits can be met.
func (t *Tube) price(k int, form *Form, set Set) bool {
	stage := &t.problem.Stages[k]
	for j := range stage.Rows {
		switch row := &stage.Rows[j]; {
		case row.Out == nil:
			t.distance[j] = row.Distance(set.Range(row.S))
		case form == nil:
			t.distance[j] = 0
		default:
			t.signal = form.Signal(t.signal, row)
			t.distance[j] = row.Distance(form.Range(t.signal, set))
		}
	}
	cost, violation := stage.Price(t.distance)
	if cost > t.floors[k] && ocp.Finite(cost) {
		t.floors[k] = cost
	}
	return !(violation > 0)
}

// meet is the intersection of what is known about a stage.
type meet struct {
	box     ocp.Box
	reached *zonotope
	known   Set // may be nil
}

// Range implements [Set].
func (m *meet) Range(c []float64) (lo, hi float64) {
	lo, hi = m.box.Range(c)
	a, b := m.reached.Range(c)
	lo, hi = max(lo, a), min(hi, b)
	if m.known != nil {
		a, b = m.known.Range(c)
		lo, hi = max(lo, a), min(hi, b)
	}
	return lo, hi
}
