package backends_test

import (
	"errors"
	"fmt"
	"math"
	"testing"

	"github.com/reins/reins/backends"
	"github.com/reins/reins/backends/builtin"
	"github.com/reins/reins/backends/conic"
)

// Each cost has the matrix [a b; b 20], whose least eigenvalue is slightly negative.
func TestSlightConcavityIsNoiseOnlyWhereItIsHarmless(t *testing.T) {
	type row struct{ x, y, most float64 }
	yAtLeastOne := row{0, -1, -1}
	box := func(radius float64) []row { return []row{yAtLeastOne, {1, 0, radius}, {-1, 0, radius}} }
	refused := math.NaN()
	cases := map[string]struct {
		a, b, slope float64 // the slope is the linear cost of x
		equalities  int
		rows        []row
		optimum     float64
		inaccurate  bool
	}{
		"in a box":             {a: -2e-10, rows: box(5), optimum: 10},
		"with a linear cost":   {a: -2e-10, slope: 1, rows: box(5), optimum: 5},
		"rounding alone":       {a: -1e-17, rows: box(1e3), optimum: 10},
		"a zero diagonal":      {b: 1e-9, rows: box(5), optimum: 10},
		"held by an equality":  {a: -2e-10, slope: 20, equalities: 1, rows: []row{{1, 1, 1}}, optimum: 10},
		"held by inequalities": {a: -2e-10, rows: []row{yAtLeastOne, {1, -1, 0}, {-1, -1, 0}}, optimum: 10},
		"in a wider box":       {a: -2e-10, rows: box(3e3), optimum: 10, inaccurate: true},
		"in a very wide box":   {a: -2e-10, rows: box(1e6), optimum: refused},
		"free":                 {a: -2e-10, rows: []row{yAtLeastOne}, optimum: refused},
		"free, and tiny":       {a: -1e-30, rows: []row{yAtLeastOne}, optimum: refused},
		"free above":           {a: -2e-10, slope: 1, rows: []row{yAtLeastOne, {-1, 0, 0}}, optimum: refused},
		"free below":           {a: -2e-10, slope: -1, rows: []row{yAtLeastOne, {1, 0, 0}}, optimum: refused},
		"a rescaled saddle":    {a: 20e-14, b: 40e-7, rows: []row{yAtLeastOne}, optimum: refused},
		"the same, in a box":   {a: 20e-14, b: 40e-7, rows: box(1e7), optimum: refused},
		"a weak equality":      {a: -2e-10, equalities: 1, rows: []row{{1e-7, 1, 1}}, optimum: refused},
	}
	session, release := builtin.Or(nil, 0)
	defer release()
	for name, c := range cases {
		for _, size := range []float64{1e-9, 1, 1e9} {
			t.Run(fmt.Sprint(name, " at ", size), func(t *testing.T) {
				p := &conic.Problem{
					P:     conic.NewColumns(2, 2, []conic.Entry{{Value: size * c.a}, {Row: 1, Value: size * c.b}, {Row: 1, Col: 1, Value: size * 20}}),
					Q:     []float64{size * c.slope, 0},
					Cones: conic.Cones{Zero: c.equalities, Nonneg: len(c.rows) - c.equalities},
				}
				var entries []conic.Entry
				for i, r := range c.rows {
					entries = append(entries, conic.Entry{Row: int32(i), Value: r.x}, conic.Entry{Row: int32(i), Col: 1, Value: r.y})
					p.B = append(p.B, r.most)
				}
				p.A = conic.NewColumns(len(p.B), 2, entries)
				result, err := backends.Solve(t.Context(), session, p, backends.Options{})
				switch {
				case math.IsNaN(c.optimum):
					if !errors.Is(err, conic.ErrNotConvex) {
						t.Errorf("got %+v, %v", result, err)
					}
				case err != nil:
					t.Error(err)
				case !result.Status.Answered() || (result.Status == conic.Inaccurate) != c.inaccurate || math.Abs(result.Objective/size-c.optimum) > 1e-5:
					t.Errorf("got %s, %v (%s)", result.Status, result.Objective/size, result.Reason)
				}
			})
		}
	}
}
