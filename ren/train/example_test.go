package train_test

import (
	"context"
	"fmt"
	"log"

	"github.com/reins/reins/ren/dataset"
	"github.com/reins/reins/ren/plant"
	"github.com/reins/reins/ren/train"
)

func Example() {
	data := dataset.Sample(plant.Pendulum(), 500, 0, 1)
	fit, err := train.Fit(context.Background(), data, train.Options{Hidden: 8, Restarts: 1})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(fit.Model.Activation, fit.ValidationNRMSE < 1e-3)
	// Output: tanh true
}
