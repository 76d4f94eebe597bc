//go:build clp

package clp

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/reins/reins/backends"
	"github.com/reins/reins/backends/conic"
	"github.com/reins/reins/backends/internal/bounded"
)

// Open implements [backends.Backend].
func (Backend) Open(context.Context) (backends.Session, error) { return &session{}, nil }

type session struct {
	basis   []byte // of the last LP: its columns, then its rows
	columns int
}

func (*session) Features() conic.Features {
	return conic.Features{Quadratic: true, WarmStart: true, Solves: true}
}

func (*session) Close() error { return nil }

// job is one solve, which may take several of CLP's.
type job struct {
	ctx     context.Context // ends at the time limit too
	options backends.Options
	checker *conic.Checker

	// The problem as CLP is given it, and a good point of it.
	scaling *unitScaling // nil for the problem as written
	problem *conic.Problem
	program *bounded.Recovered
	point   *conic.Solution

	iterations int
	best       *conic.Solution
	report     conic.Report // on best
}

func (s *session) Solve(ctx context.Context, p *conic.Problem, o backends.Options) (*conic.Solution, error) {
	start := time.Now()
	if err := checkRange(p); err != nil {
		return nil, err
	}
	o.Tolerance, o.MaxIterations = cmp.Or(o.Tolerance, conic.DefaultTolerance), cmp.Or(o.MaxIterations, math.MaxInt32)
	limited, release := o.Limit(ctx)
	defer release()
	units := o.Units(limited, p)
	j := &job{ctx: limited, options: o, checker: conic.NewChecker(context.WithoutCancel(ctx), p, units)}
	// CLP scales an LP itself, and the last basis may fit it. But its tolerances are
	// absolute, and its barrier can abort on a badly scaled QP.
	if len(p.P.Value) == 0 {
		s.attempt(j, p)
	}
	if !j.answered() && !j.spent() {
		j.scaling = newUnitScaling(units)
		if scaled := j.scaling.apply(p); checkRange(scaled) == nil {
			new(session).attempt(j, scaled)
		}
	}

	solution := cmp.Or(j.report.Ray, j.best, &conic.Solution{})
	solution.Stop, solution.Iterations, solution.Seconds = conic.StopConverged, j.iterations, time.Since(start).Seconds()
	switch {
	case j.answered():
		return solution, nil
	case limited.Err() != nil:
		solution.Stop = backends.StopFor(limited)
	case j.spent():
		solution.Stop = conic.StopLimit
	default:
		solution.Stop = conic.StopStalled
	}
	if j.report.Status != conic.Inaccurate {
		solution.Claim = conic.Unknown
	}
	return solution, nil
}

// attempt works on p, which is the job's problem in some units.
func (s *session) attempt(j *job, p *conic.Problem) {
	j.problem, j.program, j.point = p, bounded.Recover(p, bounded.Keep{}), nil
	if len(p.P.Value) > 0 {
		j.solveQP()
	} else {
		s.solveLP(j)
	}
}

// checkRange refuses the numbers on which CLP aborts or misreads the problem.
// A far-away upper limit is harmless: it is dropped, and the check restores it.
func checkRange(p *conic.Problem) error {
	huge := func(v float64) bool { return !(math.Abs(v) < bounded.Infinity) }
	if slices.ContainsFunc(p.Q, huge) || slices.ContainsFunc(p.P.Value, huge) || slices.ContainsFunc(p.A.Value, huge) ||
		slices.ContainsFunc(p.B[:p.Cones.Zero], huge) || slices.ContainsFunc(p.B, func(b float64) bool { return huge(min(b, 0)) }) {
		return fmt.Errorf("%w: CLP takes only numbers below %g in size; rescale the problem", backends.ErrFailed, bounded.Infinity)
	}
	return nil
}

func (s *session) solveLP(j *job) {
	m := j.load(&j.program.Program)
	defer m.free()
	name, first := "simplex after presolve", m.presolved
	if s.columns == m.columns && len(s.basis) == m.columns+m.rows && s.basis != nil {
		m.setBasis(s.basis)
		name, first = "dual simplex from the last basis", m.dual
	}
	j.simplex(m, name, first)
	j.simplex(m, "primal simplex", m.primal)
	if !j.settled() && !j.spent() {
		// The dual simplex can leave free variables at its artificial bounds of 1e10.
		m = j.load(&j.program.Program)
		defer m.free()
		j.simplex(m, "primal simplex from the start", m.primal)
		j.simplex(m, "unscaled primal simplex", m.primalUnscaled)
	}
	s.basis, s.columns = m.basis(), m.columns
	if j.report.Ray == nil && !j.report.Status.Answered() {
		j.seekInfeasibility()
		j.seekRay()
	}
}

// simplex applies a method to the LP, unless that is settled.
func (j *job) simplex(m *model, name string, method func()) {
	if !j.run(m, name, method) {
		return
	}
	if m.status() != infeasible {
		j.offerPoint(m.x(), m.prices())
	} else if prices := m.farkas(); prices != nil {
		j.offerFarkas(prices)
	}
}

// load hands CLP a tolerance tighter than ours, since it applies it after scaling.
func (j *job) load(g *bounded.Program) *model {
	return newModel(g, min(max(j.options.Tolerance/10, 1e-11), 1e-7))
}

// run applies a method within what is left of the limits. It reports false,
// doing nothing, if the job is settled or has nothing left.
func (j *job) run(m *model, name string, method func()) bool {
	if j.settled() || j.spent() {
		return false
	}
	m.limitIterations(j.options.MaxIterations - j.iterations)
	if deadline, ok := j.ctx.Deadline(); ok {
		m.limitSeconds(max(time.Until(deadline).Seconds(), 1e-3))
	}
	interrupted := make(chan struct{})
	disarm := context.AfterFunc(j.ctx, func() {
		m.limitIterations(0)
		close(interrupted)
	})
	method()
	if !disarm() {
		<-interrupted // the model must outlive that call
	}
	j.iterations += m.iterations()
	if j.options.Log != nil {
		fmt.Fprintf(j.options.Log, "clp: %s: status %d after %d iterations\n", name, m.status(), m.iterations())
	}
	return true
}

func (j *job) spent() bool { return j.ctx.Err() != nil || j.iterations >= j.options.MaxIterations }

// settled reports whether the job has a ray, or a point within the tolerance
// itself and not only within the check's leeway.
func (j *job) settled() bool {
	return j.report.Ray != nil || j.best != nil && j.report.WorstError() <= j.options.Tolerance
}

// answered reports whether the job has a ray, or a point that the check calls optimal.
func (j *job) answered() bool { return j.report.Ray != nil || j.report.Status == conic.Optimal }

func (j *job) offerPoint(x, prices []float64) {
	gradient := slices.Clone(j.problem.Q)
	j.problem.P.AddMulSym(gradient, x)
	j.offer(&conic.Solution{Claim: conic.Optimal, X: x, Y: j.program.Multipliers(gradient, prices)})
}

func (j *job) offerFarkas(prices []float64) {
	j.offer(&conic.Solution{Claim: conic.Infeasible, Y: j.program.Multipliers(nil, prices)})
}

// offer checks a candidate, and keeps it if it is an answer or the best point so far.
func (j *job) offer(s *conic.Solution) {
	original := j.scaling.undo(s)
	r := j.checker.Check(original, j.options.Tolerance)
	isPoint := !math.IsNaN(r.Gap)
	better := r.Ray != nil || isPoint && (j.best == nil || r.WorstError() < j.report.WorstError())
	if better {
		j.best, j.report = original, r
	}
	if isPoint && (better || j.point == nil) {
		j.point = s
	}
}
