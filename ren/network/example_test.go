package network_test

import (
	"fmt"
	"log"

	"github.com/reins/reins/ren/network"
)

func ExampleLoad() {
	n, err := network.Load("testdata/version1.json") // relu(x+1) - relu(x-1)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(n)
	fmt.Println(n.Apply([]float64{0.5}))
	// Output:
	// 1-2-1 relu
	// [1.5]
}
