package dataset_test

import (
	"fmt"
	"log"

	"github.com/reins/reins/ren/dataset"
)

func Example() {
	data, err := dataset.Read(dataset.Selection{Inputs: []string{"valve"}, Outputs: []string{"level"}, To: 400}, "../../testdata/train/tank.csv")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(data.Len(), "samples, step", data.H)
	// Output: 400 samples, step 2
}
