package backends

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/reins/reins/backends/conic"
	"github.com/reins/reins/backends/internal/reform"
)

// ErrFailed marks an error that is the backend's fault and not the problem's,
// such as a process that died. Test for it with [errors.Is].
var ErrFailed = errors.New("backend failed")

// Backend solves or exports conic problems. It is safe for concurrent use.
type Backend interface {
	// Open fails when the backend cannot work here, and then says what to install.
	Open(ctx context.Context) (Session, error)
}

// Session solves problems one after another, on one goroutine at a time, and
// may keep what it learned from one for the next.
type Session interface {
	Features() conic.Features
	// Solve takes a valid problem within the session's features, and returns a
	// solution that the caller may keep. When ctx ends it returns its best
	// iterate. An error means bad input or a dead process; infeasibility is not
	// an error.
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

	// Budget is the number of iterations beyond which another backend would be
	// cheaper. A backend may stop as stalled once it sees that it will need more.
	Budget int
	// Partial lets [Solve] leave the multiplier of a large sparse block on its
	// cliques, as a [conic.Partial], instead of filling in the whole matrix.
	Partial bool

	forms *reform.Choice // that a router has already weighed

	// The host finds the units of a problem once, for its check and for the backend.
	unitsOf *conic.Problem
	units   *unitFit
}

// Limit returns a context that also ends after the time limit, if there is one.
func (o Options) Limit(ctx context.Context) (context.Context, context.CancelFunc) {
	if o.TimeLimit > 0 {
		return context.WithTimeout(ctx, o.TimeLimit)
	}
	return ctx, func() {}
}

// Validate reports a tolerance or a number of iterations that makes no sense.
func (o Options) Validate() error {
	if !(o.Tolerance >= 0 && o.Tolerance < 1) {
		return fmt.Errorf("the tolerance %g is not between 0 and 1", o.Tolerance)
	}
	if o.MaxIterations < 0 {
		return fmt.Errorf("the limit of %d iterations is negative", o.MaxIterations)
	}
	return nil
}

// or returns o with its zero fields taken from defaults.
func (o Options) or(defaults Options) Options {
	return Options{
		Tolerance:     cmp.Or(o.Tolerance, defaults.Tolerance),
		MaxIterations: cmp.Or(o.MaxIterations, defaults.MaxIterations),
		TimeLimit:     cmp.Or(o.TimeLimit, defaults.TimeLimit),
		Log:           cmp.Or(o.Log, defaults.Log),
		Budget:        cmp.Or(o.Budget, defaults.Budget),
		Partial:       o.Partial,
		forms:         o.forms,
		unitsOf:       o.unitsOf,
		units:         o.units,
	}
}

// Named is a backend with a name for messages, and settings of its own.
type Named struct {
	Name     string
	Backend  Backend
	Defaults Options // for the fields that a caller leaves zero
}
