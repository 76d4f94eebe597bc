package admm

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/reins/reins/backends"
	"github.com/reins/reins/backends/conic"
	"github.com/reins/reins/backends/internal/memory"
	"github.com/reins/reins/internal/dense"
	"github.com/reins/reins/internal/parallel"
)

const defaultMaxIterations = 100_000

// LeastAdvantage is the [backends.Size] Advantage from which this backend is worth
// trying first. On problems that suit it, it takes little more than half as many iterations.
const LeastAdvantage = 250

// Backend is the built-in first-order solver, running in the calling process. Its
// zero value is ready to use.
type Backend struct {
	// Threads is how many threads each session works on. Zero means GOMAXPROCS.
	Threads int
	// MemoryLimit is the number of bytes above which a problem is refused
	// before it is allocated. Zero means all that the machine or container has.
	MemoryLimit int64
}

// Open returns a session, which starts each problem from the optimum of the last
// one if they have the same pattern. Close ends its threads.
func (b Backend) Open(context.Context) (backends.Session, error) {
	return &session{Backend: b, team: parallel.NewTeam(b.Threads)}, nil
}

type session struct {
	Backend
	team *parallel.Team
	last *warmStart
}

func (*session) Features() conic.Features {
	return conic.Features{
		Quadratic: true, SOC: true, Exp: true, Power: true, LMI: true, PSDVariable: true,
		WarmStart: true, Solves: true, Method: conic.FirstOrder,
	}
}

func (s *session) Solve(ctx context.Context, p *conic.Problem, o backends.Options) (*conic.Solution, error) {
	start := time.Now()
	ctx, release := o.Limit(ctx)
	defer release()
	need, err := workspaceBytes(p)
	if err := cmp.Or(err, memory.Fits(need, s.MemoryLimit)); err != nil {
		return nil, err
	}
	units := o.Units(ctx, p)
	scaled := newProgram(p, units)
	k := newSystem(ctx, scaled)
	if k == nil {
		return &conic.Solution{Claim: conic.Unknown, Stop: backends.StopFor(ctx)}, nil
	}
	if err := memory.Fits(need+k.symbolic.Bytes(s.team.Size()), s.MemoryLimit); err != nil {
		return nil, err
	}
	on := dense.With(s.team).Until(ctx)
	r := &run{
		splitting: newSplitting(k, newProjector(on, scaled.cones), 1), checker: conic.NewChecker(ctx, p, units),
		tolerance: cmp.Or(o.Tolerance, conic.DefaultTolerance), maxIterations: cmp.Or(o.MaxIterations, defaultMaxIterations),
		budget: o.Budget, log: logger{o.Log, p, start},
	}
	r.start(s.last)
	solution := r.solve(ctx)
	s.last = r.warmStart(solution)
	solution.Iterations, solution.Seconds = r.iterations(), time.Since(start).Seconds()
	r.log.footer(solution)
	return solution, nil
}

// workspaceBytes estimates the storage for p, but for its factorisation.
func workspaceBytes(p *conic.Problem) (int64, error) {
	const vectors, perTerm, matrices = 20, 60, 6
	coordinates, terms, largest := int64(len(p.Q)+len(p.B)), int64(len(p.A.Value)+len(p.P.Value)+countTerms(p)), int64(0)
	for _, b := range slices.Concat(p.LMIs, p.PSD) {
		order := int64(b.Order)
		coordinates, largest = coordinates+order*(order+1)/2, max(largest, order)
	}
	if coordinates > math.MaxInt32 {
		return 0, fmt.Errorf("the cones have %d entries, and the limit is %d", coordinates, math.MaxInt32)
	}
	history := 2 * int64(remembered(int(coordinates)))
	return 8*((vectors+history)*coordinates+matrices*largest*largest) + perTerm*terms, nil
}

func (s *session) Close() error {
	s.team.Close()
	s.last = nil
	return nil
}
