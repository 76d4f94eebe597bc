package mpc

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/reins/reins/backends"
	"github.com/reins/reins/backends/conic"
	"github.com/reins/reins/ren/mpc/internal/ocp"
	"github.com/reins/reins/ren/mpc/internal/relax"
)

// solveRelaxation runs a method that is one convex problem. Its bound is that
// problem's own, or the cost of the first step if that is more.
func (p *planner) solveRelaxation() error {
	p.enclose()
	p.raise(p.tube.FirstFloor(), byIntervals)
	if p.tube.Empty {
		p.raise(p.tube.Floor(), byIntervals)
		if !p.obliged() {
			return nil
		}
		p.tube.Reset() // the paper's relaxations can be written without it
	}
	samples, err := p.sample()
	if err != nil {
		return err
	}
	var r *relax.Relaxation
	switch p.options.Method {
	case Linear:
		r = relax.Linear(p.scope())
	case Moment:
		r = p.moment(samples...)
	default:
		r = relax.Semidefinite(p.scope(), p.options.Sectors, samples)
	}
	if err := p.export(r); err != nil {
		return err
	}
	answer, err := p.solve(r, string(p.options.Method))
	p.relaxed = answer.Inputs
	const doubtful = 0.25 // a gap that a better plan may well explain
	if err == nil && p.gap() > doubtful && !p.done() {
		p.explore(randomStarts)
	}
	return err
}

// scope returns that of a relaxation of the planner's tube.
func (p *planner) scope() relax.Scope {
	return relax.Scope{Problem: p.Problem, Tube: p.tube, Ceiling: p.best.Ceiling(), Deadline: p.writingDeadline()}
}

// writingDeadline returns the deadline for what goes into a relaxation. A file that
// is exported has no time limit, or it would hold only the stages reached in time.
func (p *planner) writingDeadline() ocp.Deadline {
	if p.options.Export != nil || !p.options.Session.Features().Solves {
		return ocp.Deadline{Context: p.deadline.Context}
	}
	return p.deadline
}

// moment returns the moment relaxation, with cuts against the best plan and the samples.
func (p *planner) moment(samples ...*ocp.Trajectory) *relax.Relaxation {
	if ocp.Finite(p.best.Cost) {
		samples = append(samples, p.best)
	}
	return relax.Moment(p.scope(), relax.Chords(samples...))
}

var errNothingToExport = errors.New("there is no problem to export: the first step is infeasible or has no bounds on its inputs")

// obliged reports whether the user asked for a conic problem, as a file or on a backend.
func (p *planner) obliged() bool {
	return p.options.Export != nil || backends.Demanded(p.options.Session) != ""
}

func (p *planner) export(r *relax.Relaxation) error {
	if p.options.Export == nil {
		return nil
	}
	if err := p.deadline.Context.Err(); err != nil {
		return fmt.Errorf("nothing was exported: %w", err)
	}
	if r.Steps() == 0 {
		return errNothingToExport
	}
	compiled, err := r.Compile()
	if err != nil {
		return err
	}
	return p.options.Export(compiled.Problem)
}

// solve takes a bound from a relaxation, and a start from its inputs.
func (p *planner) solve(r *relax.Relaxation, source string) (relax.Answer, error) {
	answer, err := p.ask(r)
	p.raise(answer.Bound, source)
	if len(answer.Inputs) > 0 && !p.done() {
		p.startFrom(answer.Inputs)
		p.polish()
	}
	return answer, err
}

// ask solves a relaxation on the backend.
func (p *planner) ask(r *relax.Relaxation) (relax.Answer, error) {
	ctx, cancel := p.context()
	defer cancel()
	switch exports := !p.options.Session.Features().Solves; {
	case exports && r.Steps() == 0:
		return relax.Answer{Bound: p.bound}, errNothingToExport
	case exports:
		ctx = p.deadline.Context // the file is written however late it is
	case r.Steps() == 0 || p.deadline.Passed():
		return relax.Answer{Bound: p.bound}, nil
	}
	o := backends.Options{Log: p.options.Log}
	if p.options.Method == Moment || p.options.Method == Certified {
		o.Tolerance = min(max(p.options.Gap/300, conic.DefaultTolerance), 1e-5) // what is left undone is charged to the bound
	}
	answer, err := r.Solve(ctx, p.options.Session, o)
	if err != nil {
		return relax.Answer{Bound: p.bound}, p.unlessLate(err)
	}
	p.conic.add(answer.Result)
	p.conic.Building += answer.Building
	if answer.Result.Status == conic.Exported {
		p.fault = fmt.Errorf("the backend wrote %s and solved nothing", strings.Join(answer.Result.Files, ", "))
	}
	return answer, nil
}

// context returns a context that ends at the deadline.
func (p *planner) context() (context.Context, context.CancelFunc) {
	if p.deadline.At.IsZero() {
		return context.WithCancel(p.deadline.Context)
	}
	return context.WithDeadline(p.deadline.Context, p.deadline.At)
}

// unlessLate drops the error of a backend that was only cut short.
func (p *planner) unlessLate(err error) error {
	if p.deadline.Passed() {
		return nil
	}
	return err
}

// sample returns the trajectories for the sample cuts: the run of the linear
// relaxation's inputs, and of random changes to them.
func (p *planner) sample() (samples []*ocp.Trajectory, err error) {
	if p.options.Samples == 0 {
		return nil, nil
	}
	seed, err := p.ask(relax.Linear(p.scope()))
	if err != nil {
		return nil, err
	}
	for n := range p.options.Samples {
		p.startFrom(seed.Inputs)
		if n > 0 {
			p.perturb(p.guess, 0.5)
			p.local.Start(p.guess)
		}
		if ocp.Finite(p.local.Best.Cost) {
			samples = append(samples, p.NewTrajectory())
			samples[len(samples)-1].CopyFrom(p.local.Best)
		}
	}
	return samples, nil
}
