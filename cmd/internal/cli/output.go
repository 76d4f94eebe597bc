package cli

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"strings"
	"sync"
	"syscall"
	"text/tabwriter"
	"time"
	"unicode"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
	"golang.org/x/text/runes"
	"golang.org/x/text/transform"

	"github.com/reins/reins/internal/files"
	"github.com/reins/reins/plugins/config"
)

// result is what a command found. Its fields, with json tags, are the object
// that --json prints.
type result interface {
	// summarize writes the result for people. Tabs separate aligned columns.
	summarize(w io.Writer)
}

// print writes the command's one result to stdout. A reader such as head may take only a part.
func (a *app) print(r result) error {
	err := a.write(r)
	if errors.Is(err, syscall.EPIPE) {
		return nil
	}
	return err
}

func (a *app) write(r result) error {
	if a.json {
		return writeJSON(a.stdout, r)
	}
	buffered := bufio.NewWriter(a.stdout)
	table := tabwriter.NewWriter(buffered, 0, 0, 2, ' ', 0)
	r.summarize(table)
	return errors.Join(table.Flush(), buffered.Flush())
}

// writeJSON writes value on one line, with null for NaN, infinities and nil slices.
func writeJSON(w io.Writer, value any) error {
	finiteOrNull := json.MarshalToFunc(func(enc *jsontext.Encoder, x float64) error {
		if math.IsNaN(x) || math.IsInf(x, 0) {
			return enc.WriteToken(jsontext.Null)
		}
		return enc.WriteToken(jsontext.Float(x))
	})
	line, err := json.Marshal(value, json.WithMarshalers(finiteOrNull), json.Deterministic(true),
		json.FormatNilSliceAsNull(true), jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return unanswered(err)
	}
	_, err = w.Write(append(line, '\n'))
	return err
}

// oneLine makes text from a file or a backend safe to print within a line.
func oneLine(text string) string {
	return strings.Join(strings.FieldsFunc(text, unicode.IsControl), " ")
}

// printable is a writer that lets no control character through but tabs and line
// breaks, so that text from a file or a backend cannot command the terminal.
type printable struct {
	mu     sync.Mutex // plugins print from their own goroutines
	filter io.Writer
}

func newPrintable(w io.Writer) *printable {
	return &printable{filter: transform.NewWriter(w, runes.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return unicode.ReplacementChar
		}
		return r
	}))}
}

func (p *printable) Write(text []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.filter.Write(text)
}

// checkOutputs refuses, before any work is done, outputs that cannot be written or
// that would lose data. The configuration counts as an input, and so do a redirected
// stdin and a log that stdout or stderr is added to.
func (a *app) checkOutputs(outputs []string, inputs ...string) error {
	kept := []string{config.Find(a.configOptions.File), os.Stdin.Name()}
	for _, stream := range []*os.File{os.Stdout, os.Stderr} {
		if info, err := stream.Stat(); err == nil && info.Size() > 0 {
			kept = append(kept, stream.Name())
		}
	}
	return files.CheckOutputs(outputs, append(kept, inputs...))
}

// warn prints one line on stderr.
func (a *app) warn(format string, args ...any) {
	fmt.Fprintf(a.stderr, "reins: warning: "+format+"\n", args...)
}

// log returns stderr under --verbose, and otherwise nil.
func (a *app) log() io.Writer {
	if a.verbose {
		return a.stderr
	}
	return nil
}

// progress returns a bar of total steps, or a spinner if total is -1. It shows
// only on a terminal and without --verbose. Finish erases it.
func (a *app) progress(total int, description string) *progressbar.ProgressBar {
	return progressbar.NewOptions(total,
		progressbar.OptionSetVisibility(!a.verbose && term.IsTerminal(int(os.Stderr.Fd()))),
		progressbar.OptionSetWriter(os.Stderr),
		progressbar.OptionSetDescription(description),
		progressbar.OptionSetWidth(20),
		progressbar.OptionSetPredictTime(false),
		progressbar.OptionSetSpinnerChangeInterval(0),
		progressbar.OptionThrottle(100*time.Millisecond),
		progressbar.OptionClearOnFinish())
}
