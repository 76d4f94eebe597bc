package plugins

import (
	"context"
	"errors"
	"io"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/reins/reins/backends"
	"github.com/reins/reins/backends/conic"
	"github.com/reins/reins/plugins/internal/wire"
)

// session is the host's end of a session. It outlives the plugin's processes.
type session struct {
	served
	features conic.Features
	link     *link
}

func (s *session) connect(ctx context.Context) error {
	process, err := s.plugin.process(ctx)
	if err != nil {
		return err
	}
	streamCtx, hangUp := context.WithCancel(process.life)
	l := &link{process: process, hangUp: hangUp}
	l.problems = wire.NewPacker(l.sendData)
	detach := context.AfterFunc(ctx, hangUp)
	reply, err := l.open(streamCtx, s.service)
	switch {
	case !detach():
		err = ctx.Err()
	case err != nil:
		err = process.fail(err)
	case reply.GetFailure() != nil:
		err = reply.GetFailure().Err()
	case reply.GetFeatures() == nil:
		err = process.fail(errOutOfTurn)
	default:
		s.link, s.features = l, reply.GetFeatures().Features()
		l.wantsUnits = reply.GetFeatures().GetUnits()
		return nil
	}
	hangUp()
	return err
}

func (s *session) Features() conic.Features { return s.features }

func (s *session) Solve(ctx context.Context, p *conic.Problem, o backends.Options) (*conic.Solution, error) {
	if ctx.Err() != nil {
		return noAnswer(), nil
	}
	limited, release := o.Limit(ctx)
	defer release()
	solution, err := s.solve(limited, p, o)
	if err == nil && solution.Stop == conic.StopCancelled && ctx.Err() == nil {
		solution.Stop = conic.StopLimit // the cancellation enforced the time limit
	}
	return solution, err
}

func (s *session) solve(ctx context.Context, p *conic.Problem, o backends.Options) (*conic.Solution, error) {
	var err error
	if s.link.abandoned || s.link.process.life.Err() != nil {
		err = s.connect(ctx)
	}
	if err != nil && ctx.Err() != nil {
		return noAnswer(), nil
	}
	if err != nil {
		return nil, err
	}
	// A plugin would misread the rows of a cone that it has never heard of.
	if err := s.features.Admit("the backend", p); err != nil {
		return nil, err
	}
	return s.link.solve(ctx, p, o)
}

// noAnswer is the result of a solve that was stopped before the plugin replied.
func noAnswer() *conic.Solution {
	return &conic.Solution{Stop: conic.StopCancelled, Claim: conic.Unknown, Detail: "it was stopped before the plugin answered"}
}

// Close waits, briefly, for the plugin to close its end.
func (s *session) Close() error {
	l := s.link
	if l.abandoned {
		return nil
	}
	defer l.hangUp()
	defer time.AfterFunc(l.process.moment(), l.hangUp).Stop()
	l.sending.Lock()
	defer l.sending.Unlock()
	_ = l.stream.CloseSend() // Recv has the error
	if _, err := l.stream.Recv(); status.Code(err) == codes.Unknown && !errors.Is(err, io.EOF) {
		return errors.New(status.Convert(err).Message())
	}
	return nil
}
