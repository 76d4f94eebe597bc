package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reins/reins/internal/stoppable"
	"github.com/reins/reins/ren/dataset"
)

func (a *app) learnCommands() []*cobra.Command {
	return []*cobra.Command{a.sampleCommand(), a.trainCommand(), a.simulateCommand()}
}

// addSelectionFlags adds the flags that choose columns and rows of a table.
func addSelectionFlags(cmd *cobra.Command, s *dataset.Selection) {
	flags := cmd.Flags()
	flags.StringSliceVar(&s.Inputs, "input", nil, "input `columns`, by name or by position from 0, separated by commas")
	flags.StringSliceVar(&s.Disturbances, "disturbance", nil, "`columns` of measured inputs that a controller cannot set")
	flags.StringSliceVar(&s.States, "state", nil, "`columns` of measured states")
	flags.StringSliceVar(&s.Outputs, "output", nil, "`columns` of measured outputs")
	flags.StringVar(&s.Time, "time", "", "`column` of sample times, or none (default: one called t or time)")
	flags.Var(rowRange{s}, "rows", "rows to use, from 0 and without B; either end may be left out")
}

// readData is dataset.Read, but gives up as soon as ctx ends, unless the files
// are small enough to finish within a moment.
func readData(ctx context.Context, s dataset.Selection, paths ...string) (*dataset.Data, error) {
	data, err := stoppable.Soon(ctx, func(context.Context) (*dataset.Data, error) { return dataset.Read(s, paths...) })
	if err != nil && errors.Is(err, ctx.Err()) {
		return nil, unanswered(errors.New("stopped while the data was being read"))
	}
	return data, err
}

// rowRange is the value of --rows.
type rowRange struct{ *dataset.Selection }

func (rowRange) String() string { return "" }
func (rowRange) Type() string   { return "A:B" }

func (r rowRange) Set(text string) error {
	from, to, found := strings.Cut(text, ":")
	var fromErr, toErr error
	r.From, fromErr = strconv.Atoi(cmp.Or(from, "0"))
	r.To, toErr = strconv.Atoi(cmp.Or(to, "0"))
	if !found || fromErr != nil || toErr != nil || r.From < 0 || to != "" && r.To <= r.From {
		return errors.New("expected A:B with 0 ≤ A < B")
	}
	return nil
}

// summarizeRepairs says in one line what was wrong with a log, if anything was.
func summarizeRepairs(w io.Writer, repairs dataset.Repairs) {
	if text := repairs.String(); text != "" {
		fmt.Fprintf(w, "set aside\t%s\n", text)
	}
}
