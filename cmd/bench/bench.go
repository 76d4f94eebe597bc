package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"time"
)

// bench is what a suite works with.
type bench struct {
	ctx     context.Context
	out     io.Writer
	reins   string
	python  string
	corpus  string
	scratch string // a folder that is removed at the end
	filter  *regexp.Regexp
	limit   time.Duration
	repeat  int

	wrongs []string
}

// errSkipped marks a suite or peer that needs something that is not installed.
var errSkipped = errors.New("skipped")

func (b *bench) runSuites(chosen []suite) (err error) {
	if b.scratch, err = os.MkdirTemp("", "reins-bench"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(b.scratch)) }()
	b.printf("%s\n", hardware())
	for _, s := range chosen {
		b.printf("\n## %s: %s\n", s.name, s.about)
		if err := s.run(b); errors.Is(err, errSkipped) {
			b.printf("%v\n", err)
		} else if err != nil {
			return fmt.Errorf("%s: %w", s.name, err)
		}
	}
	if len(b.wrongs) > 0 {
		return fmt.Errorf("reins gave %d wrong answers:\n  %s", len(b.wrongs), strings.Join(b.wrongs, "\n  "))
	}
	return nil
}

func (b *bench) printf(format string, args ...any) { fmt.Fprintf(b.out, format, args...) }

// selected reports whether -run asks for the case.
func (b *bench) selected(name string) bool { return b.filter == nil || b.filter.MatchString(name) }

// wrong records a wrong answer from reins. The run goes on, and fails at the end.
func (b *bench) wrong(format string, args ...any) {
	b.wrongs = append(b.wrongs, fmt.Sprintf(format, args...))
}

// corpusPath returns the absolute path of a file or folder of the corpus.
func (b *bench) corpusPath(parts ...string) (string, error) {
	if b.corpus == "" {
		return "", fmt.Errorf("%w: -corpus or REINS_CORPUS must name the reference problems", errSkipped)
	}
	return filepath.Abs(filepath.Join(b.corpus, filepath.Join(parts...)))
}

// scratchPath returns a path for a file that lasts until the end of the run.
func (b *bench) scratchPath(name string) string { return filepath.Join(b.scratch, name) }

func hardware() string {
	cpus := procFile("/proc/cpuinfo")
	text := cmp.Or(after(cpus, "model name"), "unknown processor")
	for _, extension := range []string{"avx512f", "avx2"} {
		if strings.Contains(after(cpus, "flags"), extension) {
			text += " (" + extension + ")"
			break
		}
	}
	text += fmt.Sprintf(", %d cores", runtime.GOMAXPROCS(0))
	if total := kilobytes(after(procFile("/proc/meminfo"), "MemTotal")); total > 0 {
		text += fmt.Sprintf(", %.0f GB", float64(total)/1e9)
	}
	return fmt.Sprintf("%s, %s/%s, %s", text, runtime.GOOS, runtime.GOARCH, runtime.Version())
}
