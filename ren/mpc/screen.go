package mpc

import (
	"math"
	"slices"
)

// screen decides which reports of one input or disturbance to believe. No model
// predicts these signals, and they may jump, so it doubts only a jump far out of their range.
type screen struct {
	doubts int // the reports in a row that were not believed
}

// hopelessSpill is how many spans out of its range such a signal is never believed to be.
const hopelessSpill = 3

// believes reports whether a signal that was expected at one value may be at another.
func (s *screen) believes(value, expected float64, usual dataRange) bool {
	const (
		far           = 0.5 // spans
		leastSteps    = 2
		stepsPerSpill = 5
	)
	spill := usual.spill(value)
	jumped := spill > far && math.Abs(value-expected) > far*usual.span
	if jumped && (spill > hopelessSpill || float64(s.doubts) < leastSteps+stepsPerSpill*spill) {
		s.doubts++
		return false
	}
	s.doubts = 0
	return true
}

// takeInputs puts the inputs that were really applied into the past, unless they are
// missing or wild. It returns the wild ones.
func (c *Controller) takeInputs(applied []float64) (rejected []int) {
	last := c.planner.past[0]
	for i, u := range applied {
		switch {
		case math.IsNaN(u):
		case c.screens[i].believes(u, last[i], c.inputRange(i)):
			last[i] = u
			if c.steps == 0 {
				c.unknownInputs = slices.DeleteFunc(c.unknownInputs, func(j int) bool { return j == i })
				c.fence.include(i, u)
			}
		default:
			rejected = append(rejected, i)
		}
	}
	return rejected
}

// inputRange returns an input's range in the training data, widened to its hard limits.
func (c *Controller) inputRange(i int) dataRange {
	r := rangeOf(&c.task.Model.Inputs, i, 1)
	least, most := c.planner.task.Input.hardLimitsAt(0, i)
	for _, limit := range [...]float64{least, most} {
		if !math.IsInf(limit, 0) && !math.IsInf(r.max, 0) {
			r.min, r.max = min(r.min, limit), max(r.max, limit)
			r.span = r.max - r.min
		}
	}
	return r
}

// screenDisturbances replaces each entry of a forecast that is missing or not believed by
// the one before it. Before the first come those that were expected for now or, if none
// were, the middle of the training data. It returns the disturbances that had a wild entry.
func (c *Controller) screenDisturbances(rows Schedule, screens []screen) (rejected []int) {
	known, expected := &c.task.Model.Disturbances, rowAt(c.planner.task.Disturbance, 0)
	if slices.ContainsFunc(rows, func(row []float64) bool { return len(row) != len(known.Names) }) {
		return nil // the check of the schedules reports it
	}
	for i := range known.Names {
		usual, last, anyWild := rangeOf(known, i, 1), math.NaN(), false
		if expected != nil {
			last = expected[i]
		} else if len(known.Min) > 0 {
			last = (known.Min[i] + known.Max[i]) / 2
		}
		for step, row := range rows {
			isWild := math.Abs(row[i]) > largest || usual.spill(row[i]) > hopelessSpill || usual.dead(row[i], last)
			if step == 0 && expected != nil && !isWild && !math.IsNaN(row[i]) {
				isWild = !screens[i].believes(row[i], last, usual)
			}
			if isWild || math.IsNaN(row[i]) {
				row[i] = last
			}
			last, anyWild = row[i], anyWild || isWild
		}
		if anyWild {
			rejected = append(rejected, i)
		}
	}
	return rejected
}
