package ipm

import (
	"cmp"
	"context"
	"time"

	"github.com/reins/reins/backends"
	"github.com/reins/reins/backends/conic"
	"github.com/reins/reins/backends/internal/memory"
	"github.com/reins/reins/internal/dense"
	"github.com/reins/reins/internal/parallel"
)

const defaultMaxIterations = 200

// Backend is the built-in solver, running in the calling process. Its zero value
// is ready to use.
type Backend struct {
	// Threads is how many threads each session works on. Zero means GOMAXPROCS.
	Threads int
	// MemoryLimit is the number of bytes above which a problem is refused
	// before it is allocated. Zero means all that the machine or container has.
	MemoryLimit int64
}

// Open returns a session, which keeps the ordering and storage of its linear
// system for as long as the problems have the same pattern. Close ends its threads.
func (b Backend) Open(context.Context) (backends.Session, error) {
	return &session{Backend: b, team: parallel.NewTeam(b.Threads)}, nil
}

type session struct {
	Backend
	team *parallel.Team
	kept analysis
}

func (*session) Features() conic.Features {
	return conic.Features{Quadratic: true, SOC: true, Exp: true, Power: true, LMI: true, PSDVariable: true, Factored: true, Solves: true,
		Method: conic.InteriorPoint}
}

func (s *session) Solve(ctx context.Context, p *conic.Problem, o backends.Options) (*conic.Solution, error) {
	// What the blocks and the factor need is known only after an analysis, which itself takes this much.
	const bytesPerRow, bytesPerEntry = 400, 60 // a variable counts as a row
	need := bytesPerRow*int64(len(p.Q)+len(p.B)) + bytesPerEntry*int64(len(p.A.Value)+len(p.P.Value))
	if err := memory.Fits(need, s.MemoryLimit); err != nil {
		return nil, err
	}
	ctx, release := o.Limit(ctx)
	defer release()
	clock := startClock(o.Log != nil)
	units := o.Units(ctx, p)
	job := job{
		source: p, units: units, checker: conic.NewChecker(ctx, p, units),
		tolerance: cmp.Or(o.Tolerance, conic.DefaultTolerance), maxIterations: cmp.Or(o.MaxIterations, defaultMaxIterations),
		memoryLimit: s.MemoryLimit, kept: &s.kept, on: dense.With(s.team).Until(ctx), log: logger{o.Log}, clock: &clock,
	}
	solution, err := job.solve(ctx)
	if err != nil {
		return nil, err
	}
	clock.charge(checkPhase)
	solution.Seconds = time.Since(clock.start).Seconds()
	job.log.footer(&clock, solution)
	return solution, nil
}

func (s *session) Close() error {
	s.team.Close()
	s.kept = analysis{}
	return nil
}
