package plant_test

import (
	"fmt"

	"github.com/reins/reins/ren/plant"
)

func Example() {
	pendulum, x := plant.Pendulum(), []float64{1, 0}
	for range 10 {
		pendulum.Step(x, x, []float64{0})
	}
	fmt.Printf("%.2f\n", x)
	// Output: [0.19 -2.93]
}
