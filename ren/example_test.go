package ren_test

import (
	"fmt"
	"log"

	"github.com/reins/reins/ren"
)

func Example() {
	model, err := ren.Load("../testdata/control/pendulum_tanh_8.json")
	if err != nil {
		log.Fatal(err)
	}
	evaluator, x := ren.NewEvaluator(model), []float64{1, 0}
	for range 10 {
		if err := evaluator.Step(x, x, []float64{0}); err != nil {
			log.Fatal(err)
		}
	}
	fmt.Printf("%.2f\n", x)
	// Output: [0.19 -2.93]
}
