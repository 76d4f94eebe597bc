package cli

import (
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"gonum.org/v1/gonum/mat"

	"github.com/reins/reins/cmd/internal/report"
	"github.com/reins/reins/ren/dataset"
	"github.com/reins/reins/ren/plant"
)

type sampleResult struct {
	Plant   string `json:"plant"`
	Samples int    `json:"samples"`
	File    string `json:"file"`
}

func (r sampleResult) summarize(w io.Writer) {
	fmt.Fprintf(w, "wrote %d samples of the %s to %s\n", r.Samples, r.Plant, r.File)
}

func (a *app) sampleCommand() *cobra.Command {
	const maxSamples = 2_000_000
	var (
		out     string
		samples int
		noise   float64
	)
	cmd := &cobra.Command{
		Use:   "sample PLANT --out CSV",
		Short: "Write training data from a reference plant",
		Long: `For the pendulum and the cartpole, sample draws independent transitions, uniformly on
the plant's box of states and inputs, by forward Euler with a step of 0.05. Each is a
record of two rows. For a rig it writes one noisy log. The rigs are
` + strings.Join(plant.RigNames(), ", ") + ".",
		Example: `  reins sample pendulum --out pendulum.csv
  reins sample cartpole --out cartpole.csv --samples 10000 --noise 0.05
  reins sample heaters --out heaters.csv`,
		Args:      arguments("PLANT"),
		ValidArgs: append([]string{"pendulum", "cartpole"}, plant.RigNames()...),
		RunE: func(cmd *cobra.Command, args []string) error {
			if rig, ok := plant.RigByName(args[0]); ok {
				if cmd.Flags().Changed("samples") || cmd.Flags().Changed("noise") {
					return errors.New("a rig has its own length of log and its own noise: leave out --samples and --noise")
				}
				log := dataset.Log(rig, a.seed)
				return a.saveSamples(rig.Name, log, log.Len(), out)
			}
			p, err := plant.ByName(args[0])
			if err != nil {
				return fmt.Errorf("%w, or a rig: %s", err, strings.Join(plant.RigNames(), ", "))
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
			return a.saveSamples(p.Name, dataset.Sample(p, samples, noise, a.seed), samples, out)
		},
	}
	cmd.Flags().StringVar(&out, "out", "", "`file` to write")
	cmd.Flags().IntVar(&samples, "samples", 0, "number of transitions (default 2000 for pendulum, 4000 for cartpole)")
	cmd.Flags().Float64Var(&noise, "noise", 0, "standard deviation of the noise on each next state, as a fraction of its typical change in a step")
	cobra.CheckErr(cmd.MarkFlagRequired("out"))
	return cmd
}

func (a *app) saveSamples(name string, d *dataset.Data, samples int, out string) error {
	if err := dataTable(d).SaveCSV(out); err != nil {
		return err
	}
	return a.print(sampleResult{name, samples, out})
}

// dataTable returns a table that train reads as d. Transitions between states are numbered as records.
func dataTable(d *dataset.Data) *report.Table {
	columns, skipped := slices.Concat([]string{"record", "t"}, d.States, d.Inputs, d.Disturbances, d.Outputs), 0
	if len(d.States) == 0 {
		skipped = 1
	}
	table := report.NewTable(columns[skipped:]...)
	for i, r := range d.Records {
		for k := range r.Len() {
			row := []float64{float64(i), float64(k) * d.H}
			for _, signals := range []*mat.Dense{r.X, r.U, r.D, r.Y} {
				if signals != nil {
					row = append(row, signals.RawRowView(k)...)
				}
			}
			table.AddNumbers(row[skipped:]...)
		}
	}
	return table
}
