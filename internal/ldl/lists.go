package ldl

import "slices"

// none marks the absence of an index, node or group.
const none = -1

// lists holds a sequence of lists in one array.
type lists struct {
	start []int32
	items []int32
}

func (l lists) at(k int32) []int32 { return l.items[l.start[k]:l.start[k+1]] }

func (l lists) count() int32 { return int32(len(l.start) - 1) }

// groupBy returns n lists: list k has, in increasing order, each i with keys[i] = k.
func groupBy(keys []int32, n int) lists {
	start := make([]int32, n+2)
	for _, k := range keys {
		start[k+2]++
	}
	for k := 2; k < len(start); k++ {
		start[k] += start[k-1]
	}
	items := make([]int32, len(keys))
	for i, k := range keys {
		items[start[k+1]] = int32(i)
		start[k+1]++
	}
	return lists{start: start[:n+1], items: items}
}

// invert returns the inverse of a permutation.
func invert(permutation []int32) []int32 {
	inverse := make([]int32, len(permutation))
	for k, i := range permutation {
		inverse[i] = int32(k)
	}
	return inverse
}

func filled(n int, value int32) []int32 { return slices.Repeat([]int32{value}, n) }

func ceilDiv[T int | int32](n, unit T) T { return (n + unit - 1) / unit }
