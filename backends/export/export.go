package export

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
	"unicode"

	"github.com/reins/reins/backends"
	"github.com/reins/reins/backends/cbf"
	"github.com/reins/reins/backends/conic"
	"github.com/reins/reins/backends/mps"
	"github.com/reins/reins/backends/problemfile"
	"github.com/reins/reins/backends/sdpa"
	"github.com/reins/reins/internal/files"
	"github.com/reins/reins/internal/stoppable"
)

// WriteFile writes p in the format that path names (see [problemfile]), and
// returns the files that it wrote. An SDPA file takes the smaller orientation,
// and has its map beside it; the other formats need none. If ctx ends first, no
// file changes.
func WriteFile(ctx context.Context, path string, p *conic.Problem) ([]string, error) {
	format, err := problemfile.FormatOf(path)
	if err != nil {
		return nil, err
	}
	if isSDPA(format) {
		err = writeWithMap(ctx, path, p)
	} else {
		err = problemfile.WriteContext(ctx, path, p)
	}
	if err != nil {
		return nil, err
	}
	return Outputs(path), nil
}

// Outputs returns the files that [WriteFile] would create or replace.
func Outputs(path string) []string {
	if format, _ := problemfile.FormatOf(path); isSDPA(format) {
		return []string{path, path + mapSuffix}
	}
	return []string{path}
}

func isSDPA(format problemfile.Format) bool {
	return format == problemfile.SparseSDPA || format == problemfile.DenseSDPA
}

func writeWithMap(ctx context.Context, path string, p *conic.Problem) error {
	form, err := stoppable.Call(ctx, func() (*sdpa.Form, error) { return newForm(p) })
	if err != nil {
		return files.Named(path, err)
	}
	nameMap, err := stoppable.Call(ctx, func() ([]byte, error) { return files.JSON(newNameMap(p, form.Layout())) })
	if err != nil {
		return files.Named(path+mapSuffix, err)
	}
	if err := problemfile.WriteForm(ctx, path, form); err != nil {
		return err
	}
	return files.WriteBytes(path+mapSuffix, nameMap)
}

func newForm(p *conic.Problem) (*sdpa.Form, error) {
	if err := p.Validate(); err != nil {
		return nil, err
	}
	return sdpa.NewForm(p, sdpa.Smaller(p))
}

// session adapts a function that keeps nothing between problems.
type session struct {
	features conic.Features
	solve    func(ctx context.Context, p *conic.Problem, o backends.Options) (*conic.Solution, error)
}

// solving returns the features of a backend that solves what a format holds.
func solving(format conic.Features) conic.Features {
	format.Solves = true
	return format
}

func (s session) Features() conic.Features { return s.features }
func (s session) Close() error             { return nil }

// Solve applies the time limit. Work that is cut short is no error.
func (s session) Solve(ctx context.Context, p *conic.Problem, o backends.Options) (*conic.Solution, error) {
	start := time.Now()
	limited, release := o.Limit(ctx)
	defer release()
	solution, err := s.solve(limited, p, o)
	if err != nil && limited.Err() == nil {
		return nil, err
	}
	if err != nil {
		solution = &conic.Solution{Stop: conic.StopLimit, Claim: conic.Unknown}
	}
	if solution.Stop == conic.StopLimit && ctx.Err() != nil {
		solution.Stop = conic.StopCancelled
	}
	solution.Seconds = time.Since(start).Seconds()
	return solution, nil
}

// Backend writes each problem to a new file, named after the problem and
// numbered if that name is taken. It never replaces a file.
type Backend struct {
	Directory string // made if missing; the default is the working directory
	// Format is "sdpa", "mps" or "cbf". The default is SDPA, or CBF for a problem
	// that SDPA cannot hold.
	Format string
}

// Open implements [backends.Backend].
func (b Backend) Open(context.Context) (backends.Session, error) {
	features, extension := cbf.Features(), ".cbf"
	switch b.Format {
	case "", "cbf":
	case "sdpa":
		features, extension = sdpa.Features(), ".dat-s"
	case "mps":
		features, extension = mps.Features(), ".mps"
	default:
		return nil, fmt.Errorf("the export format is %q, not sdpa, mps or cbf", b.Format)
	}
	next := map[string]int{} // by stem, so that a long run does not search from 1 each time
	return session{features, func(ctx context.Context, p *conic.Problem, _ backends.Options) (*conic.Solution, error) {
		extension := extension
		if b.Format == "" && p.Class() != conic.Nonsymmetric {
			extension = ".dat-s"
		}
		path, err := b.reserve(stem(p.Names.Problem), extension, next)
		if err != nil {
			return nil, err
		}
		written, err := WriteFile(ctx, path, p)
		if err != nil {
			_ = os.Remove(path) // the failure to report is the first
			return nil, err
		}
		return &conic.Solution{Stop: conic.StopExported, Claim: conic.Unknown, Files: written}, nil
	}}, nil
}

// reserve creates an empty file under the first free name.
func (b Backend) reserve(stem, extension string, next map[string]int) (string, error) {
	directory := cmp.Or(b.Directory, ".")
	if err := os.MkdirAll(directory, 0o777); err != nil {
		return "", files.Named(directory, err)
	}
	for {
		path := filepath.Join(directory, stem+extension)
		next[stem]++
		if next[stem] > 1 {
			path = filepath.Join(directory, fmt.Sprint(stem, "-", next[stem], extension))
		}
		if _, err := os.Lstat(path + mapSuffix); err == nil {
			continue
		}
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		if err == nil {
			return path, files.Named(path, file.Close())
		}
		if !errors.Is(err, fs.ErrExist) {
			return "", files.Named(path, err)
		}
	}
}

// stem turns a problem's name into a file name that stays in its directory.
func stem(name string) string {
	name = strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || r == '-' {
			return r
		}
		return '_'
	}, fmt.Sprintf("%.50s", name))
	return cmp.Or(strings.Trim(name, "_-"), "problem")
}
