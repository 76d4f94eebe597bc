package plugins

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"google.golang.org/grpc"

	"github.com/reins/reins/backends"
	"github.com/reins/reins/backends/conic"
	"github.com/reins/reins/plugins/internal/wire"
)

// link is a session's stream to one process.
type link struct {
	process    *process
	stream     grpc.BidiStreamingClient[wire.Request, wire.Reply]
	hangUp     context.CancelFunc
	problems   wire.Packer
	wantsUnits bool
	sending    sync.Mutex // a cancellation is sent from another goroutine
	abandoned  bool       // the host did not wait for an answer, so the stream is out of step
}

var errOutOfTurn = errors.New("a message out of turn")

func (l *link) open(ctx context.Context, service string) (*wire.Reply, error) {
	call := sessionCall(nil)
	stream, err := l.process.conn.NewStream(ctx, &call, "/"+service+"/"+call.StreamName)
	if err != nil {
		return nil, err
	}
	l.stream = &grpc.GenericClientStream[wire.Request, wire.Reply]{ClientStream: stream}
	return l.stream.Recv()
}

// An exchange is one solve on a link.
type exchange struct {
	*link
	begun time.Time

	// working ends when the plugin has answered, and waiting when the host will wait no longer.
	working, waiting context.Context
	answered, giveUp context.CancelFunc
}

func (l *link) newExchange() *exchange {
	e := &exchange{link: l, begun: time.Now()}
	e.working, e.answered = context.WithCancel(context.Background())
	e.waiting, e.giveUp = context.WithCancel(context.Background())
	return e
}

// solve returns soon after ctx ends, whatever the plugin does.
func (l *link) solve(ctx context.Context, p *conic.Problem, o backends.Options) (*conic.Solution, error) {
	var units *conic.Units
	if l.wantsUnits {
		units = o.Units(ctx, p)
	}
	e := l.newExchange()
	l.sending.Lock() // so that a cancellation follows the problem
	defer context.AfterFunc(ctx, e.interrupt)()
	err := e.transfer(func() error { return l.send(p, units, o) })
	l.sending.Unlock()
	if err != nil && !errors.Is(err, io.EOF) { // after EOF, Recv has the cause
		e.answered()
		return e.failed(err)
	}
	return e.receive(p, o.Log)
}

// send begins a solve. The units may be nil.
func (l *link) send(p *conic.Problem, units *conic.Units, o backends.Options) error {
	if err := l.stream.Send(&wire.Request{Kind: &wire.Request_Solve{Solve: wire.DescribeSolve(p, units, o)}}); err != nil {
		return err
	}
	if err := l.problems.Problem(p); err != nil || units == nil {
		return err
	}
	return l.problems.Units(units)
}

// receive returns the plugin's answer to p.
func (e *exchange) receive(p *conic.Problem, log io.Writer) (*conic.Solution, error) {
	reply, err := e.await(log)
	switch {
	case err != nil:
		return e.failed(err)
	case reply.GetFailure() != nil:
		return nil, reply.GetFailure().Err()
	case reply.GetSolution() == nil:
		return e.failed(errOutOfTurn)
	}
	var solution *conic.Solution
	err = e.transfer(func() (err error) {
		solution, err = wire.NewUnpacker(e.receiveData).Solution(reply.GetSolution(), p)
		return err
	})
	if err != nil {
		return e.failed(err)
	}
	return solution, nil
}

// transfer moves a problem or a solution. Hanging up is the only way to cut that short.
func (e *exchange) transfer(move func() error) error {
	finished := context.AfterFunc(e.waiting, e.hangUp)
	err := move()
	if !finished() {
		e.abandoned = true
	}
	return err
}

// failed ends a broken exchange. It is the plugin's fault unless the host gave up.
func (e *exchange) failed(err error) (*conic.Solution, error) {
	if e.abandoned {
		return noAnswer(), nil
	}
	return nil, e.process.fail(err)
}

// await passes on the log until another reply comes. If the host gives up first,
// the reply is still awaited in the background, to see that the plugin does stop.
func (e *exchange) await(log io.Writer) (*wire.Reply, error) {
	type message struct {
		reply *wire.Reply
		err   error
	}
	messages := make(chan message)
	go func() {
		for last := false; !last; {
			reply, err := e.stream.Recv()
			if _, isLog := reply.GetKind().(*wire.Reply_Log); !isLog {
				last = true
				e.answered()
			}
			select {
			case messages <- message{reply, err}:
			case <-e.waiting.Done():
				if last {
					e.hangUp()
				}
			}
		}
	}()
	for {
		select {
		case <-e.waiting.Done():
			e.abandoned = true
			return nil, e.waiting.Err()
		case m := <-messages:
			text, isLog := m.reply.GetKind().(*wire.Reply_Log)
			if !isLog {
				return m.reply, m.err
			}
			if log != nil {
				_, _ = log.Write(text.Log)
			}
		}
	}
}

// interrupt asks for the best iterate. The host waits for it about as long as the
// solve has run, so that a short deadline stays short, and never for a second at the
// default patience. A plugin that goes on for much longer is killed.
func (e *exchange) interrupt() {
	go func() { // a stopped plugin blocks the send
		e.sending.Lock()
		defer e.sending.Unlock()
		if e.working.Err() == nil {
			_ = e.stream.Send(&wire.Request{Kind: &wire.Request_Cancel{Cancel: &wire.Cancel{}}})
		}
	}()
	elapsed, moment := time.Since(e.begun), e.process.moment()
	time.AfterFunc(min(max(elapsed, moment/20), moment*3/4), e.giveUp)

	grace := moment + min(elapsed/2, time.Minute)
	if !e.process.command.Cooperative && elapse(e.working, grace) {
		e.process.kill(fmt.Errorf("did not stop within %v of being asked and was killed", grace.Round(100*time.Millisecond)))
	}
}

func (l *link) sendData(data []byte) error {
	return l.stream.Send(&wire.Request{Kind: &wire.Request_Data{Data: data}})
}

func (l *link) receiveData() ([]byte, error) {
	reply, err := l.stream.Recv()
	if err == nil && len(reply.GetData()) == 0 {
		err = errors.New("less data than its sizes announce")
	}
	return reply.GetData(), err
}
