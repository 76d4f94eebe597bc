package lipschitz

import (
	"cmp"
	"context"

	"github.com/reins/reins/backends"
	"github.com/reins/reins/internal/stoppable"
	"github.com/reins/reins/ren/verify/internal/attempt"
	"github.com/reins/reins/ren/verify/internal/given"
	"github.com/reins/reins/ren/verify/proof"
)

// Options choose how the bound is found. The zero value asks for the defaults.
type Options struct {
	Method Method // by default the tightest that fits the size
	// AlwaysSolve sends the semidefinite programs to the session, as a demanded backend
	// does. Unlike that, it is no error with a method that has none.
	AlwaysSolve bool
	proof.Settings
}

// Result bounds the Lipschitz constant. Its Backend is [proof.NoBackend] unless a
// conic solver found the multipliers.
type Result struct {
	proof.Bounded
	Floor float64 // from [Penalty] for all inputs, a lower bound on the optimum of LipSDP; otherwise 0
}

// Bound proves |f(x) - f(y)| ≤ L·|x - y| in the Euclidean norm, for all inputs of a
// network f or for those in a box. The bound on a box is never above the one that
// the same options give for all inputs.
//
// Semidefinite programs reach the session only if its backend is demanded, or where
// the ascent falls short; a nil session means the built-in solver. If ctx ends, the
// result is the best bound so far, if that can be proved within a moment, and else its error.
func Bound(ctx context.Context, session backends.Session, p *Problem, o Options) (*Result, error) {
	if err := p.Validate(); err != nil {
		return nil, err
	}
	if o.Method != "" {
		if err := given.Method(o.Method, Methods()...); err != nil {
			return nil, err
		}
	}
	// Passes over the largest matrices outlast a stop, and are then left to finish alone.
	return stoppable.Soon(ctx, func(context.Context) (*Result, error) { return bound(ctx, session, p, o) })
}

func bound(ctx context.Context, session backends.Session, p *Problem, o Options) (*Result, error) {
	run := attempt.Begin(ctx, session, o.Settings)
	defer run.End()
	demanded := run.Demanded() != ""
	if demanded && o.Method != "" && !o.Method.solves() {
		return nil, run.WithoutSolver(string(o.Method))
	}
	if demanded {
		o.Method = cmp.Or(o.Method, Neuron)
	}
	trials, err := p.trials(o.Method, run.Host)
	if err != nil {
		return nil, err
	}
	sampled := sample(ctx, run.Host, p, run.Random())
	s := &search{Solver: run.Solver, always: o.AlwaysSolve || demanded}
	found, err := s.best(ctx, trials, sampled)
	switch {
	case run.Host.Stopped():
		return nil, ctx.Err()
	case err == nil && demanded && !s.solved:
		return nil, run.WithoutSolver(string(o.Method) + ", on this network,")
	}
	certificate := &proof.Certificate{
		Property: "lipschitz", Method: string(found.method), Bound: attempt.Portable(found.bound), Problem: p, Witness: found.witness,
	}
	var r *proof.Bounded
	if err == nil && found.proved {
		r = &proof.Bounded{Verdict: run.Certified(certificate, p.claim(certificate.Bound)), Bound: certificate.Bound}
	} else if r, err = run.Settle(certificate, err); err != nil {
		return nil, err
	}
	if r.Certified && !found.bySolver {
		r.Backend = proof.NoBackend
	}
	r.Sampled = sampled
	if p.Box != nil { // the floor is then that of other slopes
		found.floor = 0
	}
	return &Result{*r, found.floor}, nil
}

// Prove implements [proof.Problem].
func (p *Problem) Prove(ctx context.Context, c *proof.Certificate, threads int) (string, error) {
	method := Method(c.Method)
	if c.Property != "lipschitz" {
		return "", attempt.WrongProperty(c)
	}
	if err := given.Method(method, Methods()...); err != nil {
		return "", err
	}
	host, release := attempt.Host(ctx, threads)
	defer release()
	witnessed, err := p.chainOf(c.Witness, host)
	if err != nil {
		return "", err
	}
	if err := witnessed.fits(method); err != nil {
		return "", err
	}
	err = witnessed.prove(ctx, method, c.Bound, c.Witness)
	return p.claim(c.Bound), cmp.Or(ctx.Err(), err)
}
