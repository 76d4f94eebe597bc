// Package attempt runs one search for a proof, from its session and workers to its verdict.
package attempt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/reins/reins/backends"
	"github.com/reins/reins/backends/builtin"
	"github.com/reins/reins/internal/dense"
	"github.com/reins/reins/internal/parallel"
	"github.com/reins/reins/internal/stoppable"
	"github.com/reins/reins/ren/internal/lmi"
	"github.com/reins/reins/ren/internal/stage"
	"github.com/reins/reins/ren/verify/proof"
)

// Attempt is a search in progress.
type Attempt struct {
	Solver lmi.Solver
	// Host runs the proofs. It stops a moment after the context ends.
	Host dense.Runner

	ctx, proving context.Context
	settings     proof.Settings
	backends     []string // that have answered
	release      []func()
}

// Begin starts an attempt, on the built-in solver if the session is nil. Call End when done.
func Begin(ctx context.Context, session backends.Session, settings proof.Settings) *Attempt {
	proving, stop := stoppable.Linger(ctx)
	session, closeSession := builtin.Or(session, settings.Threads)
	host, closeHost := Host(proving, settings.Threads)
	a := &Attempt{Host: host, ctx: ctx, proving: proving, settings: settings}
	a.Solver = lmi.Solver{Session: session, Log: settings.Log, Solved: a.solved}
	a.release = []func(){stop, closeSession, closeHost}
	return a
}

// Host returns a runner with workers of its own, which stops when ctx ends.
func Host(ctx context.Context, threads int) (host dense.Runner, release func()) {
	team := parallel.NewTeam(threads)
	return dense.With(team).Until(ctx), team.Close
}

// End releases the workers, and the session if Begin opened it.
func (a *Attempt) End() {
	for _, release := range a.release {
		release()
	}
}

func (a *Attempt) solved(backend string) {
	backend = cmp.Or(backend, "unnamed")
	if !slices.Contains(a.backends, backend) {
		a.backends = append(a.backends, backend)
	}
}

// Random returns a new generator with the seed of the settings.
func (a *Attempt) Random() *rand.Rand { return rand.New(rand.NewPCG(a.settings.Seed, 0)) }

// Demanded returns the backend that the user demanded, or "".
func (a *Attempt) Demanded() string { return backends.Demanded(a.Solver.Session) }

// WithoutSolver refuses a demanded backend on behalf of a method that solves no conic problem.
func (a *Attempt) WithoutSolver(method string) error {
	if name := a.Demanded(); name != "" {
		return fmt.Errorf("the backend %s is demanded, but the method %s solves no conic problem; leave out --backend, REINS_BACKEND and the configuration's backend", name, method)
	}
	return nil
}

// Failed returns the verdict that nothing was proved.
func (a *Attempt) Failed(method, reason string) proof.Verdict {
	return proof.Verdict{Method: method, Backend: cmp.Or(strings.Join(a.backends, "+"), proof.NoBackend), Reason: reason}
}

// Certified returns the verdict for a certificate that has just been proved by the
// very calculation that a check would repeat.
func (a *Attempt) Certified(c *proof.Certificate, claim string) proof.Verdict {
	v := a.Failed(c.Method, "")
	v.Certified, v.Claim, v.Certificate = true, claim, c
	return v
}

// Conclude proves a certificate that a search has put together. The result has no
// sampled figure yet. The only error is that of the context.
func (a *Attempt) Conclude(c *proof.Certificate) (*proof.Bounded, error) {
	claim, err := c.Problem.Prove(a.proving, c, a.settings.Threads)
	switch {
	case a.proving.Err() != nil:
		return nil, a.ctx.Err()
	case err == nil:
		return &proof.Bounded{Verdict: a.Certified(c, claim), Bound: c.Bound, Sampled: math.NaN()}, nil
	}
	r := a.Unbounded(c.Method, err.Error())
	if errors.As(err, new(tooWeak)) {
		r.Bound = c.Bound
	}
	return r, nil
}

// Settle is Conclude after a search that may have failed. A search that found no
// witness gives a result, and any other error stays one.
func (a *Attempt) Settle(c *proof.Certificate, searchErr error) (*proof.Bounded, error) {
	switch {
	case searchErr == nil:
		return a.Conclude(c)
	case a.ctx.Err() != nil:
		return nil, a.ctx.Err()
	case errors.Is(searchErr, lmi.ErrNotFound), errors.Is(searchErr, stage.ErrIllPosed):
		return a.Unbounded(c.Method, searchErr.Error()), nil
	}
	return nil, searchErr
}

// Unbounded is Failed for a figure.
func (a *Attempt) Unbounded(method, reason string) *proof.Bounded {
	return &proof.Bounded{Verdict: a.Failed(method, reason), Bound: math.NaN(), Sampled: math.NaN()}
}
