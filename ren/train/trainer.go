package train

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/reins/reins/internal/parallel"
	"github.com/reins/reins/ren"
	"github.com/reins/reins/ren/dataset"
)

// trainer is one run of Fit.
type trainer struct {
	Options
	team                                  *parallel.Team
	recorded                              samples // as in the data
	samples                               samples // standardised; once the layout is chosen, u is what its taps read
	padding                               int     // the samples at rest that were put before each record
	scaling                               scaling
	inputs, disturbances, states, outputs ren.Signals
	guarantee                             *ren.Guarantee // demanded, in the data's units

	// The limits of the search for a layout.
	delays                     []int // of the first signals, which are not searched for
	longestDelay, highestOrder int
	mayBeLinear                bool
	// stepTest says that the inputs move only a few times. That cannot show how the plant
	// bends between their levels, and no move can be spared for validation.
	stepTest bool

	survey survey
	layout
	draft     draft // that chose the layout; it has no candidate if there was no choice
	settled   bool  // the draft leaves nothing to gain
	linear    linearModel
	expansive bool // the data rules out a nonexpansive model
	problem   *problem
	tried     int
	meter     meter
}

// newTrainer checks the request, and prepares the layout, the loss and the linear
// model from which the candidates start.
func newTrainer(ctx context.Context, d *dataset.Data, o Options, team *parallel.Team) (*trainer, error) {
	if err := d.Validate(); err != nil {
		return nil, err
	}
	o, err := o.withImpliedGuarantee(d)
	if err != nil {
		return nil, err
	}
	if err := o.validate(d); err != nil {
		return nil, err
	}
	o.Order = cmp.Or(o.Order, len(d.States))
	t := &trainer{Options: o, team: team, recorded: gather(d, team)}
	t.describe(d)
	if err := t.checkData(); err != nil {
		return nil, err
	}
	t.standardise()
	t.assumeRest()
	t.setLimits()
	if err := t.chooseLayout(ctx); err != nil {
		return nil, err
	}
	t.scaling.u, t.samples = t.scaling.u.tapped(t.taps), t.samples.tapped(t.taps)
	switch {
	case t.problem != nil:
	case len(d.States) > 0:
		t.prepareOneStep(ctx)
	default:
		t.scaling.x = identityUnits(t.order)
		t.problem = t.problemOn(t.samples, t.layout)
		t.problem.change = t.linear.change
	}
	t.guarantee = t.demanded()
	return t, nil
}

// describe notes the names, ranges and units of the signals.
func (t *trainer) describe(d *dataset.Data) {
	s, nu := t.recorded, len(d.Inputs)
	t.scaling = scaling{u: unitsOf(s.u), x: unitsOf(s.x), y: unitsOf(s.y), h: cmp.Or(d.H, 1)}
	if len(d.Outputs) == 0 {
		t.scaling.y = t.scaling.x
	}
	t.inputs, t.disturbances = signalsOf(d.Inputs, s.u.Slice(0, s.u.Rows, 0, nu)), signalsOf(d.Disturbances, s.u.Slice(0, s.u.Rows, nu, s.u.Cols))
	t.states, t.outputs = signalsOf(d.States, s.x), signalsOf(d.Outputs, s.y)
}

// measuredNames returns the names of the states and then of the outputs.
func (t *trainer) measuredNames() []string { return slices.Concat(t.states.Names, t.outputs.Names) }

// checkData refuses data from which nothing can be learned, or that is too large.
func (t *trainer) checkData() error {
	s, order := t.recorded, max(t.Order, 1)
	least := validationShare * (order + s.u.Cols + 1)
	if steps := s.u.Rows - len(s.records); steps < least {
		return fmt.Errorf("the data has %d steps within its records, and training needs at least %d", steps, least)
	}
	for j, name := range t.measuredNames() {
		if count := int(floats.Sum(columnOf(s.seen, j))); count < least {
			return fmt.Errorf("%s has %d readings, and training needs at least %d", name, count, least)
		}
	}
	if s.x.Cols > 0 && len(s.transitions()) < least {
		return fmt.Errorf("training needs at least %d steps with every state measured before and after; give the states as outputs instead", least)
	}
	if t.Order == 0 && longest(s.records) < shortestSegment/2 {
		return fmt.Errorf("the order cannot be chosen from records of %d samples; give the order, or the states", longest(s.records))
	}
	if t.Loss == FreeRun && longest(s.records) < validationShare {
		return fmt.Errorf("the free-run loss needs records of at least %d samples", validationShare)
	}
	for _, u := range []units{t.scaling.u, t.scaling.x, t.scaling.y} {
		if slices.ContainsFunc(u.deviation, func(d float64) bool { return !(d > 1e-100 && d < 1e100) }) {
			return errors.New("the size of every signal must be between 1e-100 and 1e100")
		}
	}
	if slices.Equal(t.states.Min, t.states.Max) && slices.Equal(t.outputs.Min, t.outputs.Max) {
		return errors.New("the measured signals are constant, so there is nothing to learn")
	}
	return t.checkMemory(order, t.Hidden)
}

func (t *trainer) checkMemory(order, neurons int) error {
	s := t.recorded
	if bytes := 8 * s.u.Rows * (order + s.y.Cols + 2) * (neurons + order + s.u.Cols); bytes > maxMemory {
		return fmt.Errorf("training would need about %d GiB, and the limit is %d; use fewer rows or neurons", bytes>>30, maxMemory>>30)
	}
	return nil
}

func (t *trainer) standardise() {
	s := t.recorded
	s.u, s.x, s.y = join(s.u), join(s.x), join(s.y)
	t.scaling.u.standardise(s.u)
	t.scaling.x.standardise(s.x)
	if s.y.Cols > 0 {
		t.scaling.y.standardise(s.y)
	}
	t.samples = s
}

// moves returns the samples at which an input has just changed, up to one more than most.
func (t *trainer) moves(most int) (at []int) {
	s, nu := t.samples, len(t.inputs.Names)
	for _, r := range s.records {
		for k := r.from + 1; k < r.to && len(at) <= most; k++ {
			if !slices.Equal(s.u.Row(k)[:nu], s.u.Row(k - 1)[:nu]) {
				at = append(at, k)
			}
		}
	}
	return at
}

// assumeRest lengthens the start of a step test whose first move comes at once. Such
// a log shows the gain only to one who knows that the plant was at rest before.
func (t *trainer) assumeRest() {
	const fewMoves = 2
	s, moves := t.samples, t.moves(fewMoves)
	padding := max(shortestSegment, longest(s.records)/10)
	early := func(r span) bool {
		return slices.ContainsFunc(moves, func(k int) bool { return k > r.from && k < min(r.to, r.from+shortestSegment) })
	}
	if len(moves) > fewMoves || longest(s.records) < shortestSegment || !slices.ContainsFunc(s.records, early) {
		return
	}
	records := make([][]int, len(s.records))
	for i, r := range s.records {
		records[i] = append(slices.Repeat([]int{r.from}, padding), r.rows()...)
	}
	t.samples, t.padding = s.withRecords(records), padding
}

// setLimits bounds the search for a layout by the options and by the amount of data.
func (t *trainer) setLimits() {
	s := t.samples
	t.delays, t.longestDelay = t.Delays, min(longestDelay, longest(s.records)/4)
	if len(t.Delays) == 1 {
		t.delays = slices.Repeat(t.Delays, s.u.Cols)
	}
	if t.hasSupply() || longest(s.records) < shortestSegment || t.tooManyPaths() {
		t.delays = append(slices.Clone(t.delays), make([]int, s.u.Cols-len(t.delays))...)
	}
	t.highestOrder = max(1, min(highestOrder, maxSignals-s.u.Cols-s.y.Cols, s.u.Rows/(4*validationShare)))
	t.mayBeLinear = t.Hidden == 0 && t.Activation.Kind == 0 && !t.demandsGuarantee()
	fewMoves := 4 * len(t.inputs.Names)
	t.stepTest = len(t.moves(fewMoves)) <= fewMoves && len(s.records) <= fewMoves
}

func (t *trainer) tooManyPaths() bool { return t.recorded.u.Cols*t.recorded.seen.Cols > mostPaths }

// problemOn returns the loss of a layout on some samples.
func (t *trainer) problemOn(s samples, l layout) *problem {
	p := s.problem(l, t.Seed)
	if t.stepTest && t.mayBeLinear {
		return p.withoutValidation()
	}
	return p
}

// chooseLayout sets the layout, and without measured states also the linear model.
func (t *trainer) chooseLayout(ctx context.Context) error {
	const excerptSamples = 4096
	if longest(t.samples.records) >= shortestSegment {
		t.survey = surveyOf(ctx, t.samples.excerpt(excerptSamples, slices.Max(append([]int{0}, t.delays...))), len(t.inputs.Names), t.delays, t.longestDelay)
	} else {
		t.survey.taps = undelayedTaps(t.samples.u.Cols, t.delays)
	}
	deadTime := (&ren.Model{Taps: t.survey.taps}).LongestDelay()
	t.layout = t.firstLayout()
	if t.samples.x.Cols > 0 && deadTime == 0 && !t.Linear {
		const clean = 3e-2 // the pilot's loss over the linear model's
		t.neurons = cmp.Or(t.Hidden, defaultNeurons(t.order))
		first := t.layout
		t.prepareOneStep(ctx)
		// Where the plant bends and there is little noise, every neuron pays.
		if t.Hidden > 0 || t.problem.achieved < clean*t.linear.loss(t.problem) {
			return nil
		}
		t.layout, t.problem = first, nil
	}
	r := &drafter{trainer: t, linears: map[string]draft{}, excerpt: t.samples.excerpt(excerptSamples, deadTime).withoutHeads(deadTime)}
	t.samples = t.samples.withoutHeads(deadTime)
	chosen, err := r.choose(ctx, t.layout)
	if err != nil {
		return err
	}
	t.layout, t.draft, t.linear = chosen.best.layout, chosen.best, chosen.linear.linearModel()
	if t.neurons == 0 && !t.mayBeLinear || t.Hidden > 0 || t.draft.luck() > 1 {
		t.neurons = cmp.Or(t.Hidden, defaultNeurons(t.order))
	}
	t.settled = t.neurons == 0 || !t.demandsGuarantee() && t.neurons == t.draft.neurons && (t.filtered || t.draft.atNoiseFloor(ctx))
	t.expansive = t.segment > 0 && t.draft.growth() > clearGrowth
	return t.checkMemory(t.order, t.neurons)
}

// prepareOneStep sets up the loss on measured states.
func (t *trainer) prepareOneStep(ctx context.Context) {
	t.problem, t.segment = t.problemOn(t.samples, layout{}), 0
	t.linear = regressLinear(t.problem, true)
	if t.neurons == 0 {
		return
	}
	if slopes, loss := t.pilot(ctx); slopes.Rows > 0 {
		t.problem.achieved, t.expansive = loss, t.linear.expansive(slopes)
		t.linear.bends = bendsOf(slopes, t.problem.scale)
	}
}
