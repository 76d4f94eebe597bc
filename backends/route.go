package backends

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/reins/reins/backends/conic"
	"github.com/reins/reins/backends/internal/reform"
)

// Size holds the measures that routes test.
type Size struct {
	Variables int `json:"variables"` // scalar variables, and the upper triangles of PSD variables
	Rows      int `json:"rows"`
	Block     int `json:"block"`    // the largest order of an LMI or PSD variable
	Nonzeros  int `json:"nonzeros"` // stored entries of P and A, and terms of the blocks
	Degree    int `json:"degree"`   // the most rows, bounds aside, that a scalar variable is in; 2 in a network
	// Advantage is how many iterations of a first-order method would take as long as
	// a whole solve by an interior-point method, by counts of operations. It is 0
	// unless some block has many more unknowns than rows.
	Advantage int `json:"advantage"`
}

// SizeOf measures p.
func SizeOf(p *conic.Problem) Size {
	size := plainSize(p)
	size.Advantage = reform.Choose(context.Background(), p).Advantage()
	return size
}

// plainSize is SizeOf without the advantage, which takes an analysis.
func plainSize(p *conic.Problem) Size {
	size := Size{Variables: len(p.Q), Rows: len(p.B), Nonzeros: len(p.P.Value) + len(p.A.Value), Degree: degree(&p.A)}
	for _, blocks := range [][]conic.Block{p.LMIs, p.PSD} {
		for i := range blocks {
			size.Block = max(size.Block, blocks[i].Order)
			size.Nonzeros += len(blocks[i].Terms)
		}
	}
	for i := range p.PSD {
		size.Variables += p.PSD[i].Order * (p.PSD[i].Order + 1) / 2
	}
	return size
}

func degree(a *conic.Columns) (most int) {
	entries := make([]int32, a.Rows)
	for _, i := range a.Index {
		entries[i]++
	}
	for j := range a.Cols() {
		rows, _ := a.Column(j)
		shared := 0
		for _, i := range rows {
			if entries[i] > 1 {
				shared++
			}
		}
		most = max(most, shared)
	}
	return most
}

// Route sends the problems that match it to a backend. Zero fields match
// everything.
//
// A route with a least advantage is a wager that a first-order method needs fewer
// iterations than that. Unless it is the last to match, its backend gets as many as
// the problem's advantage, so that losing at most doubles the time.
type Route struct {
	Class    conic.Class // the problem's narrowest class: an LP is not a QP
	Min, Max Size        // inclusive
	To       Named
}

// bound is a route's range for one measure.
type bound struct {
	name            string
	value, min, max int
}

func (r *Route) bounds(size Size) [6]bound {
	return [...]bound{
		{"variables", size.Variables, r.Min.Variables, r.Max.Variables},
		{"rows", size.Rows, r.Min.Rows, r.Max.Rows},
		{"block", size.Block, r.Min.Block, r.Max.Block},
		{"nonzeros", size.Nonzeros, r.Min.Nonzeros, r.Max.Nonzeros},
		{"degree", size.Degree, r.Min.Degree, r.Max.Degree},
		{"advantage", size.Advantage, r.Min.Advantage, r.Max.Advantage},
	}
}

// mismatch returns the first condition that a problem fails, or "".
func (r *Route) mismatch(class conic.Class, size Size) string {
	if r.Class != "" && r.Class != class {
		return "class is " + string(class)
	}
	for _, b := range r.bounds(size) {
		switch {
		case b.value < b.min:
			return fmt.Sprintf("%s %d < %d", b.name, b.value, b.min)
		case b.max > 0 && b.value > b.max:
			return fmt.Sprintf("%s %d > %d", b.name, b.value, b.max)
		}
	}
	return ""
}

// Validate reports a route that no problem could match.
func (r *Route) Validate() error {
	if !slices.Contains([]conic.Class{"", conic.LP, conic.QP, conic.SOCP, conic.SDP, conic.Nonsymmetric}, r.Class) {
		return fmt.Errorf("class is %q, not lp, qp, socp, sdp or nonsymmetric", r.Class)
	}
	for _, b := range r.bounds(Size{}) {
		if b.min < 0 || b.max < 0 {
			return fmt.Errorf("a limit on %s is negative", b.name)
		}
		if b.max > 0 && b.min > b.max {
			return fmt.Errorf("the limits on %s cross, so nothing matches", b.name)
		}
	}
	return nil
}

// Condition describes the problems that r matches, as in "lp, variables >= 200".
func (r *Route) Condition() string {
	var parts []string
	if r.Class != "" {
		parts = append(parts, string(r.Class))
	}
	for _, b := range r.bounds(Size{}) {
		if b.min > 0 {
			parts = append(parts, fmt.Sprintf("%s >= %d", b.name, b.min))
		}
		if b.max > 0 {
			parts = append(parts, fmt.Sprintf("%s <= %d", b.name, b.max))
		}
	}
	if parts == nil {
		return "any problem"
	}
	return strings.Join(parts, ", ")
}
