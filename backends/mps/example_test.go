package mps_test

import (
	"log"
	"os"
	"strings"

	"github.com/reins/reins/backends/mps"
)

// Read a free file, and write it in fixed columns.
func Example() {
	p, err := mps.Read(strings.NewReader(`
NAME diet
ROWS
 N price
 G protein
COLUMNS
 beans price 2 protein 9
RHS
 protein 50
BOUNDS
 UP beans 10
ENDATA`))
	if err != nil {
		log.Fatal(err)
	}
	if err := mps.WriteFixed(os.Stdout, p); err != nil {
		log.Fatal(err)
	}
	// Output:
	// NAME          diet
	// ROWS
	//  N  COST
	//  G  protein
	// COLUMNS
	//     beans     COST      2
	//     beans     protein   9
	// RHS
	//     RHS       protein   50
	// BOUNDS
	//  UP BOUND     beans     10
	// ENDATA
}
