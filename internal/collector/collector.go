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
	// A small heap is collected needlessly often by a loop of small solves. But
	// fresh pages cost more than a few collections, so its headroom grows only
	// as they happen.
	headroomStep = 1 << 20
	mostHeadroom = 24 << 20
	// minimumHeap is the runtime's least goal at 100%; it scales with the percentage.
	minimumHeap = 4 << 20
)

// Tune sets the collector's percentage anew after each collection, unless the
// user has set GOGC.
func Tune() {
	if os.Getenv("GOGC") == "" {
		afterNextCollection(minimumHeap)
	}
}

func afterNextCollection(headroom uint64) {
	// The sentinel holds a pointer, so it does not share an allocation.
	runtime.AddCleanup(new(*byte), func(headroom uint64) {
		live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		metrics.Read(live)
		debug.SetGCPercent(percent(live[0].Value.Uint64(), headroom))
		afterNextCollection(min(headroom+headroomStep, mostHeadroom))
	}, headroom)
}

// percent returns the setting that leaves a live heap its headroom.
func percent(live, headroom uint64) int {
	return int(max(leastPercent, 100*headroom/max(live, minimumHeap)))
}
