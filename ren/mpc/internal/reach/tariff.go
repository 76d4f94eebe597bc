package reach

import (
	"math"
	"slices"

	"github.com/reins/reins/ren/internal/ball"
	"github.com/reins/reins/ren/mpc/internal/ocp"
)

// tariff is what a priced input u costs by itself: price·u + ½(weight·u - target)².
// The square is a row of the stage, and may be all that keeps that cost from falling without end.
type tariff struct {
	entry, row            int // of u in the point, and of the square or -1
	price, weight, target float64
}

// appendTariffs appends those of a stage.
func appendTariffs(dst []tariff, stage *ocp.Stage) []tariff {
	for j := range stage.Rows {
		if stage.Rows[j].Kind != ocp.Linear {
			continue
		}
		for entry, price := range stage.Rows[j].S {
			if price != 0 {
				dst = append(dst, newTariff(stage, entry, price))
			}
		}
	}
	return dst
}

func newTariff(stage *ocp.Stage, entry int, price float64) tariff {
	for j, row := range stage.Rows {
		others := ball.Spread(row.S[:entry]) + ball.Spread(row.S[entry+1:]) + ball.Spread(row.Out)
		if row.Quadratic() && row.S[entry] != 0 && others == 0 {
			return tariff{entry, j, price, row.S[entry], row.Lo}
		}
	}
	return tariff{entry: entry, row: -1, price: price}
}

// cheapest returns the input that costs least if there are no limits.
func (t tariff) cheapest() float64 {
	if t.weight == 0 {
		return math.Copysign(math.Inf(1), -t.price)
	}
	return (t.target - t.price/t.weight) / t.weight
}

// at returns a lower bound on the cost of u.
func (t tariff) at(u float64) float64 {
	if !ocp.Finite(u) {
		return math.Inf(-1)
	}
	d := t.weight*u - t.target
	return ball.Of(t.price*u).AddWithin(d*d/2, math.Abs(d)*(math.Abs(d)+math.Abs(t.target))).Lower()
}

// least returns a lower bound on the cost in a box.
func (t tariff) least(box ball.Box) float64 {
	return t.at(min(max(t.cheapest(), box.Lo[t.entry]), box.Hi[t.entry]))
}

// confine narrows a box to where the cost can be within the budget, and reports whether anything is left.
func (t tariff) confine(box ball.Box, budget float64) bool {
	lo, hi := math.Inf(-1), ball.Up(budget/t.price)
	if t.price < 0 {
		lo, hi = ball.Down(budget/t.price), math.Inf(1)
	}
	if t.weight != 0 {
		centre := t.cheapest()
		reach := math.Sqrt(2*ball.Of(budget).Add(-t.at(centre)).Upper()) / math.Abs(t.weight)
		middle := ball.Of(centre).AddWithin(0, math.Abs(t.target/t.weight))
		box.Narrow(t.entry, middle.Add(-reach).Lower(), middle.Add(reach).Upper())
	}
	return box.Narrow(t.entry, lo, hi)
}

// leastTariffs returns a lower bound on what the priced inputs of a section cost.
func (s *Section) leastTariffs() float64 {
	var total ball.Sum
	for _, t := range s.tariffs {
		total = total.Add(t.least(s.S))
	}
	return total.Lower()
}

// inTariffs reports whether the tariffs include row j of the stage.
func (s *Section) inTariffs(j int, row *ocp.Row) bool {
	return row.Kind == ocp.Linear || slices.ContainsFunc(s.tariffs, func(t tariff) bool { return t.row == j })
}

// afford narrows the priced inputs to what a stage with the given budget can pay,
// and reports whether anything is left.
func (s *Section) afford(budget float64) bool {
	spare := ball.Of(budget).Add(-s.leastTariffs())
	for _, t := range s.tariffs {
		if !t.confine(s.S, spare.Add(t.least(s.S)).Upper()) {
			return false
		}
	}
	return !(spare.Upper() < 0)
}
