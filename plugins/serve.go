package plugins

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"sync"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/go-plugin"
	"google.golang.org/grpc"

	"github.com/reins/reins/backends"
	"github.com/reins/reins/backends/conic"
	"github.com/reins/reins/internal/collector"
	"github.com/reins/reins/plugins/internal/wire"
)

// Serve is the main function of a plugin: it serves backend to the host that
// launched this process, and never returns. Nothing may be printed on stdout
// before it. The host kills the process when it is done, so clean up in each
// session's Close.
func Serve(backend backends.Backend) { serve(map[string]backends.Backend{mainService: backend}) }

func serve(byService map[string]backends.Backend) {
	if os.Getenv(cookieKey) != cookieValue {
		fmt.Fprintf(os.Stderr, "%s is a backend for reins (protocol %d), which starts it; see 'reins backends'\n", os.Args[0], ProtocolVersion)
		os.Exit(2)
	}
	collector.Tune()
	go wire.Prepare()
	go func() {
		// The host holds stdin open for as long as it lives.
		_, _ = io.Copy(io.Discard, os.Stdin)
		os.Exit(0)
	}()
	plugin.Serve(&plugin.ServeConfig{
		HandshakeConfig: handshake(),
		Plugins:         service{backends: byService}.set(),
		Logger:          hclog.New(&hclog.LoggerOptions{Level: hclog.Error}),
		GRPCServer: func(options []grpc.ServerOption) *grpc.Server {
			return grpc.NewServer(append(options,
				grpc.MaxRecvMsgSize(math.MaxInt32), // a problem's names come in one message
				grpc.StaticStreamWindowSize(windowSize), grpc.StaticConnWindowSize(windowSize),
				grpc.ReadBufferSize(bufferSize), grpc.WriteBufferSize(bufferSize))...)
		},
	})
	os.Exit(1) // it could not listen, and has said why
}

func serveSession(backend backends.Backend, stream grpc.BidiStreamingServer[wire.Request, wire.Reply]) error {
	served := &servedSession{stream: stream}
	session, err := backend.Open(stream.Context())
	if err != nil {
		return served.sendFailure(err)
	}
	return errors.Join(served.serve(session), session.Close())
}

// servedSession is the plugin's end of a session.
type servedSession struct {
	stream  grpc.BidiStreamingServer[wire.Request, wire.Reply]
	sending sync.Mutex // a backend may log from any goroutine
}

// serve receives requests until the host closes the stream. Solves run beside
// it, so that it hears a cancellation.
func (s *servedSession) serve(session backends.Session) error {
	features := wire.DescribeFeatures(session.Features())
	if err := s.send(&wire.Reply{Kind: &wire.Reply_Features{Features: features}}); err != nil {
		return err
	}
	problems := wire.NewUnpacker(s.receiveData)
	solutions := wire.NewPacker(s.sendData)
	stop := func() {} // cancels the last solve and waits for its reply
	defer func() { stop() }()
	for {
		request, err := s.stream.Recv()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		stop()
		solve := request.GetSolve()
		if solve == nil {
			continue
		}
		p, options, err := problems.Solve(solve, wire.Chunks(s.sendLog))
		if err != nil {
			return err
		}
		stop = inBackground(s.stream.Context(), func(ctx context.Context) {
			solution, err := session.Solve(ctx, p, options)
			_ = s.answer(solutions, solution, err) // a broken stream also ends Recv
		})
	}
}

// inBackground starts work, and returns a function that cancels it and waits.
func inBackground(ctx context.Context, work func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	done := make(chan struct{})
	go func() {
		work(ctx)
		close(done)
	}()
	return func() {
		cancel()
		<-done
	}
}

func (s *servedSession) answer(solutions wire.Packer, solution *conic.Solution, err error) error {
	if err == nil && solution == nil {
		err = fmt.Errorf("%w: it returned no solution and no error", backends.ErrFailed)
	}
	if err != nil {
		return s.sendFailure(err)
	}
	if err := s.send(&wire.Reply{Kind: &wire.Reply_Solution{Solution: wire.DescribeSolution(solution)}}); err != nil {
		return err
	}
	return solutions.Solution(solution)
}

func (s *servedSession) receiveData() ([]byte, error) {
	request, err := s.stream.Recv()
	return request.GetData(), err
}

func (s *servedSession) send(reply *wire.Reply) error {
	s.sending.Lock()
	defer s.sending.Unlock()
	return s.stream.Send(reply)
}

func (s *servedSession) sendData(data []byte) error {
	return s.send(&wire.Reply{Kind: &wire.Reply_Data{Data: data}})
}

func (s *servedSession) sendLog(text []byte) error {
	return s.send(&wire.Reply{Kind: &wire.Reply_Log{Log: text}})
}

func (s *servedSession) sendFailure(err error) error {
	return s.send(&wire.Reply{Kind: &wire.Reply_Failure{Failure: wire.DescribeFailure(err)}})
}
