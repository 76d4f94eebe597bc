package dense

import (
	"runtime/debug"
	"slices"
	"testing"

	"github.com/reins/reins/internal/parallel"
)

// exercise returns a function that passes c through most of the package, and c.
func (f fixture) exercise(n int) (run func(), c Matrix) {
	a, work := slowGram(f.triangle(n).Matrix), New(n, n)
	c = New(n, n)
	return func() {
		Gemm(Trans, Trans, 1, a, a, 0, work)
		Syrk(NoTrans, 1, a, 1, work)
		if !Cholesky(work) {
			f.Error("a positive definite matrix was refused")
		}
		InverseFromCholesky(work, c)
		Invert(c)
		SolveLeft(Trans, work, c)
		SolveRight(Trans, work, c)
		Symmetrize(c)
		MulVec(Trans, 1, a, a.Row(0), 1, c.Row(0))
		MulVec(NoTrans, 1, a, a.Row(0), 1, c.Row(1))
		MulSymVec(a, a.Row(0), c.Row(2))
		work.CopyFrom(a)
		c.Set(0, 0, LeastEigenvalue(work))
	}, c
}

func TestResultsDoNotDependOnThreads(t *testing.T) {
	eachKernelSet(t, func(t *testing.T, f fixture) {
		run, c := f.exercise(291)
		var first []float64
		for _, planned := range []int{1, 2, 3, 64} {
			workers = planned
			run()
			if first == nil {
				first = slices.Clone(c.Data)
			} else if !slices.Equal(first, c.Data) {
				t.Errorf("the results for 1 and %d workers differ", planned)
			}
		}
		workers = parallel.Workers()
	})
}

func TestSteadyStateDoesNotAllocate(t *testing.T) {
	if raceDetector {
		t.Skip("the race detector makes sync.Pool drop items")
	}
	defer debug.SetGCPercent(debug.SetGCPercent(-1)) // a collection empties the pools
	for _, n := range []int{3, 30, 270} {
		run, _ := newFixture(t).exercise(n)
		if allocations := testing.AllocsPerRun(3, run); allocations > 0 {
			t.Errorf("order %d: %v allocations a run", n, allocations)
		}
	}
}
