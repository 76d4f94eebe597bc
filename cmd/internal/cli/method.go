package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/reins/reins/cmd/internal/report"
	"github.com/reins/reins/ren/mpc"
	"github.com/reins/reins/ren/qc"
	"github.com/reins/reins/ren/verify/proof"
)

func (a *app) controlCommands() []*cobra.Command {
	return []*cobra.Command{a.demoCommand(), a.planCommand(), a.controlCommand()}
}

// methodFlags are the flags that plan and control share.
type methodFlags struct {
	method           string
	gap, absoluteGap float64
	timeLimit        time.Duration
	samples, sectors int
	ownSectors       []string
	csv, report      string
}

func (a *app) addMethodFlags(cmd *cobra.Command, f *methodFlags, method mpc.Method) {
	var names []string
	for _, m := range mpc.Methods() {
		names = append(names, string(m))
	}
	flags := cmd.Flags()
	flags.StringVar(&f.method, "method", string(method), "how to bound the cost: "+strings.Join(names, ", "))
	_ = cmd.RegisterFlagCompletionFunc("method", cobra.FixedCompletions(names, cobra.ShellCompDirectiveNoFileComp)) // the flag exists
	flags.Float64Var(&f.gap, "gap", mpc.DefaultGap, "`fraction` of the cost that a plan may be above the bound")
	flags.Float64Var(&f.absoluteGap, "absolute-gap", 0, "`amount` above the bound that is enough, however small the cost")
	flags.IntVar(&f.samples, "samples", 0, "number of sampled trajectories that add cuts to sdp, sector or moment")
	flags.IntVar(&f.sectors, "sectors", 0, fmt.Sprintf("number of generated sectors for sector and sdp (default %d, or none beside --sector)", mpc.DefaultSectors))
	flags.StringArrayVar(&f.ownSectors, "sector", nil, "a sector of your own: the `lines` a0+a1·v and b0+b1·v as a0,a1,b0,b1; may be repeated")
	flags.StringVar(&f.csv, "csv", "", "`file` for the states and inputs of each step")
	flags.StringVar(&f.report, "report", "", "`file` for an HTML report with plots")
	a.addBackendFlags(cmd)
}

// prepare reads a task, and turns the flags into options with a session. The
// outputs are those of the command beside the files that the flags name.
func (a *app) prepare(ctx context.Context, f *methodFlags, path string, outputs ...string) (*mpc.Task, mpc.Options, error) {
	const maxSectors = 1000
	o := mpc.Options{
		Method: mpc.Method(strings.ToLower(f.method)), Gap: f.gap, AbsoluteGap: f.absoluteGap, TimeLimit: f.timeLimit,
		Samples: f.samples, Seed: a.seed, Threads: a.threads, Log: a.log(),
	}
	if f.gap == 0 {
		o.Gap = math.SmallestNonzeroFloat64 // as close as the time allows
	}
	if o.Method != mpc.Local && o.Method != mpc.Certified {
		a.warmBackend()
	}
	task, err := mpc.LoadTask(path)
	if err != nil {
		return nil, o, err
	}
	if err := a.checkOutputs(append(outputs, f.csv, f.report), task.Files...); err != nil {
		return nil, o, err
	}
	if strings.EqualFold(filepath.Ext(f.report), ".svg") {
		return nil, o, fmt.Errorf("%s: a report is written as .html", f.report)
	}
	if f.sectors < 0 || f.sectors > maxSectors {
		return nil, o, fmt.Errorf("--sectors must be from 1 to %d", maxSectors)
	} else if f.sectors > 0 {
		o.Sectors = qc.Sectors(task.Model.Activation, f.sectors)
	}
	for _, text := range f.ownSectors {
		sector, err := parseSector(text)
		if err != nil {
			return nil, o, fmt.Errorf("--sector %s: %w", text, err)
		}
		o.Sectors = append(o.Sectors, sector)
	}
	o.Session, err = a.session(ctx)
	return task, o, err
}

func parseSector(text string) (qc.Sector, error) {
	var numbers []float64
	for field := range strings.SplitSeq(text, ",") {
		x, err := strconv.ParseFloat(strings.TrimSpace(field), 64)
		if err != nil || math.IsNaN(x) || math.IsInf(x, 0) {
			return qc.Sector{}, fmt.Errorf("%q is not a finite number", field)
		}
		numbers = append(numbers, x)
	}
	if len(numbers) != 4 {
		return qc.Sector{}, errors.New("expected four numbers: a0,a1,b0,b1")
	}
	return qc.Sector{A: qc.Line{Offset: numbers[0], Slope: numbers[1]}, B: qc.Line{Offset: numbers[2], Slope: numbers[3]}}, nil
}

// save writes the CSV file and the report that the flags ask for.
func (f *methodFlags) save(h *history, title string, describe func(*report.Page)) error {
	var csvErr, reportErr error
	if f.csv != "" {
		csvErr = h.table().SaveCSV(f.csv)
	}
	if f.report != "" {
		page := report.NewPage(title)
		describe(page)
		reportErr = page.Save(f.report)
	}
	return cmp.Or(csvErr, reportErr)
}

// gapText shows a gap as a percentage that is never rounded down.
func gapText(gap float64) string {
	switch {
	case math.IsNaN(gap) || math.IsInf(gap, 0):
		return "unknown"
	case gap < 1e-8:
		return "under 0.000001%"
	}
	unit := math.Pow(10, math.Floor(math.Log10(100*gap))-1)
	return strconv.FormatFloat(math.Ceil(100*gap/unit)*unit, 'f', max(0, -int(math.Round(math.Log10(unit)))), 64) + "%"
}

// costText shows a cost or a bound.
func costText(x float64) string {
	if math.IsNaN(x) || math.IsInf(x, 0) {
		return "none"
	}
	return strconv.FormatFloat(x, 'g', 7, 64)
}

// boundText shows a lower bound, which is never rounded up.
func boundText(x float64) string { return costText(proof.RoundDown(x)) }

// rowText shows a state or an input.
func rowText(row []float64) string { return strings.Trim(fmt.Sprintf("%.4g", row), "[]") }

// aboutTheModel goes with every bound.
const aboutTheModel = "The bound is proved for the model, not for the system that it was learned from."
