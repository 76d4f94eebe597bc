// Command kerneltimer times one dense routine for the kernels suite of bench:
//
//	kerneltimer gemm|syrk|trsm|cholesky|eigen/K ORDER SECONDS
//
// eigen/K finds the least ORDER/K eigenpairs. The timer is a process of its own
// because the environment sets the threads and the kernel set. ../openblas/timer.c
// does the same for OpenBLAS, on the same matrices.
package main

import (
	"fmt"
	"log"
	"math"
	"os"
	"strings"
	"time"

	"gonum.org/v1/gonum/floats"

	"github.com/reins/reins/internal/dense"
	"github.com/reins/reins/internal/parallel"
)

func main() {
	var (
		routine string
		n       int
		seconds float64
	)
	if _, err := fmt.Sscan(strings.Join(os.Args[1:], " "), &routine, &n, &seconds); err != nil || n < 1 {
		log.Fatal("usage: kerneltimer ROUTINE ORDER SECONDS")
	}
	a, b, c := dense.New(n, n), dense.New(n, n), dense.New(n, n)
	for i := range n {
		for j := range n {
			a.Set(i, j, math.Sin(float64((i+1)*(j+1)*(i+j+2))))
			b.Set(i, j, float64(1+(3*i+5*j)%11)/16)
		}
		a.Set(i, i, a.At(i, i)+float64(n))
	}
	run := routines(a, b, c)[routine]
	if run == nil {
		log.Fatalf("there is no routine %s", routine)
	}
	best := fastestBatch(run, 1+4_000_000/(n*n*n), seconds)
	fmt.Printf("{\"seconds\": %g, \"sum\": %g, \"kernels\": %q}\n", best, floats.Sum(c.Data), dense.Kernels())
}

// routines all leave their result in c. Those that work in place include a copy of their input.
func routines(a, b, c dense.Matrix) map[string]func() {
	on := dense.With(parallel.NewTeam(0))
	var spectrum dense.Spectrum
	eigen := func(every int) func() {
		return func() {
			spectrum.Reduce(on, a)
			values, _ := spectrum.Pairs(on, 0, max(1, a.Rows/every))
			copy(c.Data, values)
		}
	}
	return map[string]func(){
		"eigen/1":  eigen(1),
		"eigen/2":  eigen(2),
		"eigen/20": eigen(20),
		"gemm":     func() { on.Gemm(dense.NoTrans, dense.NoTrans, 1, a, b, 0, c) },
		"syrk":     func() { on.Syrk(dense.NoTrans, 1, b, 0, c) },
		"trsm":     func() { c.CopyFrom(b); on.SolveLeft(dense.NoTrans, a, c) },
		"cholesky": func() { c.CopyFrom(a); on.Cholesky(c) },
	}
}

// fastestBatch returns the time of one call in the quickest of at least two batches.
func fastestBatch(run func(), calls int, seconds float64) float64 {
	best := math.Inf(1)
	for batch, begin := 0, time.Now(); batch < 2 || time.Since(begin).Seconds() < seconds; batch++ {
		start := time.Now()
		for range calls {
			run()
		}
		best = min(best, time.Since(start).Seconds()/float64(calls))
	}
	return best
}
