package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/reins/reins/internal/proc"
)

// repeatSeconds is the total time after which a program is not run again.
const repeatSeconds = 3

// An execution is one run of a program.
type execution struct {
	seconds        float64 // wall time of the whole process
	peak           int64   // bytes resident; see peakMemory
	status         int
	timedOut       bool // stopped at -limit
	stdout, stderr string
}

// execute runs a program once, in the scratch folder, with all cores and
// OpenBLAS's own choice of kernels. Its exit status is no error. Weighing it samples its memory.
func (b *bench) execute(program string, args []string, weigh bool) (execution, error) {
	path, err := exec.LookPath(program)
	if err != nil {
		return execution{}, fmt.Errorf("%w: %s is not installed", errSkipped, program)
	}
	if path, err = filepath.Abs(path); err != nil {
		return execution{}, err
	}
	var stdout, stderr strings.Builder
	cmd := exec.Command(path, args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = b.scratch, &stdout, &stderr
	cmd.Env = slices.DeleteFunc(os.Environ(), func(setting string) bool {
		return strings.HasPrefix(setting, "OPENBLAS_") || strings.HasPrefix(setting, "OMP_NUM_THREADS=")
	})
	ctx, cancel := context.WithTimeout(b.ctx, b.limit)
	defer cancel()

	start := time.Now()
	child, err := proc.Start(cmd)
	if err != nil {
		return execution{}, err
	}
	keep := context.AfterFunc(ctx, child.Kill)
	var peak int64
	if weigh {
		peak = peakMemory(cmd.Process.Pid, child.Done())
	}
	<-child.Done()
	return execution{
		seconds: time.Since(start).Seconds(), peak: peak, status: cmd.ProcessState.ExitCode(),
		timedOut: !keep(), stdout: stdout.String(), stderr: stderr.String(),
	}, b.ctx.Err()
}

// fastest executes a program up to -repeat times and returns the fastest run.
// Only the first is disturbed by sampling its memory.
func (b *bench) fastest(program string, args ...string) (execution, error) {
	best, err := b.execute(program, args, true)
	for k, total := 1, best.seconds; err == nil && k < b.repeat && total < repeatSeconds && !best.timedOut; k++ {
		var e execution
		e, err = b.execute(program, args, false)
		if total += e.seconds; e.seconds < best.seconds {
			e.peak = best.peak
			best = e
		}
	}
	return best, err
}

// decode reads the JSON that a program printed into result, unless it timed out.
func (e execution) decode(result any) error {
	if e.timedOut {
		return nil
	}
	if err := json.Unmarshal([]byte(e.stdout), result); err != nil {
		return fmt.Errorf("exit status %d without a result: %s", e.status, strings.TrimSpace(e.stderr))
	}
	return nil
}

// reinsPath returns the binary under test, and builds it on first use unless -reins names one.
func (b *bench) reinsPath() (string, error) {
	if b.reins != "" {
		return b.reins, nil
	}
	path := b.scratchPath("reins")
	if runtime.GOOS == "windows" {
		path += ".exe"
	}
	build := exec.CommandContext(b.ctx, "go", "build", "-o", path, "github.com/reins/reins/cmd/reins")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building reins: %w\n%s", err, output)
	}
	b.reins = path
	return path, nil
}

// runReins times the command with --json, as fastest does, and decodes its
// result. Paths must be absolute or within the scratch folder.
func (b *bench) runReins(result any, args ...string) (execution, error) {
	path, err := b.reinsPath()
	if err != nil {
		return execution{}, err
	}
	e, err := b.fastest(path, slices.Concat(args, []string{"--json"})...)
	if err == nil {
		err = e.decode(result)
	}
	if err != nil {
		return e, fmt.Errorf("reins %s: %w", strings.Join(args, " "), err)
	}
	return e, nil
}

// runPython runs the text of a script once and decodes the JSON that it prints.
// A missing interpreter or module gives errSkipped.
func (b *bench) runPython(result any, script string, args ...string) (execution, error) {
	e, err := b.execute(b.python, append([]string{"-c", script}, args...), false)
	if err != nil {
		return e, err
	}
	if missing := after(e.stderr, "ModuleNotFoundError"); missing != "" {
		return e, fmt.Errorf("%w: %s: %s; see -python", errSkipped, b.python, missing)
	}
	return e, e.decode(result)
}

// ignoreSkip returns nil for a peer that is only missing, whose cells then stay empty.
func ignoreSkip(err error) error {
	if errors.Is(err, errSkipped) {
		return nil
	}
	return err
}
