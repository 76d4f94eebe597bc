package cli

import (
	"context"
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/spf13/cobra"
	"gonum.org/v1/gonum/mat"

	"github.com/reins/reins/backends"
	"github.com/reins/reins/backends/conic"
	"github.com/reins/reins/backends/export"
	"github.com/reins/reins/internal/files"
)

func (a *app) importCommand() *cobra.Command {
	var tolerance float64
	cmd := &cobra.Command{
		Use:   "import EXPORT SOLUTION",
		Short: "Check another solver's solution of an export, and name its values",
		Long: `Import reads the solution file of CSDP, or the output file of SDPA, for an SDPA file
that reins exported. It checks the solution against the original problem, which is
in the map EXPORT.map.json, and prints the values under the model's names.

SDPA prints 4 digits unless xPrint and YPrint are %+.17e in its parameter file.`,
		Example: `  reins plan task.yaml --method moment --export plan.dat-s
  csdp plan.dat-s plan.sol
  reins import plan.dat-s plan.sol --json`,
		Args: arguments("EXPORT", "SOLUTION"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if !(tolerance > 0 && tolerance < 1) {
				return usageError(cmd, fmt.Errorf("--tolerance is %v, not between 0 and 1", tolerance))
			}
			return a.importSolution(cmd.Context(), args[0], args[1], tolerance)
		},
	}
	cmd.Flags().Float64Var(&tolerance, "tolerance", conic.DefaultTolerance, "relative accuracy that the solver was asked for")
	return cmd
}

func (a *app) importSolution(ctx context.Context, exported, solution string, tolerance float64) error {
	p, err := export.Load(exported)
	if err != nil {
		return err
	}
	session, err := export.Import{File: solution}.Open(ctx)
	if err != nil {
		return err
	}
	a.sessions = append(a.sessions, session)
	r, err := backends.Solve(ctx, session, p, backends.Options{Tolerance: tolerance})
	if err != nil {
		return err
	}
	result := imported{
		Status: r.Status, Objective: math.NaN(), Detail: r.Detail,
		PrimalError: r.PrimalError, DualError: r.DualError, Gap: r.Gap,
		Variables: append(namedVectors(p.Names.Variables, r.X), namedMatrices(p.Names.PSD, r.PSD)...),
		Duals:     append(namedVectors(p.Names.Rows, r.Y), namedMatrices(p.Names.LMIs, r.Z)...),
	}
	if r.Status == conic.Optimal || r.Status == conic.Inaccurate {
		result.Objective = p.Shown(r.Objective)
	}
	if err := a.print(result); err != nil || r.Status.Answered() {
		return err
	}
	return errUnanswered
}

// imported is a checked solution. For an infeasible problem the duals are the
// certificate, and for an unbounded one the variables are the ray.
type imported struct {
	Status      conic.Status `json:"status"`
	Objective   float64      `json:"objective"`
	PrimalError float64      `json:"primal_error"`
	DualError   float64      `json:"dual_error"`
	Gap         float64      `json:"gap"`
	Detail      string       `json:"detail,omitzero"`
	Variables   []namedValue `json:"variables"`
	Duals       []namedValue `json:"duals"`
}

type namedValue struct {
	Name   string       `json:"name"`
	Values []float64    `json:"values,omitzero"`
	Matrix files.Matrix `json:"matrix,omitzero"`
}

func namedVectors(spans []conic.Span, values []float64) (named []namedValue) {
	if values == nil {
		return nil
	}
	for _, s := range spans {
		named = append(named, namedValue{Name: s.Name, Values: values[s.Start : s.Start+s.Len]})
	}
	return named
}

func namedMatrices(names []string, matrices []*mat.SymDense) (named []namedValue) {
	for k, m := range matrices {
		named = append(named, namedValue{Name: names[k], Matrix: files.Rows(m)})
	}
	return named
}

func (r imported) summarize(w io.Writer) {
	const shownNames, shownValues = 20, 8
	fmt.Fprintf(w, "status\t%s\n", r.Status)
	if !math.IsNaN(r.Objective) {
		fmt.Fprintf(w, "objective\t%.10g\n", r.Objective)
	}
	if !math.IsNaN(r.PrimalError) {
		fmt.Fprintf(w, "errors\tprimal %.1e, dual %.1e, gap %.1e\n", r.PrimalError, r.DualError, r.Gap)
	}
	if r.Detail != "" {
		fmt.Fprintf(w, "note\t%s\n", r.Detail)
	}
	if !r.Status.Answered() || len(r.Variables) == 0 {
		return
	}
	fmt.Fprintln(w)
	shortened := len(r.Variables) > shownNames
	for _, v := range r.Variables[:min(len(r.Variables), shownNames)] {
		value := strings.Trim(fmt.Sprintf("%.7g", v.Values[:min(len(v.Values), shownValues)]), "[]")
		if v.Matrix != nil {
			value, shortened = fmt.Sprintf("a matrix of order %d", len(v.Matrix)), true
		} else if len(v.Values) > shownValues {
			value, shortened = value+" ...", true
		}
		fmt.Fprintf(w, "%s\t%s\n", v.Name, value)
	}
	if shortened {
		fmt.Fprintln(w, "\n--json prints every value, and the duals.")
	}
}
