package mps

import (
	"strconv"
	"strings"

	"github.com/reins/reins/backends/conic"
)

// The longest names, in bytes. COIN-OR's reader overflows a little above the first.
const (
	freeNameBytes  = 150
	fixedNameBytes = 8
)

// spanOf returns, for each of count items, the span that names it or nil.
func spanOf(spans []conic.Span, count int) []*conic.Span {
	of := make([]*conic.Span, count)
	for k := range spans {
		for i := range spans[k].Len {
			of[spans[k].Start+i] = &spans[k]
		}
	}
	return of
}

// label names the size items from i on that make one row or column.
func label(span *conic.Span, i, size int) string {
	switch {
	case span == nil:
		return ""
	case span.Start == i && span.Len == size:
		return span.Name
	}
	return span.Name + "[" + strconv.Itoa(i-span.Start) + "]"
}

// word replaces the characters that would end a field or start a comment.
func word(name string) string {
	name = strings.Map(func(r rune) rune {
		if r <= ' ' || r == '\'' || r == 0x7f {
			return '_'
		}
		return r
	}, name)
	if strings.HasPrefix(name, "$") {
		return "_" + name[1:]
	}
	return name
}

// legalize makes names distinct words of at most width bytes. One that is
// empty, too long or taken becomes the prefix and a number.
func legalize(names []string, prefix string, width int) {
	taken := make(map[string]bool, len(names))
	for i, name := range names {
		name = word(name)
		if name == "" || len(name) > width || taken[name] {
			name = ""
		}
		names[i], taken[name] = name, true
	}
	number := 0
	for i := range names {
		for number = max(number, i); names[i] == ""; {
			number++
			if name := prefix + strconv.Itoa(number); !taken[name] {
				names[i] = name
			}
		}
	}
}
