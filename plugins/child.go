package plugins

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/hashicorp/go-plugin"

	"github.com/reins/reins/internal/proc"
	"github.com/reins/reins/plugins/internal/wire"
)

// child is go-plugin's runner for a process. Unlike the default one it ties
// the plugin to the host's life, keeps the host's stdin from it, and never
// lets its output block it.
type child struct {
	process   *process
	env       []string // go-plugin's variables
	socketDir string   // which only this user can enter

	running  *proc.Process
	greeting string // the first line of stdout
}

// Start runs the command and waits for its greeting.
func (c *child) Start(context.Context) error {
	p := c.process
	cmd := exec.Command(p.command.Path, p.command.Args...)
	// A host that is a plugin itself must not pass on its own host's settings.
	inherited := slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "PLUGIN_") })
	cmd.Env = slices.Concat(inherited, c.env)
	greeting := make(chan string, 1)
	cmd.Stdout, cmd.Stderr = &firstLine{found: greeting, rest: &p.output}, &p.output
	if _, err := cmd.StdinPipe(); err != nil { // open until the child ends, or the host does
		return err
	}
	running, err := proc.Start(cmd)
	if err != nil {
		return err
	}
	c.running = running
	context.AfterFunc(p.life, running.Kill)
	wire.Prepare()
	select {
	case c.greeting = <-greeting:
	case <-running.Done():
		if len(greeting) == 0 {
			return fmt.Errorf("it ended with %v", cmd.ProcessState)
		}
		c.greeting = <-greeting
	}
	if err := checkGreeting(c.greeting); err != nil {
		return err
	}
	go func() {
		<-running.Done()
		cause := fmt.Errorf("died with %v", cmd.ProcessState)
		if status, ok := cmd.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signal() == syscall.SIGKILL {
			cause = fmt.Errorf("%w, which is also how a lack of memory shows", cause)
		}
		p.kill(cause)
	}()
	return nil
}

// checkGreeting explains the two usual faults better than go-plugin does.
func checkGreeting(line string) error {
	fields := strings.Split(line, "|")
	if len(fields) < 5 || fields[0] != strconv.Itoa(plugin.CoreProtocolVersion) {
		return fmt.Errorf("it printed %.200q on stdout in place of the handshake", strings.TrimSpace(line))
	}
	if fields[1] != strconv.Itoa(ProtocolVersion) {
		return fmt.Errorf("it speaks protocol %.20s and this program speaks %d; rebuild the older one", fields[1], ProtocolVersion)
	}
	return nil
}

// PluginToHost refuses an address that other users could reach.
func (c *child) PluginToHost(network, address string) (string, string, error) {
	inSocketDir := network == "unix" && filepath.Dir(address) == filepath.Clean(c.socketDir)
	if inSocketDir || usesTCP && network == "tcp" && strings.HasPrefix(address, "127.0.0.1:") {
		return network, address, nil
	}
	return "", "", errors.New("it does not listen in " + plugin.EnvUnixSocketDir)
}

func (c *child) HostToPlugin(network, address string) (string, string, error) {
	return network, address, nil
}

func (c *child) Stdout() io.ReadCloser           { return io.NopCloser(strings.NewReader(c.greeting)) }
func (c *child) Stderr() io.ReadCloser           { return io.NopCloser(strings.NewReader("")) }
func (c *child) Name() string                    { return c.process.command.Path }
func (c *child) ID() string                      { return c.process.command.Path }
func (c *child) Diagnose(context.Context) string { return "" }

// Wait and Kill let go-plugin follow the process's life, but not decide it.
func (c *child) Wait(context.Context) error {
	<-c.process.ended
	return nil
}

func (c *child) Kill(context.Context) error { return nil }

func (c *child) removeSocket() { _ = os.RemoveAll(c.socketDir) }

// reap kills the child, if it started, and waits for it.
func (c *child) reap() {
	if c.running != nil {
		c.running.Kill()
	}
}

// maxLine bounds what is kept of one line of a plugin's output.
const maxLine = 4 << 10

// firstLine is a writer that delivers its first line and passes on the rest.
type firstLine struct {
	line  []byte
	found chan<- string // nil once used
	rest  io.Writer
}

func (f *firstLine) Write(data []byte) (int, error) {
	if f.found == nil {
		return f.rest.Write(data)
	}
	head, tail, complete := bytes.Cut(data, []byte("\n"))
	if f.line = append(f.line, head...); complete || len(f.line) > maxLine {
		f.found <- string(f.line)
		f.found = nil
	}
	_, err := f.rest.Write(tail)
	return len(data), err
}
