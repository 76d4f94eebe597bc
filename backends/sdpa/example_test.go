package sdpa_test

import (
	"fmt"
	"log"
	"os"

	"github.com/reins/reins/backends/conic"
	"github.com/reins/reins/backends/sdpa"
)

// Minimise x subject to [x 1; 1 x] ⪰ 0.
func ExampleForm_Write() {
	p := &conic.Problem{
		Q: []float64{1},
		LMIs: []conic.Block{{
			Order: 2,
			Const: []conic.Term{{A: 0, B: 1, Coef: 2}},
			Terms: []conic.Term{{A: 0, B: 0, Coef: 1}, {A: 1, B: 1, Coef: 1}},
		}},
	}
	form, err := sdpa.NewForm(p, sdpa.Smaller(p))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("* in", sdpa.Smaller(p))
	if err := form.Write(os.Stdout); err != nil {
		log.Fatal(err)
	}
	// Output:
	// * in x
	// 1
	// 1
	// 2
	// 1
	// 0 1 1 2 -1
	// 1 1 1 1 1
	// 1 1 2 2 1
}
