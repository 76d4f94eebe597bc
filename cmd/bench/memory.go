package main

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// peakMemory samples a process and its descendants until done is closed, and
// returns the sum of their peak resident sizes in bytes. That is zero without
// Linux's /proc, or if the process ends before the first sample.
//
// The kernel's own accounting would not do: it reports the largest process
// where reins has two, and starts a child at the size of its parent.
func peakMemory(pid int, done <-chan struct{}) (total int64) {
	peaks := map[string]int64{}
	for wait := 5 * time.Millisecond; ; wait = min(2*wait, 40*time.Millisecond) {
		select {
		case <-done:
			for _, peak := range peaks {
				total += peak
			}
			return total
		case <-time.After(wait):
			samplePeaks(strconv.Itoa(pid), peaks)
		}
	}
}

func samplePeaks(pid string, peaks map[string]int64) {
	if peak := procBytes("/proc/"+pid+"/status", "VmHWM"); peak > 0 {
		peaks[pid] = peak
	}
	lists, _ := filepath.Glob("/proc/" + pid + "/task/*/children")
	for _, list := range lists {
		children, _ := os.ReadFile(list) // a thread that has ended has none
		for _, child := range strings.Fields(string(children)) {
			samplePeaks(child, peaks)
		}
	}
}

// procField returns the value on a file's line "key: value", or "" if it has none.
func procField(path, key string) string {
	text, _ := os.ReadFile(path)
	return after(string(text), key)
}

// procBytes returns a field that is given in kB.
func procBytes(path, key string) int64 {
	kilobytes, _ := strconv.ParseInt(strings.TrimSuffix(procField(path, key), " kB"), 10, 64)
	return kilobytes << 10
}

// after returns the rest of the first line that begins with key, without the separator.
func after(text, key string) string {
	for line := range strings.Lines(text) {
		if rest, ok := strings.CutPrefix(strings.TrimSpace(line), key); ok {
			return strings.TrimLeft(rest, " \t:=")
		}
	}
	return ""
}
