package backends

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/reins/reins/backends/conic"
	"github.com/reins/reins/backends/internal/reform"
)

// Router is a Backend that gives each problem to the first route that matches.
//
// If that backend is missing, lacks a feature, fails, or gives an answer that
// does not pass the check, the problem falls back to the next route that
// matches. It does not after an export, a cancellation, or a limit in the
// caller's options; it does after a limit of the backend's own. When no answer
// passes, the result is the one with the best status, and then the smallest
// error. Routes with the same backend name share a
// session, which opens when first needed.
type Router struct {
	Routes []Route
	// Demanded records that the user asked for the backend of the only route. See [Demanded].
	Demanded bool
}

// Demanded returns the name of the backend that the user insisted on, or "". Code that
// could do without a solver must then solve on the session, or refuse. A session that
// only exports always counts, since ignoring it would write nothing.
func Demanded(session Session) string {
	if routed, ok := session.(*routedSession); ok && routed.router.Demanded {
		return routed.router.Routes[0].To.Name
	}
	if session != nil && !session.Features().Solves {
		return "export"
	}
	return ""
}

// Fallback records a backend that was tried and whose answer was not used.
type Fallback struct {
	Backend string
	Reason  string
}

// Open checks the routes and returns a session. It opens no backend yet.
func (r *Router) Open(context.Context) (Session, error) {
	for i, route := range r.Routes {
		if err := route.Validate(); err != nil {
			return nil, fmt.Errorf("route %d: %w", i, err)
		}
	}
	return &routedSession{router: r, sessions: map[string]Session{}}, nil
}

// Probe returns what a backend can do, or why it cannot work here.
func Probe(ctx context.Context, backend Backend) (conic.Features, error) {
	session, err := backend.Open(ctx)
	if err != nil {
		return conic.Features{}, err
	}
	features := session.Features()
	return features, session.Close()
}

type routedSession struct {
	router   *Router
	sessions map[string]Session
}

// Features claims everything: what is missing depends on the route taken, and
// shows as an error that matches [errors.ErrUnsupported].
func (*routedSession) Features() conic.Features {
	return conic.Features{Quadratic: true, SOC: true, Exp: true, Power: true, LMI: true, PSDVariable: true, Factored: true, Solves: true}
}

func (s *routedSession) Solve(ctx context.Context, p *conic.Problem, o Options) (*conic.Solution, error) {
	o.Partial = false
	result, err := s.route(ctx, p, o)
	if err != nil {
		return nil, err
	}
	result.Complete()
	return result.Solution, nil
}

func (s *routedSession) Close() error {
	var errs []error
	for _, session := range s.sessions {
		errs = append(errs, session.Close())
	}
	clear(s.sessions)
	return errors.Join(errs...)
}

// attempt is one backend's result or error.
type attempt struct {
	backend string
	result  *Result
	err     error
}

func (s *routedSession) route(ctx context.Context, p *conic.Problem, o Options) (*Result, error) {
	deadline := time.Now().Add(o.TimeLimit)
	var attempts []attempt
	choosing, release := o.Limit(ctx)
	defer release()
	o = o.findUnits(ctx, p)
	defer o.units.await()
	o.forms = reform.Choose(choosing, p)
	for _, to := range s.router.candidates(o.forms, o) {
		result, err := s.solveOn(ctx, to, p, o)
		attempts = append(attempts, attempt{to.Name, result, err})
		if ctx.Err() != nil || err == nil && isFinal(result, o) {
			break
		}
		if o.TimeLimit > 0 {
			if o.TimeLimit = time.Until(deadline); o.TimeLimit <= 0 {
				break
			}
		}
	}
	if attempts == nil {
		return nil, fmt.Errorf("no route matches this %s: %w", p.Class(), errors.ErrUnsupported)
	}
	return conclude(attempts)
}

func (s *routedSession) solveOn(ctx context.Context, to Named, p *conic.Problem, o Options) (*Result, error) {
	o = o.or(to.Defaults)
	if session, ok := s.sessions[to.Name]; ok {
		return solveValid(ctx, session, p, o)
	}
	start := time.Now()
	opening, release := o.Limit(ctx)
	defer release()
	session, err := to.Backend.Open(opening)
	if err != nil && opening.Err() != nil {
		none := &conic.Solution{Stop: StopFor(opening), Claim: conic.Unknown}
		return checked(ctx, p, none, o, start), nil
	}
	if err != nil {
		return nil, err
	}
	s.sessions[to.Name] = session
	return solveValid(ctx, session, p, o.Since(start))
}

func isFinal(r *Result, o Options) bool {
	limited := o.MaxIterations > 0 || o.TimeLimit > 0
	return r.settled() || r.Status == conic.Exported || limited && r.Stop == conic.StopLimit
}

// conclude returns the most useful result, the earliest among equals, with the
// other attempts as its fall-backs. With no result it returns every error.
func conclude(attempts []attempt) (*Result, error) {
	chosen := slices.MaxFunc(attempts, compareAttempts)
	if chosen.err != nil {
		err := fmt.Errorf("%s: %w", attempts[0].backend, attempts[0].err)
		for _, a := range attempts[1:] {
			err = fmt.Errorf("%w; %s: %w", err, a.backend, a.err)
		}
		return nil, err
	}
	result := chosen.result
	result.Backend = chosen.backend
	for _, a := range attempts {
		switch {
		case a.err != nil:
			result.Fallbacks = append(result.Fallbacks, Fallback{a.backend, a.err.Error()})
		case a.result != result:
			result.Fallbacks = append(result.Fallbacks, Fallback{a.backend, a.result.shortfall()})
		}
	}
	return result, nil
}

// compareAttempts ranks by status, and within one status by the smaller error.
func compareAttempts(a, b attempt) int {
	if a.merit() != b.merit() || a.err != nil {
		return a.merit() - b.merit()
	}
	return cmp.Compare(b.result.WorstError(), a.result.WorstError())
}

func (a attempt) merit() int {
	switch {
	case a.err != nil:
		return 0
	case a.result.Status == conic.Unknown:
		return 1
	case a.result.Status == conic.Exported:
		return 2
	case a.result.Status == conic.Inaccurate:
		return 3
	}
	return 4
}
