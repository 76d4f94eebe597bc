package mpc

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/reins/reins/backends"
	"github.com/reins/reins/ren"
	"github.com/reins/reins/ren/verify/terminal"
)

// longestPause is the most steps between two attempts to certify a set.
const longestPause = 256

// renewer certifies terminal sets beside the loop, one at a time.
type renewer struct {
	patient        bool              // it waits for each set, so that a run can be repeated
	result         chan certifiedSet // nil unless one is being certified
	cancel         context.CancelFunc
	tried          bool
	inputReference []float64 // that the present set was certified for
	failure        string    // of the last attempt

	// After an attempt that did not help, the next waits for a pause that doubles.
	pause, notBefore int
	wanted           []float64 // the references of the last attempt
}

type certifiedSet struct {
	set            *terminal.Set
	inputReference []float64
	err            error
}

func (r *renewer) running() bool { return r.result != nil }

// Prepare waits for the terminal set, if the task asks for one and has its disturbances,
// and returns an error if there is none. Otherwise the first step waits for it. Later
// sets, for new references or disturbances, are certified beside the loop.
func (c *Controller) Prepare(ctx context.Context) error {
	k, p := c.keeper, c.planner
	if k == nil || k.tried || p.task.checkDisturbance() != nil {
		return nil
	}
	c.fence.put(&p.task, p.past[0])
	defer c.fence.lift(&p.task)
	if err := p.certifyEnding(ctx); err != nil {
		k.tried, k.failure = ctx.Err() == nil, err.Error()
		return err
	}
	k.tried, k.inputReference = true, slices.Clone(c.inputReference())
	return nil
}

// renew starts to certify a set for the task and the disturbances as they are now, unless
// one is under way or it is too soon.
func (r *renewer) renew(ctx context.Context, c *Controller) {
	p := c.planner
	wantedState, wantedOutput := p.task.State.ReferenceAt(0), p.task.Output.ReferenceAt(0)
	same := len(r.wanted) == len(wantedState)+len(wantedOutput) &&
		slices.Equal(r.wanted[:len(wantedState)], wantedState) && slices.Equal(r.wanted[len(wantedState):], wantedOutput)
	if r.running() || same && c.steps < r.notBefore {
		return
	}
	if !same {
		r.pause, r.wanted = 0, slices.Concat(wantedState, wantedOutput)
	}
	r.pause = min(2*r.pause+1, longestPause)
	r.notBefore = c.steps + r.pause
	problem, err := p.task.TerminalProblem()
	if err != nil {
		r.failure = err.Error()
		return
	}
	problem.Model = p.biasedModel(c.estimator)
	problem.NearState, problem.NearInput = slices.Clone(p.ending.steady[state][:p.nx]), slices.Clone(p.ending.steady[input])
	problem.Input.Reference = slices.Clone(c.inputReference()) // and not the target

	result := make(chan certifiedSet, 1)
	certify := func(ctx context.Context, session backends.Session) {
		set, err := certifyTerminal(ctx, session, problem, 1)
		result <- certifiedSet{set, problem.Input.Reference, err}
	}
	r.result, r.cancel = result, func() {}
	// A session serves one goroutine, so a demanded backend cannot work beside the loop.
	if demanded := backends.Demanded(p.options.Session); r.patient || demanded != "" && demanded != "native" {
		certify(ctx, p.options.Session)
		return
	}
	ctx, r.cancel = context.WithCancel(context.Background())
	go certify(ctx, nil)
}

// collect gives the program a set that has been certified, and reports whether there was one.
func (r *renewer) collect(p *program) bool {
	select {
	case found := <-r.result:
		r.cancel()
		r.result, r.failure = nil, ""
		if found.err != nil {
			r.failure = found.err.Error()
			return false
		}
		if len(found.set.Equilibrium) != p.NX { // a limit on a rate has arrived since
			return false
		}
		p.ending.adopt(found.set)
		r.inputReference = found.inputReference
		return true
	default:
		return false
	}
}

// stop ends the certification that is under way, if any.
func (r *renewer) stop() {
	if r.running() {
		r.cancel()
		<-r.result
		r.result = nil
	}
}

// biasedModel returns the model with the estimated loads and offsets in its biases.
func (p *program) biasedModel(e *Estimator) *ren.Model {
	m := *p.Model
	m.BiasV, m.BiasX = slices.Clone(p.Drive.C), slices.Clone(p.Out.C[:p.nx])
	floats.Scale(1/m.H, m.BiasX)
	if m.HasOutput() {
		m.BiasY = floats.AddTo(make([]float64, len(m.BiasY)), p.Out.C[p.NX:], e.Offset())
	}
	return &m
}
