package param_test

import (
	"fmt"
	"log"

	"github.com/reins/reins/ren"
	"github.com/reins/reins/ren/param"
)

// Any vector of parameters gives a model with the guarantee.
func Example() {
	free, err := param.NewFree(param.Class{
		States: 2, Inputs: 1, Neurons: 4, Outputs: 1,
		Activation: ren.Activation{Kind: ren.ReLU}, Structure: param.Full,
		Guarantee: param.Lipschitz(3, 1, 1),
	})
	if err != nil {
		log.Fatal(err)
	}
	theta := make([]float64, free.Len())
	for i := range theta {
		theta[i] = float64(i%7) - 3
	}
	free.Set(theta)
	model := free.Model()
	fmt.Println(model.Guarantee.Name, model.Validate())
	// Output: lipschitz <nil>
}
