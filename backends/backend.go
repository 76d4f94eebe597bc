// Package backends is the contract between models and solvers.
package backends

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/reins/reins/backends/conic"
)

// ErrFailed marks an error that is the backend's fault and not the problem's,
// such as a process that died. Test for it with [errors.Is].
var ErrFailed = errors.New("backend failed")

// Backend solves or exports conic problems. It is safe for concurrent use.
type Backend interface {
	Open(ctx context.Context) (Session, error)
}

// Session solves problems one after another, on one goroutine at a time, and
// may keep what it learned from one for the next.
type Session interface {
	Features() conic.Features
	// Solve takes a valid problem within the backend's features. When ctx ends
	// it returns its best iterate. An error means bad input or a dead process;
	// infeasibility is not an error.
	Solve(ctx context.Context, p *conic.Problem, o Options) (*conic.Solution, error)
	Close() error
}

// Options are the settings that every backend understands. A zero field asks
// for the default.
type Options struct {
	Tolerance     float64 // relative; the default is [conic.DefaultTolerance]
	MaxIterations int
	TimeLimit     time.Duration
	Log           io.Writer // receives the iteration table; nil is silent
}

// Result is a solution with the host's verdict on it.
type Result struct {
	*conic.Solution
	conic.Report
	Backend string // the name of the backend that answered, where known
}

// Solve validates p, solves it on session and checks the answer on the host.
// It is the way to solve a problem whose status will be believed.
func Solve(ctx context.Context, session Session, p *conic.Problem, o Options) (*Result, error) {
	if err := p.Validate(); err != nil {
		return nil, err
	}
	solution, err := session.Solve(ctx, p, o)
	if err != nil {
		return nil, err
	}
	return &Result{Solution: solution, Report: conic.Check(p, solution, o.Tolerance)}, nil
}
