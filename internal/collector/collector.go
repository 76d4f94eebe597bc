// Package collector suits Go's garbage collector to numerical programs. Only a
// program's main function, or one that takes its place, should use it.
package collector

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const (
	// A large heap here is a few arrays without pointers. It is cheap to mark,
	// so it need not double between collections, as it does by default.
	leastPercent = 20
	// A small heap gets this much room, so that a short solve needs no
	// collection and a loop of small ones needs few.
	headroom = 16 << 20
	// minimumHeap is the runtime's least goal at 100%; it scales with the percentage.
	minimumHeap = 4 << 20
)

// Tune sets the collector's percentage anew after each collection, unless the
// user has set GOGC.
func Tune() {
	if os.Getenv("GOGC") == "" {
		adjust(0)
	}
}

// adjust suits the percentage to a live heap, and again after the next collection.
func adjust(live uint64) {
	debug.SetGCPercent(int(max(leastPercent, 100*headroom/max(live, minimumHeap))))
	// The sentinel holds a pointer, so it does not share an allocation.
	runtime.AddCleanup(new(*byte), func(sample []metrics.Sample) {
		metrics.Read(sample)
		adjust(sample[0].Value.Uint64())
	}, []metrics.Sample{{Name: "/gc/heap/live:bytes"}})
}
