package backendtest

import (
	"math"
	"testing"

	"github.com/reins/reins/backends/conic"
)

func TestCasesAreValid(t *testing.T) {
	for _, c := range Cases() {
		if err := c.Problem.Validate(); err != nil {
			t.Errorf("%s: %v", c.Name, err)
		}
	}
}

func TestWitnessesPassTheCheck(t *testing.T) {
	for _, named := range shapes() {
		for seed := range uint64(20) {
			for _, c := range []Case{Feasible(seed, named.Shape), Infeasible(seed, named.Shape), Unbounded(seed, named.Shape)} {
				report := conic.Check(c.Problem, c.Witness, 1e-11)
				if report.Status != c.Status {
					t.Fatalf("%s: %+v", c.Name, report)
				}
				if c.Status == conic.Optimal && math.Abs(report.Objective-c.Objective) > 1e-10 {
					t.Fatalf("%s: the objective is %v, want %v", c.Name, report.Objective, c.Objective)
				}
			}
		}
	}
}
