package mpc

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"gonum.org/v1/gonum/mat"

	"github.com/reins/reins/internal/files"
	"github.com/reins/reins/ren"
)

// fileVersion is the version of the task format.
const fileVersion = 1

// taskFile is the stored form of a Task.
type taskFile struct {
	Version int          `json:"version"`
	Model   string       `json:"model"`
	X0      files.Vector `json:"x0"`
	Horizon int          `json:"horizon"`
	Norm    normName     `json:"norm"`

	Reference files.Matrix `json:"reference"`
	Jx        files.Matrix `json:"Jx"`
	Jf        files.Matrix `json:"Jf"`
	XMin      files.Limits `json:"x_min"`
	XMax      files.Limits `json:"x_max"`
	XSoft     files.Limits `json:"x_soft"`

	OutputReference files.Matrix `json:"output_reference"`
	Jy              files.Matrix `json:"Jy"`
	YMin            files.Limits `json:"y_min"`
	YMax            files.Limits `json:"y_max"`
	YSoft           files.Limits `json:"y_soft"`

	InputReference files.Matrix `json:"input_reference"`
	Ju             files.Matrix `json:"Ju"`
	UMin           files.Limits `json:"u_min"`
	UMax           files.Limits `json:"u_max"`
	USoft          files.Limits `json:"u_soft"`

	UPrevious files.Vector `json:"u_previous"`
	Jdu       files.Matrix `json:"Jdu"`
	DuMin     files.Limits `json:"du_min"`
	DuMax     files.Limits `json:"du_max"`
	DuSoft    files.Limits `json:"du_soft"`
}

// normName is a Norm as a file has it: a number or a word.
type normName struct{ norm Norm }

func (n *normName) UnmarshalJSON(text []byte) error {
	switch strings.ToLower(strings.Trim(string(text), `"`)) {
	case "2", "2.0", "quadratic", "null":
		n.norm = Quadratic
	case "1", "1.0":
		n.norm = OneNorm
	case "max", "inf", ".inf", "+inf", "infinity":
		n.norm = MaxNorm
	default:
		return errors.New("expected 2, 1 or max")
	}
	return nil
}

// LoadTask reads and validates a task file, in YAML or JSON, and the model that
// it names.
func LoadTask(path string) (*Task, error) {
	f := taskFile{Version: fileVersion}
	err := files.Decode(path, &f)
	if f.Version != fileVersion {
		return nil, fmt.Errorf("%s: the task has version %d, and this reins reads version %d", path, f.Version, fileVersion)
	}
	if err != nil {
		return nil, err
	}
	if err := f.checkKeys(); err != nil {
		return nil, files.Named(path, err)
	}
	modelPath := filepath.FromSlash(f.Model)
	if !filepath.IsAbs(modelPath) {
		modelPath = filepath.Join(filepath.Dir(path), modelPath)
	}
	model, err := ren.Load(modelPath)
	if err != nil {
		return nil, fmt.Errorf("%s: model %w", path, err)
	}
	task, err := f.task(model)
	return task, files.Named(path, err)
}

// checkKeys reports a key that is missing.
func (f *taskFile) checkKeys() error {
	switch {
	case f.Model == "":
		return errors.New("model is missing")
	case f.Horizon == 0:
		return errors.New("horizon must be given, as a positive number of steps")
	case f.Ju == nil && f.Jdu == nil:
		return errors.New("the cost of the inputs is missing: give Ju, or Jdu for their changes")
	case (f.Reference == nil) != (f.Jx == nil && f.Jf == nil):
		return errors.New("reference and Jx must be given together")
	case (f.OutputReference == nil) != (f.Jy == nil):
		return errors.New("output_reference and Jy must be given together")
	case f.InputReference != nil && f.Ju == nil:
		return errors.New("input_reference needs Ju")
	case f.Reference == nil && f.OutputReference == nil:
		return errors.New("there is nothing to track: give reference with Jx, or output_reference with Jy")
	}
	return nil
}

func (f *taskFile) task(model *ren.Model) (*Task, error) {
	t := &Task{Model: model, X0: f.X0, Horizon: f.Horizon, Norm: f.Norm.norm, PreviousInput: f.UPrevious}
	var fault error
	weight := func(name string, rows files.Matrix, c channel) mat.Matrix {
		if rows.Dense() == nil {
			return nil
		}
		if len(rows) > 1 && len(rows[0]) > 1 {
			return rows.Dense()
		}
		diagonal := slices.Concat(rows...)
		fault = cmp.Or(fault, t.checkLength(name, diagonal, c))
		return mat.NewDiagDense(len(diagonal), diagonal)
	}
	fill := func(c channel, cost, reference files.Matrix, lo, hi, soft files.Limits) {
		if t.size(c) == 1 && len(reference) == 1 && len(reference[0]) >= t.Horizon {
			reference = slices.Collect(slices.Chunk(reference[0], 1)) // a flat list over time
		}
		if len(soft) == 1 {
			soft = slices.Repeat(soft, t.size(c))
		}
		*t.goal(c) = Goal{weight(c.keys().weight, cost, c), reference, lo.Or(math.Inf(-1)), hi.Or(math.Inf(1)), soft.Or(math.Inf(1))}
	}
	fill(state, f.Jx, f.Reference, f.XMin, f.XMax, f.XSoft)
	fill(output, f.Jy, f.OutputReference, f.YMin, f.YMax, f.YSoft)
	fill(input, f.Ju, f.InputReference, f.UMin, f.UMax, f.USoft)
	fill(rate, f.Jdu, nil, f.DuMin, f.DuMax, f.DuSoft)
	t.Terminal = weight("Jf", f.Jf, state)
	if err := cmp.Or(fault, t.Validate()); err != nil {
		return nil, err
	}
	return t, nil
}
