package plugins

import (
	"context"

	"github.com/hashicorp/go-plugin"
	"google.golang.org/grpc"

	"github.com/reins/reins/backends"
	"github.com/reins/reins/plugins/internal/wire"
)

// ProtocolVersion is the version of backend.proto. A host and a plugin work
// together when theirs are equal.
const ProtocolVersion = 1

const (
	cookieKey   = "REINS_PLUGIN"
	cookieValue = "conic-backend"

	// A fixed flow-control window spares gRPC's pings to estimate one, and
	// bounds the data in flight.
	windowSize = 4 << 20
	bufferSize = 128 << 10
)

func handshake() plugin.HandshakeConfig {
	return plugin.HandshakeConfig{ProtocolVersion: ProtocolVersion, MagicCookieKey: cookieKey, MagicCookieValue: cookieValue}
}

// The gRPC names under which a process serves backends. Every plugin has the first.
const (
	mainService = "reins.backend.v1.Backend"
	admmService = "reins.backend.v1.ADMM" // see [Plugin.ADMM]
)

// sessionCall describes the one call of the Backend service.
func sessionCall(backend backends.Backend) grpc.StreamDesc {
	handler := func(_ any, stream grpc.ServerStream) error {
		return serveSession(backend, &grpc.GenericServerStream[wire.Request, wire.Reply]{ServerStream: stream})
	}
	return grpc.StreamDesc{StreamName: "Session", ServerStreams: true, ClientStreams: true, Handler: handler}
}

// service adapts the Backend service to go-plugin. The host's has no backends.
type service struct {
	plugin.NetRPCUnsupportedPlugin
	backends map[string]backends.Backend // by gRPC name
}

func (s service) set() plugin.PluginSet { return plugin.PluginSet{"backend": s} }

func (s service) GRPCServer(_ *plugin.GRPCBroker, grpcServer *grpc.Server) error {
	for name, backend := range s.backends {
		description := grpc.ServiceDesc{ServiceName: name, Streams: []grpc.StreamDesc{sessionCall(backend)}}
		grpcServer.RegisterService(&description, nil)
	}
	return nil
}

func (service) GRPCClient(_ context.Context, _ *plugin.GRPCBroker, conn *grpc.ClientConn) (any, error) {
	return conn, nil
}
