package backendtest_test

import (
	"fmt"

	"github.com/reins/reins/backends/backendtest"
	"github.com/reins/reins/backends/conic"
)

func ExampleInfeasible() {
	c := backendtest.Infeasible(7, backendtest.Shape{Variables: 5, Inequalities: 3, LMIs: []int{4}})
	fmt.Println(c.Problem.Class(), conic.Check(c.Problem, c.Witness, 0).Status)
	// Output: sdp infeasible
}
