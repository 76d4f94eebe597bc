package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/reins/reins/backends"
)

// solvers holds the flags that choose backends, and what was opened for them.
type solvers struct {
	configFile  string
	backendName string
	tolerance   float64

	sessions []backends.Session
}

// addBackendFlags gives --backend and --tolerance to a command that solves.
// [app.backend] and [app.session] apply them.
func (a *app) addBackendFlags(cmd *cobra.Command) {
	cmd.Flags().StringVar(&a.backendName, "backend", "", "`name` of the backend to use, in place of routing and with no fall-back")
	cmd.Flags().Float64Var(&a.tolerance, "tolerance", 0, "relative accuracy of each conic solve (default 1e-8)")
}

// backend returns the configured backend. No process starts until it is needed.
func (a *app) backend() (backends.Backend, error) {
	return nil, errors.New("no backend is built in")
}

// session opens a session of the configured backend, which closes when the command ends.
func (a *app) session(ctx context.Context) (backends.Session, error) {
	backend, err := a.backend()
	if err != nil {
		return nil, err
	}
	session, err := backend.Open(ctx)
	if err != nil {
		return nil, err
	}
	a.sessions = append(a.sessions, session)
	return session, nil
}

func (a *app) closeBackends() {
	for _, session := range a.sessions {
		_ = session.Close() // the result is already printed
	}
}
