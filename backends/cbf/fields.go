package cbf

import (
	"bytes"
	"strconv"

	"github.com/reins/reins/backends/internal/scan"
)

// fields reads the lines of a section.
type fields struct {
	*scan.Fields
	section string // the keyword being read
	marked  bool   // the comment markQuadratic has been seen
}

// mostFields is the number of words on the longest kind of line.
const mostFields = 5

func (f *fields) uncomment(line []byte) []byte {
	data, comment, _ := bytes.Cut(line, []byte("#"))
	f.marked = f.marked || string(bytes.TrimSpace(comment)) == markQuadratic
	return data
}

// line moves to the next line, which must have count words.
func (f *fields) line(count int) {
	if !f.Next() {
		f.Failf("the file ends inside %s", f.section)
	} else if len(f.Words) != count {
		f.Failf("a line of %s with %d fields should be here, not %.40q", f.section, count, f.Text())
	}
}

// integer returns word k as a whole number from least to most, or least after an error.
func (f *fields) integer(k int, what string, least, most int) int {
	n, err := strconv.Atoi(string(f.Word(k)))
	switch {
	case err == nil && least <= n && n <= most:
		return n
	case most < least:
		f.Failf("%s gives %s, and the problem has none", f.section, what)
	default:
		f.Failf("%s in %s is %.40q, not a whole number from %d to %d", what, f.section, f.Word(k), least, most)
	}
	return least
}

// index returns word k as a position among count things.
func (f *fields) index(k int, what string, count int) int32 {
	return int32(f.integer(k, what, 0, count-1))
}

// each calls read on the next count lines, which have the given number of words.
func (f *fields) each(count, words int, read func()) {
	for range count {
		f.line(words)
		if f.Err != nil {
			return
		}
		read()
	}
}

// list reads a line with a count of at most most, and then that many lines.
func (f *fields) list(most, words int, read func()) {
	f.line(1)
	f.each(f.integer(0, "the number of lines", 0, most), words, read)
}
