// Package proc runs child processes that end with their parent, even when the
// parent is killed. A child is out of reach of the terminal's Ctrl-C, so that
// the parent decides how it stops, and its own children are killed with it.
package proc

import (
	"context"
	"errors"
	"os/exec"
	"runtime"
	"sync"
	"time"
)

// outputDelay bounds the wait for output pipes that a grandchild holds open.
const outputDelay = time.Second

// Process is a running child.
type Process struct {
	killGroup func() // at most once, so never a process group that was reused
	done      chan struct{}
	err       error
}

// Start starts cmd, and owns its SysProcAttr, its WaitDelay and the wait for it.
func Start(cmd *exec.Cmd) (*Process, error) {
	cmd.WaitDelay = outputDelay
	p := &Process{done: make(chan struct{})}
	started := make(chan error)
	go func() {
		// Linux signals a child when the thread that started it ends, so that
		// thread is kept for as long as the child lives.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		killGroup, err := startGroup(cmd)
		if err != nil {
			started <- err
			return
		}
		p.killGroup = sync.OnceFunc(killGroup)
		started <- nil
		if err := cmd.Wait(); !errors.Is(err, exec.ErrWaitDelay) {
			p.err = err
		}
		p.killGroup()
		close(p.done)
	}()
	if err := <-started; err != nil {
		return nil, err
	}
	return p, nil
}

// Done is closed once the child has ended and its output has been copied.
func (p *Process) Done() <-chan struct{} { return p.done }

// Wait waits for the child and returns what [exec.Cmd.Wait] would.
func (p *Process) Wait() error {
	<-p.done
	return p.err
}

// Kill ends the child and its descendants, and waits for the child.
func (p *Process) Kill() {
	p.killGroup()
	<-p.done
}

// Run runs cmd to its end, as [exec.Cmd.Run] does. If ctx ends first it kills
// the child and returns ctx.Err().
func Run(ctx context.Context, cmd *exec.Cmd) error {
	p, err := Start(cmd)
	if err != nil {
		return err
	}
	select {
	case <-p.done:
		return p.err
	case <-ctx.Done():
		p.Kill()
		return ctx.Err()
	}
}
