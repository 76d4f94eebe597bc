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
	problem *conic.Problem
	program *bounded.Recovered
	options backends.Options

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
	j := &job{ctx: ctx, problem: p, options: o, program: bounded.Recover(p, bounded.Keep{})}
	if o.TimeLimit > 0 {
		var cancel context.CancelFunc
		j.ctx, cancel = context.WithTimeout(ctx, o.TimeLimit)
		defer cancel()
	}
	if len(p.P.Value) > 0 {
		j.solveQP()
	} else {
		s.solveLP(j)
	}

	solution := cmp.Or(j.best, &conic.Solution{})
	solution.Stop, solution.Iterations, solution.Seconds = conic.StopConverged, j.iterations, time.Since(start).Seconds()
	if !j.report.Status.Answered() || j.report.Status == conic.Inaccurate {
		solution.Stop = conic.StopStalled
		if ctx.Err() != nil {
			solution.Stop = conic.StopCancelled
		} else if j.spent() {
			solution.Stop = conic.StopLimit
		}
	}
	if !j.report.Status.Answered() {
		solution.Claim = conic.Unknown
	}
	return solution, nil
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
	if !j.report.Status.Answered() {
		balanced := equilibrate(&j.program.Program)
		j.seekInfeasibility(balanced)
		j.seekRay(balanced)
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

// settled reports whether the job has a certificate, or a point within the
// tolerance itself and not only within the check's leeway.
func (j *job) settled() bool {
	return isCertificate(j.report) || j.best != nil && worstError(j.report) <= j.options.Tolerance
}

func isCertificate(r conic.Report) bool {
	return r.Status == conic.Infeasible || r.Status == conic.Unbounded
}

func worstError(r conic.Report) float64 { return max(r.PrimalError, r.DualError, r.Gap) }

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
	r := conic.Check(j.problem, s, j.options.Tolerance)
	if isCertificate(r) || !math.IsNaN(worstError(r)) && (j.best == nil || worstError(r) < worstError(j.report)) {
		j.best, j.report = s, r
	}
}
