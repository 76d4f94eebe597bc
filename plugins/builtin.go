package plugins

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"sync/atomic"

	"github.com/reins/reins/backends"
	"github.com/reins/reins/backends/admm"
	"github.com/reins/reins/backends/export"
	"github.com/reins/reins/backends/ipm"
)

// Builtin is one of the backends that come with reins, with its settings. It
// is a backend in this process, and [Builtin.Command] serves it from another.
type Builtin struct {
	Name      string `json:"name"`               // native, admm, export, csdp or sdpa
	Program   string `json:"program,omitzero"`   // of csdp and sdpa; the default is on PATH
	Directory string `json:"directory,omitzero"` // of export
	Format    string `json:"format,omitzero"`    // of export
	Threads   int    `json:"threads,omitzero"`   // of native and admm; the default is all cores
}

// BuiltinNames returns the names of the built-in backends.
func BuiltinNames() []string { return []string{"native", "admm", "export", "csdp", "sdpa"} }

// Open opens a session in this process.
func (b Builtin) Open(ctx context.Context) (backends.Session, error) {
	switch b.Name {
	case "native":
		return ipm.Backend{Threads: b.Threads}.Open(ctx)
	case "admm":
		return admm.Backend{Threads: b.Threads}.Open(ctx)
	case "export":
		return export.Backend{Directory: b.Directory, Format: b.Format}.Open(ctx)
	case "csdp":
		return export.CSDP{Path: b.Program}.Open(ctx)
	case "sdpa":
		return export.SDPA{Path: b.Program}.Open(ctx)
	}
	return nil, fmt.Errorf("no backend named %q is built in", b.Name)
}

// serveArgument, followed by a Builtin as JSON, makes a program serve it.
const serveArgument = "serve-backend"

// selfServing records that this program's main calls ServeIfChild.
var selfServing atomic.Bool

// ServeIfChild lets a program be its own plugin for the built-in backends. Call
// it first in main, or in TestMain. In the copies of the program that
// [Builtin.Command] starts it never returns, and otherwise it returns at once.
func ServeIfChild() {
	selfServing.Store(true)
	if len(os.Args) != 3 || os.Args[1] != serveArgument || os.Getenv(cookieKey) != cookieValue {
		return
	}
	var builtin Builtin
	if err := json.Unmarshal([]byte(os.Args[2]), &builtin); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(2)
	}
	serve(map[string]backends.Backend{mainService: builtin, admmService: admm.Backend{Threads: builtin.Threads}})
}

// Command returns the command that serves b: this program if it has called
// [ServeIfChild], or else the reins on PATH.
func (b Builtin) Command() (Command, error) {
	path, err := builtinServer()
	if err != nil {
		return Command{}, err
	}
	settings, err := json.Marshal(b)
	return Command{Path: path, Args: []string{serveArgument, string(settings)}, Cooperative: true}, err
}

func builtinServer() (string, error) {
	if selfServing.Load() {
		return os.Executable()
	}
	path, err := exec.LookPath("reins")
	if err != nil {
		return "", errors.New("no program can serve the built-in backends: call plugins.ServeIfChild first in main, put reins on PATH, or configure isolation: none")
	}
	return path, nil
}
