package mpc

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/reins/reins/ren/mpc/internal/ocp"
)

// program is a task in the form that the methods work on. Its start, references
// and disturbance can be changed without allocating.
type program struct {
	*ocp.Problem
	task        Task
	nx          int         // of the model
	step        int         // at which the plan begins
	disturbance []float64   // added to the model's output
	origins     [][]*origin // of each row, by stage
}

// origin says how a row came from a goal: it keeps weights'signal in [lo, hi],
// which moves with the reference if the row tracks it.
type origin struct {
	row      ocp.Row
	channel  channel
	weights  []float64
	tracks   bool
	terminal bool
}

// newProgram returns the program of a valid task, aimed at step 0.
func newProgram(task *Task) (*program, error) {
	lambda, err := task.Model.Multiplier()
	if err != nil {
		return nil, err
	}
	p := &program{
		Problem: ocp.New(task.Model, lambda, !task.Rate.empty(), !task.Output.empty() && task.Model.HasOutput()),
		task:    *task, nx: task.size(state), disturbance: make([]float64, task.size(output)),
	}
	p.Inputs = task.hardLimits(input)
	copy(p.X0, task.start())
	copy(p.X0[p.nx:], task.previousInput())
	p.addStages()
	p.aim(0)
	return p, nil
}

func (t *Task) previousInput() []float64 {
	if t.PreviousInput != nil {
		return slices.Clone(t.PreviousInput)
	}
	u := make([]float64, t.size(input))
	t.hardLimits(input).Clamp(u)
	return u
}

func (p *program) addStages() {
	var first, later [][]*origin // penalties
	for c := range channels {
		costs, limits := p.costs(c, p.task.goal(c).Weight, false), p.limits(c, false)
		first, later = append(first, costs), append(append(later, costs), limits...)
		if c != state && (c != output || p.feedsThrough()) {
			first = append(first, limits...)
		}
	}
	weight := p.task.Terminal
	if weight == nil {
		weight = p.task.State.Weight
	}
	terminal := append(p.limits(state, true), p.costs(state, weight, true))

	p.Stages, p.origins = make([]ocp.Stage, p.task.Horizon), make([][]*origin, p.task.Horizon)
	for k := range p.Stages {
		penalties := later
		if k == 0 {
			penalties = first
		}
		if k == len(p.Stages)-1 {
			penalties = slices.Concat(penalties, terminal)
		}
		for _, penalty := range penalties {
			var rows []ocp.Row
			for _, o := range penalty {
				rows = append(rows, o.row)
			}
			p.Stages[k].Add(rows)
			p.origins[k] = append(p.origins[k], penalty...)
		}
	}
}

// feedsThrough reports whether an input can change the output of the same step.
func (p *program) feedsThrough() bool {
	wy, _, by, _ := p.Model.OutputMap()
	return mat.Norm(by, 1) > 0 || mat.Norm(wy, 1) > 0 && mat.Norm(p.Model.Bv, 1) > 0
}

// costs returns the rows that price a channel's difference from its reference.
func (p *program) costs(c channel, weight mat.Matrix, terminal bool) (penalty []*origin) {
	if weight == nil {
		return nil
	}
	rows, _ := squareRoot(weight)
	if p.task.Norm != Quadratic {
		rows = nil
		for i := range p.task.size(c) {
			if row := mat.Row(nil, i, weight); floats.Norm(row, 1) > 0 {
				rows = append(rows, row)
			}
		}
	}
	for _, weights := range rows {
		o := p.newOrigin(c, weights, terminal)
		o.row.Kind, o.tracks = [...]ocp.Kind{ocp.Square, ocp.Sum, ocp.Peak}[p.task.Norm], true
		penalty = append(penalty, o)
	}
	return penalty
}

// limits returns a penalty for each limit of a channel, except the hard ones on the input.
func (p *program) limits(c channel, terminal bool) (penalties [][]*origin) {
	for i := range p.task.size(c) {
		lo, hi, scale := p.task.goal(c).limit(i)
		kind, spare := ocp.Sum, 0.0
		switch {
		case !ocp.Finite(lo) && !ocp.Finite(hi), c == input && !ocp.Finite(scale):
			continue
		case !ocp.Finite(scale):
			kind, scale, spare = ocp.Hard, 1/limitSize(lo, hi), ocp.Tolerance
		case p.task.Norm == Quadratic:
			kind, scale = ocp.Square, math.Sqrt(scale)
		}
		weights := make([]float64, p.task.size(c))
		weights[i] = scale
		o := p.newOrigin(c, weights, terminal)
		o.row.Kind, o.row.Lo, o.row.Hi = kind, scale*lo-spare, scale*hi+spare
		penalties = append(penalties, []*origin{o})
	}
	return penalties
}

// limitSize returns the unit in which a violation of [lo, hi] is measured: the
// smaller nonzero end, since people write a huge number for a missing one.
func limitSize(lo, hi float64) float64 {
	near, far := min(math.Abs(lo), math.Abs(hi)), max(math.Abs(lo), math.Abs(hi))
	for _, size := range []float64{near, min(far, 1)} {
		if size > 1e-9 && ocp.Finite(size) {
			return size
		}
	}
	return 1
}

func (p *program) newOrigin(c channel, weights []float64, terminal bool) *origin {
	o := &origin{row: ocp.Row{S: make([]float64, p.NS())}, channel: c, weights: weights, terminal: terminal}
	switch {
	case terminal:
		o.row.Out = make([]float64, p.NOut)
		copy(o.row.Out, weights)
	case c == output && p.Model.HasOutput():
		o.row.Out = make([]float64, p.NOut)
		copy(o.row.Out[p.NX:], weights)
	case c == state || c == output:
		copy(o.row.S, weights)
	default:
		copy(o.row.S[p.NX:], weights)
		if c == rate {
			floats.ScaleTo(o.row.S[p.nx:p.NX], -1, weights)
		}
	}
	return o
}

// aim sets the intervals of all rows for a plan that begins at the given step.
func (p *program) aim(step int) {
	p.step = step
	for k, origins := range p.origins {
		for j, o := range origins {
			at, shift := step+k, 0.0
			if o.terminal {
				at++
			}
			if reference := p.task.goal(o.channel).ReferenceAt(at); o.tracks && reference != nil {
				shift = floats.Dot(o.weights, reference)
			}
			if o.channel == output {
				shift -= floats.Dot(o.weights, p.disturbance)
			}
			row := &p.Stages[k].Rows[j]
			row.Lo, row.Hi = o.row.Lo+shift, o.row.Hi+shift
		}
	}
}
