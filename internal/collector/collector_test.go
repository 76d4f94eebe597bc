package collector

import (
	"runtime"
	"runtime/metrics"
	"testing"
	"time"
)

// awaitPercent collects until the percentage is as wanted.
func awaitPercent(t *testing.T, want uint64) {
	t.Helper()
	setting := []metrics.Sample{{Name: "/gc/gogc:percent"}}
	for range 10_000 {
		runtime.GC()
		time.Sleep(time.Millisecond)
		if metrics.Read(setting); setting[0].Value.Uint64() == want {
			return
		}
	}
	t.Fatalf("the percentage is %d, want %d", setting[0].Value.Uint64(), want)
}

func TestPercentFollowsTheHeap(t *testing.T) {
	t.Setenv("GOGC", "")
	Tune()
	awaitPercent(t, 100*headroom/minimumHeap)
	large := make([]byte, 200<<20)
	awaitPercent(t, leastPercent)
	runtime.KeepAlive(large)
}
