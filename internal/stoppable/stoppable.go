// Package stoppable lets a caller leave long work as soon as a context ends, even
// in the middle of a sort, a factorization or a blocked read. The work runs on a
// goroutine of its own, which goes on until it next reads, writes or looks.
package stoppable

import (
	"context"
	"io"
	"time"
)

// grace is short enough that a stop still takes effect within a second.
const grace = 400 * time.Millisecond

// Linger returns a context that ends a moment after ctx, and for the same cause.
// It is for work that is worth finishing unless it is very large.
func Linger(ctx context.Context) (_ context.Context, release func()) {
	if ctx.Done() == nil {
		return ctx, func() {}
	}
	later, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() {
		time.AfterFunc(grace, func() { cancel(context.Cause(ctx)) })
	})
	return later, func() {
		stop()
		cancel(nil)
	}
}

// Call returns the results of work, or the cause of ctx's end if that comes first.
func Call[T any](ctx context.Context, work func() (T, error)) (T, error) {
	if ctx.Done() == nil {
		return work()
	}
	type outcome struct {
		value T
		err   error
	}
	done := make(chan outcome, 1)
	if ctx.Err() == nil {
		go func() {
			value, err := work()
			done <- outcome{value, err}
		}()
	}
	select {
	case o := <-done:
		return o.value, o.err
	case <-ctx.Done():
		var none T
		return none, context.Cause(ctx)
	}
}

// Soon is [Call] on a context that [Linger]s, which work is given too. If it gives
// up, the error is that of ctx.
func Soon[T any](ctx context.Context, work func(context.Context) (T, error)) (T, error) {
	later, release := Linger(ctx)
	defer release()
	value, err := Call(later, func() (T, error) { return work(later) })
	if err != nil && later.Err() != nil {
		err = ctx.Err()
	}
	return value, err
}

// Write passes on to w what content writes, until ctx ends. It does not touch w
// after it has returned.
func Write(ctx context.Context, w io.Writer, content func(io.Writer) error) error {
	source, sink := io.Pipe()
	defer source.Close()
	defer context.AfterFunc(ctx, func() { sink.CloseWithError(context.Cause(ctx)) })()
	go func() { sink.CloseWithError(content(sink)) }()
	if _, err := io.Copy(w, source); err != nil {
		return err
	}
	return context.Cause(ctx)
}
