package mpc

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"github.com/reins/reins/internal/shape"
)

// accept checks a measurement and takes in its outlook. After an error nothing has changed.
func (c *Controller) accept(m *Measurement) error {
	if err := c.checkReadings(m); err != nil {
		return err
	}
	outlook := &m.Outlook
	if m.Reference != nil {
		outlook.State.Reference = Schedule{m.Reference}
	}
	if m.OutputReference != nil {
		outlook.Output.Reference = Schedule{m.OutputReference}
	}
	d := &c.decision
	if outlook.empty() {
		d.RejectedDisturbances = nil
		return c.planner.task.checkDisturbance()
	}
	c.news = c.planner.task
	c.news.adopt(outlook)
	kept := c.screens[c.task.size(input):]
	screens := slices.Clone(kept)
	var rejected []int
	if outlook.Disturbance != nil {
		rejected = c.screenDisturbances(c.news.Disturbance, screens)
	}
	if err := cmp.Or(outlook.checkEffect(&c.news), c.news.checkSchedules(), c.news.checkDisturbance()); err != nil {
		return err
	}
	if !c.planner.covers(&c.news) {
		if err := c.build(&c.news); err != nil {
			return err
		}
	}
	if outlook.Input.Reference != nil {
		c.target = nil
	}
	copy(kept, screens)
	c.planner.task, d.RejectedDisturbances = c.news, rejected
	return nil
}

func (c *Controller) checkReadings(m *Measurement) error {
	t := &c.task
	switch {
	case (m.State == nil) == (m.Output == nil):
		return errors.New("a measurement must hold either the state x or the output y")
	case m.State != nil && len(m.State) != t.size(state):
		return shape.Length("x", len(m.State), t.axis(state))
	case m.Output != nil && len(m.Output) != t.size(output):
		return shape.Length("y", len(m.Output), t.axis(output))
	case m.Input != nil && len(m.Input) != t.size(input):
		return shape.Length("u", len(m.Input), t.axis(input))
	}
	for _, u := range m.Input {
		if math.Abs(u) > largest {
			return checkRow("u", []float64{u}, t.axis(input))
		}
	}
	return c.estimator.Noise.check(t.axis(output))
}

// covers reports whether the program has a term for every limit and price of a task.
func (p *program) covers(task *Task) bool {
	for c := range channels {
		for i := range task.size(c) {
			has := func(t *term) bool { return t.role == limits && t.channel == c && t.entry == i }
			if task.hasLimitTerm(c, i) && !slices.ContainsFunc(p.terms, has) {
				return false
			}
		}
	}
	return (task.Price == nil) == (p.task.Price == nil)
}
