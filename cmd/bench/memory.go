package main

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// peakMemory samples a process and its descendants until done is closed, and
// returns the sum of their peak resident sizes in bytes. The program's code,
// which a plugin shares with its host, counts once. The sum is zero without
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
			samplePeaks(strconv.Itoa(pid), peaks, false)
		}
	}
}

func samplePeaks(pid string, peaks map[string]int64, descendant bool) {
	status := procFile("/proc/" + pid + "/status")
	peak := kilobytes(after(status, "VmHWM"))
	if descendant {
		peak -= kilobytes(after(status, "RssFile"))
	}
	peaks[pid] = max(peaks[pid], peak)
	lists, _ := filepath.Glob("/proc/" + pid + "/task/*/children")
	for _, list := range lists {
		for _, child := range strings.Fields(procFile(list)) {
			samplePeaks(child, peaks, true)
		}
	}
}

// procFile returns the text of a file in /proc, or "" if there is none, as after a process has ended.
func procFile(path string) string {
	text, _ := os.ReadFile(path)
	return string(text)
}

// kilobytes returns the bytes in a size such as "12 kB", or zero for other text.
func kilobytes(size string) int64 {
	n, _ := strconv.ParseInt(strings.TrimSuffix(size, " kB"), 10, 64)
	return n << 10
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
