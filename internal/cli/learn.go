package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reins/reins/internal/report"
	"github.com/reins/reins/ren/dataset"
	"github.com/reins/reins/ren/plant"
)

func (a *app) learnCommands() []*cobra.Command {
	return []*cobra.Command{a.sampleCommand(), a.trainCommand(), a.simulateCommand()}
}

// addSelectionFlags adds the flags that choose columns and rows of a table.
func addSelectionFlags(cmd *cobra.Command, s *dataset.Selection) {
	flags := cmd.Flags()
	flags.StringSliceVar(&s.Inputs, "input", nil, "input `columns`, by name or by position from 0, separated by commas")
	flags.StringSliceVar(&s.States, "state", nil, "`columns` of measured states")
	flags.StringSliceVar(&s.Outputs, "output", nil, "`columns` of measured outputs")
	flags.StringVar(&s.Time, "time", "", "`column` of sample times, or none (default: one called t or time)")
	flags.Var(rowRange{s}, "rows", "rows to use, from 0 and without B; either end may be left out")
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

// checkOutput refuses, before any work is done, an output file that cannot be
// written or that would replace one of the inputs.
func checkOutput(path string, inputs ...string) error {
	if folder, err := os.Stat(filepath.Dir(path)); err != nil || !folder.IsDir() {
		return fmt.Errorf("%s: its folder does not exist", path)
	}
	existing, err := os.Stat(path)
	if err != nil {
		return nil //nolint:nilerr // a new file
	}
	if existing.IsDir() {
		return fmt.Errorf("%s: is a folder", path)
	}
	for _, input := range inputs {
		if info, err := os.Stat(input); err == nil && os.SameFile(info, existing) {
			return fmt.Errorf("%s: is also an input, and would be overwritten", path)
		}
	}
	return nil
}

type sampleResult struct {
	Plant   string `json:"plant"`
	Samples int    `json:"samples"`
	File    string `json:"file"`
}

func (r sampleResult) summarize(w io.Writer) {
	fmt.Fprintf(w, "wrote %d transitions of the %s to %s\n", r.Samples, r.Plant, r.File)
}

func (a *app) sampleCommand() *cobra.Command {
	const maxSamples = 2_000_000
	var (
		out     string
		samples int
		noise   float64
	)
	cmd := &cobra.Command{
		Use:   "sample pendulum|cartpole --out CSV",
		Short: "Write training data from a reference plant",
		Long: `Sample draws independent transitions, uniformly on the plant's box of states and
inputs, by forward Euler with a step of 0.05. Each is a record of two rows.`,
		Example: `  reins sample pendulum --out pendulum.csv
  reins sample cartpole --out cartpole.csv --samples 10000 --noise 0.05`,
		Args:      arguments("PLANT"),
		ValidArgs: []string{"pendulum", "cartpole"},
		RunE: func(cmd *cobra.Command, args []string) error {
			p, err := plant.ByName(args[0])
			if err != nil {
				return err
			}
			if !cmd.Flags().Changed("samples") {
				samples = 1000 * len(p.States)
			}
			switch {
			case samples < 1 || samples > maxSamples:
				return fmt.Errorf("--samples must be between 1 and %d", maxSamples)
			case !(noise >= 0) || math.IsInf(noise, 0):
				return errors.New("--noise must be zero or positive")
			}
			if err := sampleTable(dataset.Sample(p, samples, noise, a.seed)).SaveCSV(out); err != nil {
				return err
			}
			return a.print(sampleResult{p.Name, samples, out})
		},
	}
	cmd.Flags().StringVar(&out, "out", "", "`file` to write")
	cmd.Flags().IntVar(&samples, "samples", 0, "number of transitions (default 2000 for pendulum, 4000 for cartpole)")
	cmd.Flags().Float64Var(&noise, "noise", 0, "standard deviation of the noise on each next state, as a fraction of its typical change in a step")
	cobra.CheckErr(cmd.MarkFlagRequired("out"))
	return cmd
}

func sampleTable(d *dataset.Data) *report.Table {
	table := report.NewTable(slices.Concat([]string{"record", "t"}, d.States, d.Inputs)...)
	for i, r := range d.Records {
		for k := range r.Len() {
			table.AddNumbers(slices.Concat([]float64{float64(i), float64(k) * d.H}, r.X.RawRowView(k), r.U.RawRowView(k))...)
		}
	}
	return table
}
