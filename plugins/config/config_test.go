package config

import (
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/reins/reins/backends"
	"github.com/reins/reins/backends/backendtest"
	"github.com/reins/reins/backends/conic"
	"github.com/reins/reins/modeling/families"
	"github.com/reins/reins/plugins"
)

// TestMain hides the user's own configuration and plugins.
func TestMain(m *testing.M) {
	plugins.ServeIfChild()
	for _, pair := range os.Environ() {
		name, _, _ := strings.Cut(pair, "=")
		if strings.HasPrefix(name, "REINS_") || slices.Contains([]string{"PATH", "HOME", "XDG_CONFIG_HOME", "APPDATA"}, name) {
			_ = os.Unsetenv(name)
		}
	}
	os.Exit(m.Run())
}

func write(t *testing.T, path, text string) string {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o700); err != nil {
		t.Fatal(err)
	}
	return path
}

func withFile(t *testing.T, text string) Options {
	return Options{File: write(t, filepath.Join(t.TempDir(), "c.yaml"), text)}
}

func load(t *testing.T, o Options) *Config {
	t.Helper()
	c, err := Load(o)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = c.Close() })
	return c
}

func routes(c *Config) string {
	var described []string
	for _, route := range c.Routes {
		described = append(described, route.Condition()+": "+route.To.Name)
	}
	return strings.Join(described, "; ")
}

func requireError(t *testing.T, o Options, want string) {
	t.Helper()
	if _, err := Load(o); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
		t.Errorf("got %v, want one line with %q", err, want)
	}
}

func TestEveryKeyIsRead(t *testing.T) {
	c := load(t, withFile(t, `
isolation: none
patience: 1m
routes:
  - {class: lp, min_variables: 1, max_variables: 2, min_rows: 3, max_rows: 4, backend: clp}
  - {min_block: 5, max_block: 6, min_nonzeros: 7, max_nonzeros: 8, min_degree: 1, max_degree: 2, backend: export}
  - {backend: my-solver}
backends:
  export: {directory: Problems.d, format: mps}
  my-solver: {path: MySolver, args: [--Fast], tolerance: 1e-6, max_iterations: 9, time_limit: 30s}
`))
	want := "lp, variables >= 1, variables <= 2, rows >= 3, rows <= 4: clp; " +
		"block >= 5, block <= 6, nonzeros >= 7, nonzeros <= 8, degree >= 1, degree <= 2: export; any problem: my-solver"
	if routes(c) != want {
		t.Errorf("the routes are %s", routes(c))
	}
	if export := c.Routes[1].To.Backend; export != (plugins.Builtin{Name: "export", Directory: "Problems.d", Format: "mps"}) {
		t.Errorf("export is %+v", export)
	}
	if o := c.Routes[2].To.Defaults; o != (backends.Options{Tolerance: 1e-6, MaxIterations: 9, TimeLimit: 30 * time.Second}) {
		t.Errorf("the options are %+v", o)
	}
	command, _ := c.plugins["my-solver"].command()
	if !reflect.DeepEqual(command, plugins.Command{Args: []string{"--Fast"}, Patience: time.Minute}) {
		t.Errorf("the command is %+v", command)
	}
}

func TestNativeEndsRoutesThatLeaveProblemsOver(t *testing.T) {
	for text, want := range map[string]string{
		"routes: []":                          "any problem: native",
		"routes: [{class: lp, backend: clp}]": "lp: clp; any problem: native",
		"routes: [{backend: clp}]":            "any problem: clp",
	} {
		if got := routes(load(t, withFile(t, text))); got != want {
			t.Errorf("%s gives %s", text, got)
		}
	}
}

// Left to itself, viper would accept most of these.
func TestMistakesAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		"isolaton: none":                              `c.yaml: line 1: unknown key "isolaton"`,
		"isolaton:":                                   `unknown key "isolaton"`,
		"bakends: {}":                                 `unknown key "bakends"`,
		"Isolation: none":                             `unknown key "Isolation"`,
		"backends.native.tolerance: 1e-6":             `unknown key "backends.native.tolerance"`,
		"backends:\n  native:\n    accuracy:":         `line 3: backends.native: unknown key "accuracy"`,
		"backends: {native: {}, native: {}}":          `"native" is given twice`,
		"backends: {natve: {}}":                       `no backend is named "natve"`,
		"backends: {Mine: {path: x}}":                 "only lower-case",
		"backends: {my.solver: {path: x}}":            "only lower-case",
		"backends: {native: {time_limit: 30}}":        "time_limit: expected a duration with its unit",
		"backends: {native: {time_limit: -1s}}":       "expected a duration",
		"backends: {native: {max_iterations: 2.9}}":   "expected a whole number, found 2.9",
		"backends: {native: {max_iterations: true}}":  "expected a whole number",
		"backends: {native: {tolerance: tight}}":      "expected a finite number",
		"backends: {native: {tolerance: -1}}":         "backends.native: the tolerance -1",
		"backends: {native: {directory: d}}":          "of export only",
		"backends: {native: {path: p}}":               "takes no path",
		"backends: {export: {format: lp}}":            `format is "lp"`,
		"backends: {mine: {path: p, args: one}}":      "expected a list",
		"isolation: thread":                           `isolation is "thread"`,
		"routes: {backend: native}":                   "expected a list",
		"routes: [{class: lp}]":                       "routes[0]: a route needs a backend",
		"routes: [{class: LP, backend: native}]":      `class is "LP"`,
		"routes: [{minRows: 1, backend: native}]":     `unknown key "minRows"`,
		"routes: [{min_rows: -1, backend: native}]":   "negative",
		"routes: [{backend: ../../bin/sh}]":           "no backend is named",
		"routes: [{backend: native}, {backend: cpl}]": `routes[1]: no backend is named "cpl"`,
		"routes: [": "not valid",
		"routes: [{min_rows: 2, max_rows: 1, backend: native}]": "nothing matches",
	} {
		requireError(t, withFile(t, text), want)
	}
	requireError(t, Options{File: "missing.yaml"}, "missing.yaml: ")
	requireError(t, Options{Backend: "mosek"}, "there are native, admm, export, csdp, sdpa, clp, and any")
	requireError(t, Options{Tolerance: 2}, "not between 0 and 1")
}

func TestMistakesInTheEnvironment(t *testing.T) {
	for pair, want := range map[string]string{
		"REINS_BACKENDS_NATIVE_ACCURACY=1e-6":      "REINS_BACKENDS_NATIVE_ACCURACY: expected REINS_BACKENDS_NAME_KEY",
		"REINS_BACKENDS_NATVE_TOLERANCE=1e-6":      `no backend is named "natve"`,
		"REINS_BACKENDS_NATIVE_MAX_ITERATIONS=2.9": "MAX_ITERATIONS: expected a whole number",
		"REINS_PATIENCE=30":                        "REINS_PATIENCE: expected a duration",
		"REINS_ISOLATION=maybe":                    `the environment: isolation is "maybe"`,
		"REINS_ROUTES=[{kind: lp}]":                `unknown key "kind"`,
	} {
		t.Run(pair, func(t *testing.T) {
			name, value, _ := strings.Cut(pair, "=")
			t.Setenv(name, value)
			requireError(t, Options{}, want)
		})
	}
}

func TestPrecedence(t *testing.T) {
	o := withFile(t, `
routes: [{class: lp, backend: csdp}, {backend: sdpa}]
backends: {native: {tolerance: 1e-3, max_iterations: 7}, my-solver: {path: p}}`)
	expect := func(name string, want backends.Options, wantRoutes string) {
		t.Helper()
		c := load(t, o)
		if got := c.named(name).Defaults; got != want || routes(c) != wantRoutes {
			t.Errorf("got %+v and %s", got, routes(c))
		}
	}
	expect("native", backends.Options{Tolerance: 1e-3, MaxIterations: 7}, "lp: csdp; any problem: sdpa")

	t.Setenv("REINS_CORPUS", "not a setting")
	t.Setenv("REINS_BACKENDS_NATIVE_TOLERANCE", "1e-4")
	t.Setenv("REINS_BACKENDS_CSDP_TIME_LIMIT", "2s") // a key that only the environment has
	t.Setenv("REINS_BACKENDS_MY_SOLVER_MAX_ITERATIONS", "3")
	t.Setenv("REINS_ROUTES", "[{min_block: 9, backend: export}]")
	expect("native", backends.Options{Tolerance: 1e-4, MaxIterations: 7}, "block >= 9: export; any problem: native")
	expect("csdp", backends.Options{TimeLimit: 2 * time.Second}, "block >= 9: export; any problem: native")
	expect("my-solver", backends.Options{MaxIterations: 3}, "block >= 9: export; any problem: native")

	t.Setenv("REINS_TOLERANCE", "1e-5")
	t.Setenv("REINS_BACKEND", "sdpa")
	expect("native", backends.Options{Tolerance: 1e-5, MaxIterations: 7}, "any problem: sdpa")

	o.Tolerance, o.Backend = 1e-6, "csdp"
	expect("native", backends.Options{Tolerance: 1e-6, MaxIterations: 7}, "any problem: csdp")
}

func TestWhichFileIsRead(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, variable := range []string{"HOME", "APPDATA"} {
		t.Setenv(variable, t.TempDir())
	}
	user, err := os.UserConfigDir()
	if err != nil {
		t.Fatal(err)
	}
	for _, path := range []string{filepath.Join(user, "reins.yaml"), filepath.Join(user, "reins", "reins.yaml"), "reins.yaml"} {
		write(t, path, "# nothing yet\n")
		if c := load(t, Options{}); c.File != path || routes(c) != "advantage >= 250: admm; any problem: native" {
			t.Errorf("read %s, with the routes %s; want %s", c.File, routes(c), path)
		}
	}
	t.Setenv("REINS_CONFIG", write(t, "other.yaml", "routes:\nbackends: {native: }"))
	if c := load(t, Options{}); c.File != "other.yaml" {
		t.Errorf("read %s", c.File)
	}
}

func TestWorkingDirectoryNamesNoExecutables(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, entry := range []string{"mine: {path: ./mine}", "csdp: {path: sh}", "clp: {args: [x]}"} {
		write(t, "reins.yaml", "backends: {"+entry+"}")
		requireError(t, Options{}, "may not name executables")
		load(t, Options{File: "reins.yaml"})
	}
}

func TestDiscovery(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the plugins here are shell scripts")
	}
	t.Chdir(t.TempDir())
	bin := t.TempDir()
	t.Setenv("PATH", bin+":.")
	serve := "#!/bin/sh\nexec '" + os.Args[0] + `' serve-backend '{"name": "native"}'`
	write(t, filepath.Join(bin, "reins-backend-found"), serve)
	write(t, "reins-backend-lying-around", serve)
	o := withFile(t, "backends: {near: {path: tools/solver}}")
	write(t, filepath.Join(filepath.Dir(o.File), "tools", "solver"), serve)

	c := load(t, o)
	if names := c.Names(); !slices.Equal(names, []string{"native", "admm", "export", "csdp", "sdpa", "clp", "found", "near"}) {
		t.Errorf("the backends are %v", names)
	}
	backendtest.Agree(t, backendtest.Cases()[0].Problem, c.named("found"), c.named("near"), c.named("native"))
	if _, err := backends.Probe(t.Context(), c.named("clp").Backend); err == nil || !strings.Contains(err.Error(), "-tags clp") {
		t.Errorf("a missing clp gave %v", err)
	}

	write(t, filepath.Join(bin, "reins-backend-clp"), serve)
	c = load(t, Options{})
	network, general := families.Flow(1, 5000), families.Flow(1, 5000)
	general.A = conic.NewColumns(general.A.Rows, 5000, append(general.A.Entries(), conic.Entry{Row: 7, Col: 0, Value: 1}))
	for p, toCLP := range map[*conic.Problem]bool{network: true, general: false} {
		if first := c.Explain(t.Context(), p)[1]; (first.Obstacle == "") != toCLP {
			t.Errorf("a large LP of degree %d: %+v", backends.SizeOf(p).Degree, first)
		}
	}
	for _, route := range c.Routes {
		if features, err := backends.Probe(t.Context(), route.To.Backend); err != nil || !features.Solves {
			t.Errorf("a default route goes to %s: %v", route.To.Name, err)
		}
	}
}

func TestProcessesStartOnDemand(t *testing.T) {
	c := load(t, withFile(t, "routes: [{class: sdp, backend: export}, {backend: native}]"))
	running := func() (names []string) {
		for name, d := range c.plugins {
			if d.plugin != nil {
				names = append(names, name)
			}
		}
		return names
	}
	session, err := c.Open(t.Context())
	if err != nil || running() != nil {
		t.Fatalf("opening gave %v and started %v", err, running())
	}
	c.Warm()
	if !slices.Equal(running(), []string{"native"}) {
		t.Errorf("warming started %v", running())
	}
	result, err := backends.Solve(t.Context(), session, backendtest.Cases()[0].Problem, backends.Options{})
	if err != nil || result.Status != conic.Optimal || len(running()) != 1 {
		t.Errorf("got %+v and %v, with %v running", result, err, running())
	}
	features, err := backends.Probe(t.Context(), c.named("admm").Backend)
	if err != nil || features.Method != conic.FirstOrder || len(running()) != 1 {
		t.Errorf("admm gave %+v and %v, with %v running", features, err, running())
	}
}
