package plugins

import (
	"cmp"
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/reins/reins/backends"
)

// DefaultPatience is the default of [Command.Patience].
const DefaultPatience = 5 * time.Second

// Command says how to start a plugin.
type Command struct {
	Path string
	Args []string
	// Output receives whatever the plugin prints; nil discards it.
	Output io.Writer
	// Patience is how long the plugin may take to start, or leave health checks
	// unanswered, before it is killed. After a cancellation or at a time limit,
	// Solve waits for at most 15% of this. The plugin is killed unless it stops
	// within a fifth of this plus half the time that the solve has run.
	Patience time.Duration
	// Cooperative says that the backend always stops when asked, if only after a
	// long iteration. It is then left alive for as long as it answers health checks.
	Cooperative bool
}

// Plugin is a backend in another process. When the process fails, the solves
// in it return errors that match [backends.ErrFailed], and the next solve of
// any session starts a new one.
type Plugin struct {
	command Command

	mu      sync.Mutex
	current *process
	closed  bool
}

var errClosed = errors.New("was closed")

// Launch starts a plugin in the background. Open waits for it, and reports a
// failure to start. The caller must call Close.
func Launch(command Command) *Plugin {
	command.Patience = cmp.Or(command.Patience, DefaultPatience)
	return &Plugin{command: command, current: startProcess(command)}
}

// Open opens a session, at the cost of one round trip.
func (p *Plugin) Open(ctx context.Context) (backends.Session, error) {
	return served{p, mainService}.Open(ctx)
}

// ADMM returns the first-order solver, which the process of a [Builtin] serves as
// well. So one process can start before it is known which solver a problem needs.
func (p *Plugin) ADMM() backends.Backend { return served{p, admmService} }

// served is one of a plugin's backends.
type served struct {
	plugin  *Plugin
	service string
}

func (b served) Open(ctx context.Context) (backends.Session, error) {
	s := &session{served: b}
	if err := s.connect(ctx); err != nil {
		return nil, err
	}
	return s, nil
}

// Close kills the process and waits for it.
func (p *Plugin) Close() error {
	p.mu.Lock()
	p.closed = true
	current := p.current
	p.mu.Unlock()
	current.kill(errClosed)
	<-current.ended
	return nil
}

// process returns a process that is ready, and starts one if the last has died.
func (p *Plugin) process(ctx context.Context) (*process, error) {
	p.mu.Lock()
	// The failure of the launch goes to the first caller, and is not retried for it.
	if p.current.claimed && p.current.life.Err() != nil && !p.closed {
		p.current = startProcess(p.command)
	}
	current := p.current
	current.claimed = true
	p.mu.Unlock()
	select {
	case <-current.ready:
		return current, nil
	case <-current.life.Done():
		return nil, current.obituary()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
