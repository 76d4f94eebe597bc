// Package reach encloses the runs of a model over a horizon.
package reach

import (
	"math"

	"github.com/reins/reins/internal/parallel"
	"github.com/reins/reins/ren/internal/ball"
	"github.com/reins/reins/ren/internal/enclosure"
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

	// Team does the parallel work of every method on the tube.
	Team *parallel.Team

	problem   *ocp.Problem
	deadline  ocp.Deadline // of the last pass, which also ends the work of the enclosers
	layer     *enclosure.Layer
	encloser  *enclosure.Encloser
	enclosers []*enclosure.Encloser // one for each worker, made when first needed
	reached   zonotope
	signal    enclosure.Affine
	distance  []float64
}

// Section is the part of a tube at one stage.
type Section struct {
	S, V, Out ball.Box
	Form      enclosure.Form
	Floor     float64 // is under the cost of the stage

	tariffs []tariff
}

// NewTube returns a tube that holds every run of p.
func NewTube(p *ocp.Problem, team *parallel.Team) *Tube {
	return newTube(p, enclosure.NewLayer(p.Model.Activation, p.Lambda, p.Drive, p.Out), team)
}

// Sibling returns a new tube on the same problem, for one worker of the team.
func (t *Tube) Sibling() *Tube { return newTube(t.problem, t.layer, nil) }

// Below returns a new tube of those contenders that are under a lower ceiling.
func (t *Tube) Below(deadline ocp.Deadline, ceiling float64) *Tube {
	below := t.Sibling()
	for k, section := range t.Sections {
		below.Sections[k].S.CopyFrom(section.S)
		below.Sections[k].V.CopyFrom(section.V)
	}
	below.Narrow(deadline, ceiling, nil)
	return below
}

func newTube(p *ocp.Problem, layer *enclosure.Layer, team *parallel.Team) *Tube {
	t := &Tube{
		Sections: make([]Section, len(p.Stages)), Team: team, problem: p, layer: layer, reached: newZonotope(p),
		distance: make([]float64, p.MaxRows()),
	}
	for k := range t.Sections {
		t.Sections[k] = Section{S: ball.Everything(p.NS()), V: ball.Everything(p.NZ), Out: ball.Everything(p.NOut)}
	}
	t.encloser = t.newEncloser()
	t.Reset()
	return t
}

func (t *Tube) newEncloser() *enclosure.Encloser {
	stepper, at := t.problem.NewStepper(), t.problem.NewPoint()
	e := t.layer.NewEncloser(func(v, s []float64) bool {
		copy(at.S, s)
		stepper.Reset()
		stepper.WarmStart(v)
		solved := stepper.Evaluate(&at)
		copy(v, at.V)
		return solved
	})
	e.Stop = func() bool { return t.deadline.Passed() }
	return e
}

// Enclosers returns an encloser for each worker of the team.
func (t *Tube) Enclosers() []*enclosure.Encloser {
	for len(t.enclosers) < t.Team.Size() {
		t.enclosers = append(t.enclosers, t.newEncloser())
	}
	return t.enclosers
}

// Reset forgets all that was found, as is needed after the problem changes.
func (t *Tube) Reset() {
	p := t.problem
	t.Steps, t.Empty = 0, false
	for k := range t.Sections {
		section := &t.Sections[k]
		for _, box := range []ball.Box{section.S, section.V, section.Out} {
			for i := range box.Lo {
				box.Lo[i], box.Hi[i] = math.Inf(-1), math.Inf(1)
			}
		}
		section.S.Slice(p.NX, p.NS()).CopyFrom(p.Stages[k].Inputs)
		section.tariffs = appendTariffs(section.tariffs[:0], &p.Stages[k])
		section.Floor = section.leastTariffs()
	}
	t.Sections[0].S.Slice(0, p.NX).CopyFrom(ball.Box{Lo: p.X0, Hi: p.X0})
}

// Complete reports whether the tube has contenders and is bounded to the end.
func (t *Tube) Complete() bool { return !t.Empty && t.Steps == len(t.Sections) }

// Floor returns the lower bound on a contender's cost that intervals alone give.
func (t *Tube) Floor() float64 { return t.FloorFrom(0) }

// FloorFrom is Floor for the stages from the given one on.
func (t *Tube) FloorFrom(first int) float64 {
	if t.Empty {
		return math.Inf(1)
	}
	var total ball.Sum
	for k := first; k < len(t.Sections); k++ {
		total = total.Add(t.Sections[k].Floor)
	}
	return total.Lower()
}

// FirstFloor is Floor with only the prices of the stages after the first.
func (t *Tube) FirstFloor() float64 {
	total := ball.Of(t.Sections[0].Floor)
	for k := 1; k < len(t.Sections); k++ {
		total = total.Add(t.Sections[k].leastTariffs())
	}
	return total.Lower()
}

// Budget returns the most that a contender under the ceiling can spend on anything but prices.
func (t *Tube) Budget(ceiling float64) float64 {
	total := ball.Of(ceiling)
	for k := range t.Sections {
		for _, priced := range t.Sections[k].tariffs {
			alone := tariff{entry: priced.entry, price: priced.price}
			total = total.Add(-alone.least(t.Sections[k].S))
		}
	}
	return total.Upper()
}

// LogWidth returns the mean logarithm of the widths of the neurons' intervals, of
// which the very thin count alike.
func (t *Tube) LogWidth() float64 {
	const thin = 1e-3
	total := 0.0
	for _, section := range t.Sections {
		for i := range section.V.Lo {
			total += math.Log(thin + section.V.Radius(i))
		}
	}
	return total / float64(len(t.Sections)*t.problem.NZ)
}

// Narrow makes one pass along the horizon. Unless within is nil, it holds for
// each stage a set that the contenders are known to pass through.
func (t *Tube) Narrow(deadline ocp.Deadline, ceiling float64, within []enclosure.Set) {
	p, spent := t.problem, t.Floor()
	t.deadline = deadline
	t.reached.generators.Cols = 0
	for i := range p.NX {
		t.reached.replace(i, t.Sections[0].S)
	}
	for k := 0; k < len(t.Sections) && !t.Empty && !deadline.Passed(); k++ {
		spent -= t.Sections[k].Floor
		set := meet{box: t.Sections[k].S, reached: &t.reached}
		if within != nil {
			set.known = within[k]
		}
		outcome := t.narrowSection(k, &set, ball.Up(ceiling)-spent)
		spent += t.Sections[k].Floor
		t.Empty = outcome == enclosure.Empty
		if outcome != enclosure.Enclosed {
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

// Retrace makes one pass back along the bounded sections, and keeps the points whose
// next state can be in the next section.
func (t *Tube) Retrace() {
	p := t.problem
	for k := t.Steps - 2; k >= 0 && !t.Empty; k-- {
		section, next := &t.Sections[k], t.Sections[k+1].S
		for i := range p.NX {
			t.Empty = t.Empty || !section.Out.Narrow(i, next.Lo[i], next.Hi[i]) ||
				!confine(section.S, section.Form.Out.Row(i), next.Lo[i], next.Hi[i], 0)
		}
	}
}

// confine narrows a box to where a signal can be within a distance of [lo, hi], and
// reports whether anything is left.
func confine(box ball.Box, signal enclosure.Affine, lo, hi, distance float64) bool {
	ns := len(box.Lo)
	constant, room := ball.Of(-signal[0]), distance+signal.Fuzz(ns)
	return box.Confine(signal[1:1+ns], constant.Add(lo).Add(-room).Lower(), constant.Add(hi).Add(room).Upper())
}

// narrowSection encloses stage k, on which a contender spends at most budget.
func (t *Tube) narrowSection(k int, set *meet, budget float64) enclosure.Outcome {
	const worthwhile = 0.97
	p, section := t.problem, &t.Sections[k]
	if !section.afford(budget) || !t.obey(k, nil, budget) {
		return enclosure.Empty
	}
	t.raiseFloor(k, nil, &section.S)
	if !section.S.Within(enclosure.Huge) {
		return enclosure.Unbounded
	}
	for i := range p.NS() {
		// An input is new, and a state is better left to a much narrower interval.
		if i >= p.NX || t.reached.sizes[i] > 1.5*section.S.Radius(i) {
			t.reached.replace(i, section.S)
		}
	}
	outcome := t.encloser.Enclose(set, section.S, section.V, worthwhile)
	if outcome != enclosure.Enclosed {
		return outcome
	}
	form := &section.Form
	form.CopyFrom(&t.encloser.Form)
	for i := range p.NOut {
		lo, hi := form.Range(form.Out.Row(i), set)
		section.Out.Narrow(i, lo, hi)
	}
	if section.Out.IsEmpty() || !t.obey(k, form, budget) || !t.raiseFloor(k, form, set) {
		return enclosure.Empty
	}
	return enclosure.Enclosed
}

// obey narrows section k to where each row is affordable, and reports whether anything
// is left. Without a form it uses only the rows that depend on s alone.
func (t *Tube) obey(k int, form *enclosure.Form, budget float64) bool {
	stage, section := &t.problem.Stages[k], &t.Sections[k]
	budget = ball.Of(budget).Add(-section.leastTariffs()).Upper()
	// A triangular factor of a weight bounds its last variable first.
	for j := len(stage.Rows) - 1; j >= 0; j-- {
		row := &stage.Rows[j]
		if (row.Out == nil) != (form == nil) || section.inTariffs(j, row) {
			continue
		}
		t.signal = append(append(append(t.signal[:0], 0), row.S...), 0)
		if form != nil {
			t.signal = form.Signal(t.signal, row.S, row.Out)
		}
		if !confine(section.S, t.signal, row.Lo, row.Hi, row.Leeway(budget)) {
			return false
		}
	}
	return true
}

// raiseFloor raises the floor of stage k, and reports whether its hard limits can be met.
func (t *Tube) raiseFloor(k int, form *enclosure.Form, set enclosure.Set) bool {
	stage, section := &t.problem.Stages[k], &t.Sections[k]
	for j := range stage.Rows {
		switch row := &stage.Rows[j]; {
		case section.inTariffs(j, row) || row.Out != nil && form == nil:
			t.distance[j] = 0
		case row.Out == nil:
			t.distance[j] = row.Distance(set.Range(row.S))
		default:
			t.signal = form.Signal(t.signal, row.S, row.Out)
			t.distance[j] = row.Distance(form.Range(t.signal, set))
		}
	}
	cost, violation := stage.Price(t.distance)
	if ocp.Finite(cost) {
		section.Floor = max(section.Floor, ball.Of(cost).Add(section.leastTariffs()).Lower())
	}
	return !(violation > 0)
}

// meet is the intersection of what is known about a stage.
type meet struct {
	box     ball.Box
	reached *zonotope
	known   enclosure.Set // may be nil
}

// Range implements [enclosure.Set].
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
