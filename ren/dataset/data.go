package dataset

import (
	"errors"
	"fmt"
	"math"

	"gonum.org/v1/gonum/mat"
)

// Data is a set of runs of one system, sampled at a fixed step.
type Data struct {
	// H is the step, or 0 if it is not known.
	H float64
	// Inputs, States and Outputs name the columns of U, X and Y. The states or
	// the outputs may be absent.
	Inputs, States, Outputs []string
	Records                 []Record
}

// Record is one run, with a row per sample. X is nil if the states were not
// measured, and Y if no outputs were.
type Record struct{ U, X, Y *mat.Dense }

// Len returns the number of samples.
func (r Record) Len() int { return r.U.RawMatrix().Rows }

// Slice returns a view of samples [from, to).
func (r Record) Slice(from, to int) Record {
	rows := func(a *mat.Dense) *mat.Dense {
		if a == nil {
			return nil
		}
		return a.Slice(from, to, 0, a.RawMatrix().Cols).(*mat.Dense)
	}
	return Record{rows(r.U), rows(r.X), rows(r.Y)}
}

// Len returns the number of samples in all records.
func (d *Data) Len() (n int) {
	for _, r := range d.Records {
		n += r.Len()
	}
	return n
}

// Validate checks that every record has one column per name and only finite numbers.
func (d *Data) Validate() error {
	switch {
	case len(d.Records) == 0:
		return errors.New("the data has no records")
	case len(d.Inputs) == 0:
		return errors.New("the data has no inputs")
	case len(d.States)+len(d.Outputs) == 0:
		return errors.New("the data has neither states nor outputs")
	case !(d.H >= 0) || math.IsInf(d.H, 0):
		return fmt.Errorf("the step is %g, and must be positive", d.H)
	}
	for i, r := range d.Records {
		if r.U == nil || r.U.IsEmpty() {
			return fmt.Errorf("record %d has no inputs", i)
		}
		for _, err := range []error{checkSignals(r.U, r.Len(), d.Inputs), checkSignals(r.X, r.Len(), d.States), checkSignals(r.Y, r.Len(), d.Outputs)} {
			if err != nil {
				return fmt.Errorf("record %d: %w", i, err)
			}
		}
	}
	return nil
}

func checkSignals(a *mat.Dense, samples int, names []string) error {
	if a == nil && len(names) == 0 {
		return nil
	}
	if a == nil || a.RawMatrix().Rows != samples || a.RawMatrix().Cols != len(names) {
		return fmt.Errorf("the signals %q need a %d×%d matrix", names, samples, len(names))
	}
	for k := range samples {
		for j, x := range a.RawRowView(k) {
			if math.IsNaN(x) || math.IsInf(x, 0) {
				return fmt.Errorf("%s is %g at sample %d", names[j], x, k)
			}
		}
	}
	return nil
}
