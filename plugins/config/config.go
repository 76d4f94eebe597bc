package config

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/reins/reins/backends"
	"github.com/reins/reins/backends/admm"
	"github.com/reins/reins/backends/conic"
	"github.com/reins/reins/internal/files"
	"github.com/reins/reins/plugins"
)

// Options are the overrides that the command's flags stand for.
type Options struct {
	// File is the configuration file. The default is $REINS_CONFIG, or else
	// reins.yaml in the working directory or the user's configuration directory.
	File      string
	Backend   string    // takes every problem, with no fall-back
	Tolerance float64   // replaces every backend's own
	Threads   int       // the most that a built-in backend computes on
	Output    io.Writer // receives whatever plugins print; nil discards it
}

// Config is the configured backends and the router over them, which makes it
// a [backends.Backend]. It is safe for concurrent use.
type Config struct {
	backends.Router
	File string // the file that was read, if any

	settings *settings
	output   io.Writer
	general  backends.Backend // of the first route that takes every problem

	mu      sync.Mutex
	plugins map[string]*onDemand
}

// Load reads the configuration. Unknown keys, ill-typed values and unknown
// backends are errors. No process starts until a session needs it, or
// [Config.Warm] is called. The caller must call Close.
func Load(o Options) (*Config, error) {
	file := findFile(o.File)
	s, err := read(file, o)
	if err != nil {
		return nil, err
	}
	c := &Config{File: file.path, settings: s, output: o.Output, plugins: map[string]*onDemand{}}
	if err := c.checkNames(); err != nil {
		return nil, files.Named(cmp.Or(file.path, "the environment"), err)
	}
	rules := s.Routes
	switch {
	case s.Backend != "":
		if err := c.known(s.Backend); err != nil {
			return nil, err
		}
		rules, c.Demanded = []rule{{Backend: s.Backend}}, true
	case rules == nil:
		rules = []rule{{MinAdvantage: admm.LeastAdvantage, Backend: "admm"}}
		if installed("clp", s.Backends["clp"].Path) {
			rules = append(rules, rulesWithCLP()...)
		}
	}
	if !slices.ContainsFunc(rules, rule.takesAll) {
		rules = append(rules, rule{Backend: "native"})
	}
	for _, r := range rules {
		c.Routes = append(c.Routes, r.route(c.named(r.Backend)))
	}
	c.general = c.Routes[slices.IndexFunc(rules, rule.takesAll)].To.Backend
	return c, nil
}

// rulesWithCLP are explained in the package comment.
func rulesWithCLP() []rule {
	return []rule{
		{Class: conic.LP, MinVariables: 5000, MaxDegree: 2, Backend: "clp"}, // networks suit the simplex method
		{Backend: "native"},
		{Class: conic.LP, Backend: "clp"},
		{Class: conic.QP, MaxVariables: 5000, Backend: "clp"},
	}
}

// checkNames catches misspelt backends in routes and settings.
func (c *Config) checkNames() error {
	for i, r := range c.settings.Routes {
		if err := c.known(r.Backend); err != nil {
			return fmt.Errorf("routes[%d]: %w", i, err)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.settings.Backends)) {
		if err := c.known(name); err != nil {
			return fmt.Errorf("backends: %w", err)
		}
	}
	return nil
}

// standardNames are known even where they are not installed.
func standardNames() []string { return append(plugins.BuiltinNames(), "clp") }

func (c *Config) known(name string) error {
	if slices.Contains(standardNames(), name) || c.settings.Backends[name].Path != "" || isName(name) && installed(name, "") {
		return nil
	}
	return fmt.Errorf("no backend is named %q; there are %s, and any executable %sNAME beside this program or on PATH",
		name, strings.Join(c.Names(), ", "), pluginPrefix)
}

// Names lists the built-in backends, clp, and the plugins that are configured
// or can be discovered. [backends.Probe] tells which of them work here.
func (c *Config) Names() []string {
	others := discover()
	for name, e := range c.settings.Backends {
		if e.Path != "" {
			others = append(others, name)
		}
	}
	slices.Sort(others)
	names := standardNames()
	for _, name := range others {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// Named returns one backend with its settings, apart from the routes.
func (c *Config) Named(name string) (backends.Named, error) {
	if err := c.known(name); err != nil {
		return backends.Named{}, err
	}
	return c.named(name), nil
}

func (c *Config) named(name string) backends.Named {
	e := c.settings.Backends[name]
	e.Tolerance = cmp.Or(c.settings.Tolerance, e.Tolerance)
	return backends.Named{Name: name, Backend: c.backend(name), Defaults: e.options()}
}

func (c *Config) backend(name string) backends.Backend {
	builtin, isBuiltin := c.builtin(name)
	switch {
	case isBuiltin && c.settings.Isolation == "none":
		return builtin
	case name == "admm":
		return served{c.plugin("native"), true}
	}
	return served{c.plugin(name), false}
}

func (c *Config) builtin(name string) (_ plugins.Builtin, exists bool) {
	e := c.settings.Backends[name]
	builtin := plugins.Builtin{Name: name, Program: e.Path, Directory: e.Directory, Format: e.Format, Threads: c.settings.Threads}
	return builtin, slices.Contains(plugins.BuiltinNames(), name)
}

func (c *Config) plugin(name string) *onDemand {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.plugins[name] == nil {
		c.plugins[name] = &onDemand{command: func() (plugins.Command, error) { return c.command(name) }}
	}
	return c.plugins[name]
}

func (c *Config) command(name string) (command plugins.Command, err error) {
	if builtin, isBuiltin := c.builtin(name); isBuiltin {
		command, err = builtin.Command()
	} else {
		command.Args = c.settings.Backends[name].Args
		command.Path, err = locate(name, c.settings.Backends[name].Path)
	}
	command.Output, command.Patience = c.output, time.Duration(c.settings.Patience)
	return command, err
}

// Warm starts, in the background, the process of the backend that takes
// problems of any class and size. Call it before reading or building a problem.
func (c *Config) Warm() {
	if plugin, ok := c.general.(served); ok {
		_, _ = plugin.launch() // Open reports the error
	}
}

// Close ends every process that was started.
func (c *Config) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	var errs []error
	for _, plugin := range c.plugins {
		errs = append(errs, plugin.Close())
	}
	return errors.Join(errs...)
}
