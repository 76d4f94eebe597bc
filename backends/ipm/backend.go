package ipm

import (
	"cmp"
	"context"

	"github.com/reins/reins/backends"
	"github.com/reins/reins/backends/conic"
)

const defaultMaxIterations = 200

// Backend is the built-in solver, running in the calling process on GOMAXPROCS
// cores. Its zero value is ready to use.
type Backend struct {
	// MemoryLimit is the number of bytes above which a problem is refused
	// before it is allocated. Zero means all that the machine or container has.
	MemoryLimit int64
}

// Open returns a session, which keeps the ordering and storage of its linear
// system for as long as the problems have the same pattern.
func (b Backend) Open(context.Context) (backends.Session, error) { return &session{Backend: b}, nil }

type session struct {
	Backend
	kept analysis
}

func (*session) Features() conic.Features {
	return conic.Features{Quadratic: true, SOC: true, LMI: true, PSDVariable: true, Factored: true, Solves: true}
}

func (s *session) Solve(ctx context.Context, p *conic.Problem, o backends.Options) (*conic.Solution, error) {
	if o.TimeLimit > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, o.TimeLimit)
		defer cancel()
	}
	run := &solver{
		source: p, log: logger{o.Log}, clock: startClock(),
		tolerance: cmp.Or(o.Tolerance, conic.DefaultTolerance), maxIterations: cmp.Or(o.MaxIterations, defaultMaxIterations),
	}
	if err := run.setUp(&s.kept, tune("ROOMY", 1) > 0, s.MemoryLimit); err != nil {
		return nil, err
	}
	run.log.header(run, &s.kept)
	solution := run.run(ctx)
	run.clock.charge(checkPhase)
	solution.Seconds = run.clock.mark.Sub(run.clock.start).Seconds()
	run.log.footer(&run.clock, solution)
	return solution, nil
}

func (s *session) Close() error {
	s.kept = analysis{}
	return nil
}
