package mpc

import (
	"slices"
	"time"
)

// Measurement is what a controller is told at a step. It needs either State or Output,
// in which NaN is a missing reading.
type Measurement struct {
	State  []float64
	Output []float64 // is taken while the last input still acts
	// Input is what was really applied since the last step or, at the first, what is now
	// held. If it is nil, or where it is NaN, that is the controller's last answer.
	Input []float64

	// Reference and OutputReference are short for references of one row in Outlook.
	Reference, OutputReference []float64
	Outlook                    Outlook
}

// Decision is the outcome of one step. It is valid until the next.
type Decision struct {
	// Input is to be applied now. Whatever else went wrong, it is within the hard
	// limits on the input and, as far as those allow, on its rate.
	Input []float64
	// State is the estimate that the plan started from. For Load and Offset see [Estimator].
	State, Load, Offset []float64
	// Predicted holds the outputs that the plan expects, from this step on.
	Predicted [][]float64

	// These list the entries of the measurement, of the applied input and of the
	// disturbances that were not believed.
	Rejected, RejectedInputs, RejectedDisturbances []int

	Threats []Threat
	// Outside names the signals that are well beyond the range of the training data.
	// An input counts when it has been so for about a horizon.
	Outside []string

	Status                Status // of the plan
	Cost, LowerBound, Gap float64
	Engine                string // see [Result]

	// Stable reports, for a task with a certified terminal set, that from State on the
	// hard limits hold and the state converges, if the plant is the model with the present
	// Load and Offset and nothing else changes. If not, Unproved says why.
	Stable   bool
	Unproved string

	// Late reports that the time limit or the context cut the step short, and Fault
	// that a backend or the model failed. Input is then the best that was found.
	Late    bool
	Fault   error
	Elapsed time.Duration
}

// Threat is a limit on a state or an output that the plan rides or breaks. It is u_min or
// u_max if the task leaves that out, and the range of the training data holds an input back.
type Threat struct {
	Limit  string  `json:"limit"` // its key in a task file, such as y_max
	Index  int     `json:"index"`
	Step   int     `json:"step"`   // the first at which the plan is within its margin, counted from now
	Excess float64 `json:"excess"` // the most by which the plan passes the limit; negative if it stays inside
}

// Clone returns a copy that outlives the next step.
func (d *Decision) Clone() Decision {
	clone := *d
	clone.Input, clone.State = slices.Clone(d.Input), slices.Clone(d.State)
	clone.Load, clone.Offset, clone.Predicted = slices.Clone(d.Load), slices.Clone(d.Offset), cloneRows(d.Predicted)
	clone.Rejected, clone.RejectedDisturbances = slices.Clone(d.Rejected), slices.Clone(d.RejectedDisturbances)
	clone.RejectedInputs = slices.Clone(d.RejectedInputs)
	clone.Threats, clone.Outside = slices.Clone(d.Threats), slices.Clone(d.Outside)
	return clone
}

func cloneRows(rows [][]float64) [][]float64 {
	clone := slices.Clone(rows)
	for k, row := range clone {
		clone[k] = slices.Clone(row)
	}
	return clone
}
