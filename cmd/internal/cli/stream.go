package cli

import (
	"context"
	"errors"
	"slices"

	"github.com/reins/reins/ren/mpc"
)

// streamRecord follows the steps of a stream. It keeps them only if a file is to be saved.
type streamRecord struct {
	*app
	kept     *history
	summary  loopSummary
	warnings rangeWarnings
}

func (a *app) stream(ctx context.Context, f *loopFlags, task *mpc.Task, c *mpc.Controller, title string) error {
	s := streamRecord{app: a, warnings: rangeWarnings{}}
	if f.csv != "" || f.report != "" {
		s.kept = newHistory(task)
	}
	err := c.Serve(ctx, a.stdin, a.stdout, mpc.StreamOptions{Steps: f.steps, OnStep: s.add})
	if err != nil {
		err = unanswered(err)
	}
	if s.kept != nil && s.summary.Steps > 0 {
		err = errors.Join(err, f.save(s.kept, title, s.kept.describeLoop))
	}
	for _, line := range s.summary.troubles() {
		a.warn("%s", line)
	}
	return err
}

func (s *streamRecord) add(m *mpc.Measurement, d *mpc.Decision) {
	s.warnings.give(s.app, s.summary.Steps, d)
	s.summary.count(d)
	h := s.kept
	if h == nil || len(h.decisions) == maxLoopSteps {
		return
	}
	h.states.forget(m.Outlook.State)
	h.outputs.forget(m.Outlook.Output)
	h.inputs.forget(m.Outlook.Input)
	if m.Output != nil && len(h.outputs.rows) == len(h.decisions) {
		h.outputs.rows = append(h.outputs.rows, m.Output)
	}
	h.states.rows = append(h.states.rows, slices.Clone(d.State))
	h.addDecision(mpc.Decision{
		Input: slices.Clone(d.Input), Status: d.Status, Cost: d.Cost, LowerBound: d.LowerBound, Late: d.Late, Fault: d.Fault,
		Rejected: slices.Concat(d.Rejected, d.RejectedInputs, d.RejectedDisturbances), Elapsed: d.Elapsed,
	})
	if len(h.decisions) == maxLoopSteps {
		s.warn("only the first %d steps will be saved", maxLoopSteps)
	}
}

// forget drops from the plots those parts of the task's goal that a stream has replaced.
func (t *trace) forget(replaced mpc.Preview) {
	if replaced.Reference != nil {
		t.goal.Reference = nil
	}
	if replaced.Min != nil {
		t.goal.Min, t.goal.MinByStep = nil, nil
	}
	if replaced.Max != nil {
		t.goal.Max, t.goal.MaxByStep = nil, nil
	}
}
