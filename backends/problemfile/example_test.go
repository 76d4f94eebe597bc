package problemfile_test

import (
	"fmt"
	"log"

	"github.com/reins/reins/backends/problemfile"
)

func ExampleRead() {
	p, err := problemfile.Read("../../testdata/problems/workshop.mps")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(p.Names.Problem, p.Class(), len(p.Q), "variables")
	// Output: WORKSHOP lp 2 variables
}
