package parallel

import (
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

const testWorkers = 4

// newPool returns a pool with more workers than the machine may have cores.
func newPool(t *testing.T) *pool {
	previous := runtime.GOMAXPROCS(testWorkers)
	t.Cleanup(func() { runtime.GOMAXPROCS(previous) })
	return &pool{size: testWorkers}
}

// checkLoop uses plain variables, so that the race detector checks what For promises.
func checkLoop(t *testing.T, p *pool, n int) {
	runs := make([]int, n)
	var perWorker [testWorkers]int
	p.run(n, func(worker, i int) {
		runs[i]++
		perWorker[worker]++
	})
	for i, count := range runs {
		if count != 1 {
			t.Errorf("item %d of %d ran %d times", i, n, count)
		}
	}
}

// together runs body on every worker at once: no item proceeds until all have started.
func together(p *pool, body func(worker int)) {
	var arrived sync.WaitGroup
	arrived.Add(testWorkers)
	p.run(testWorkers, func(worker, _ int) {
		arrived.Done()
		arrived.Wait()
		body(worker)
	})
}

func TestEveryItemRunsOnce(t *testing.T) {
	p := newPool(t)
	for n := range 2000 {
		checkLoop(t, p, n%50)
	}
}

func TestSleepersAreWoken(t *testing.T) {
	p := newPool(t)
	for round := range 40 {
		pause := time.Duration(round) * spinTime / 10
		together(p, func(worker int) { time.Sleep(time.Duration(worker) * pause) })
		time.Sleep(pause)
	}
}

func TestNestedAndConcurrentLoops(t *testing.T) {
	p := newPool(t)
	var callers sync.WaitGroup
	for range 3 {
		callers.Go(func() {
			for range 100 {
				p.run(5, func(_, i int) { checkLoop(t, p, 3*i) })
			}
		})
	}
	callers.Wait()
}

func TestSingleItemLeavesThePoolFree(t *testing.T) {
	p := newPool(t)
	var workers atomic.Int32
	p.run(1, func(_, _ int) { together(p, func(worker int) { workers.Or(1 << worker) }) })
	if got := workers.Load(); got != 1<<testWorkers-1 {
		t.Errorf("the inner loop ran on workers %b", got)
	}
}

func TestPanicResurfacesInTheCaller(t *testing.T) {
	p := newPool(t)
	for culprit := range testWorkers {
		func() {
			defer func() {
				if got := recover(); got != culprit {
					t.Errorf("recovered %v from a panic on worker %d", got, culprit)
				}
			}()
			together(p, func(worker int) {
				if worker == culprit {
					panic(worker)
				}
			})
		}()
		checkLoop(t, p, 20)
	}
}

func TestForDoesNotAllocate(t *testing.T) {
	p, body := newPool(t), func(_, _ int) {}
	together(p, func(int) {})
	// testing.AllocsPerRun would set GOMAXPROCS to one, and so bypass the pool.
	const loops = 1000
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	for range loops {
		p.run(8, body)
	}
	runtime.ReadMemStats(&after)
	if n := after.Mallocs - before.Mallocs; n > loops/4 {
		t.Errorf("%d loops allocated %d times", loops, n)
	}
}

func BenchmarkFor(b *testing.B) {
	var started atomic.Int64
	workers := int64(Workers())
	// Each item waits for the others to start, so the time is that of a full round trip.
	body := func(_, _ int) {
		for n := started.Add(1); n%workers != 0; {
			n = started.Load()
		}
	}
	for b.Loop() {
		For(Workers(), body)
	}
}
