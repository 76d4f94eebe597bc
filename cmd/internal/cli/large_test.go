package cli

import (
	"errors"
	"fmt"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/reins/reins/backends/problemfile"
	"github.com/reins/reins/modeling/families"
)

func TestLargeProblems(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata/large",
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			return errors.Join(
				problemfile.Write(filepath.Join(env.WorkDir, "network.dat-s"), families.Network(1, 300)),
				problemfile.Write(filepath.Join(env.WorkDir, "quartic.dat-s"), families.Quartic(1, 12)),
				problemfile.Write(filepath.Join(env.WorkDir, "completion.dat-s"), families.Completion(1, 20)))
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"status": scriptStatus, "json": scriptJSON},
	})
}

func TestTheTickerReadsOnlyRowsOfTheLog(t *testing.T) {
	var ticker solveTicker
	fmt.Fprint(&ticker, "  11 +1.5e+00 -2.0e+00\n  12   3.1e-04   1.0e+00\n")
	fmt.Fprint(&ticker, "4844 unknowns, 11781 coordinates\niter residual\n\n")
	if got := ticker.iteration.Load(); got != 12 {
		t.Errorf("it shows iteration %d", got)
	}
}
