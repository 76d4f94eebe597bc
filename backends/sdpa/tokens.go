package sdpa

import (
	"bytes"
	"io"
	"math"

	"github.com/reins/reins/backends/internal/scan"
)

// The roles of bytes.
const (
	wordByte = iota
	separatorByte
	commentByte // starts a comment that runs to the end of the line
)

var roles = [256]uint8{
	' ': separatorByte, '\t': separatorByte, '\r': separatorByte, '\f': separatorByte,
	',': separatorByte, '{': separatorByte, '}': separatorByte, '(': separatorByte, ')': separatorByte,
	'"': commentByte, '*': commentByte, '=': commentByte, '#': commentByte, '%': commentByte,
}

// tokens splits a file into numbers. Its first error sticks and ends the input.
type tokens struct {
	lines   *scan.Lines
	rest    []byte       // of the current line
	comment func([]byte) // sees each line that holds only a comment; may be nil
	err     error
}

func newTokens(r io.Reader) *tokens { return &tokens{lines: scan.NewLines(r)} }

func (t *tokens) failf(format string, args ...any) {
	if t.err == nil {
		t.err = t.lines.Errorf(format, args...)
	}
}

// onLine reports whether the current line has another token.
func (t *tokens) onLine() bool {
	for i, c := range t.rest {
		if roles[c] != separatorByte {
			t.rest = t.rest[i:]
			return roles[c] == wordByte && t.err == nil
		}
	}
	t.rest = nil
	return false
}

// more moves to the next token, on whichever line it is.
func (t *tokens) more() bool {
	for !t.onLine() {
		if t.err != nil {
			return false
		}
		line, ok := t.lines.Next()
		t.rest = line
		if !ok {
			t.err = t.lines.Err()
			return false
		}
		if !t.onLine() && t.comment != nil {
			t.comment(bytes.TrimSpace(t.rest))
		}
	}
	return true
}

// peek returns the token that onLine or more has found.
func (t *tokens) peek() []byte {
	for i, c := range t.rest {
		if roles[c] != wordByte {
			return t.rest[:i]
		}
	}
	return t.rest
}

// numberOnLine reports whether a number is next on the current line, and drops
// the rest of the line if it is a remark.
func (t *tokens) numberOnLine() bool {
	if t.onLine() {
		if _, ok := scan.Float(t.peek()); ok {
			return true
		}
		t.rest = nil
	}
	return false
}

// float takes the next token as a number that stays finite when doubled.
func (t *tokens) float(what string) float64 {
	if !t.more() {
		t.failf("the file ends where %s should be", what)
		return 0
	}
	token := t.peek()
	t.rest = t.rest[len(token):]
	v, ok := scan.Float(token)
	if !ok {
		t.failf("%s is %.40q, which is not a number", what, token)
	} else if !scan.Finite(2 * v) {
		t.failf("%s is the non-finite value %.40q", what, token)
	}
	return v
}

// integer takes the next token as a whole number from least to most.
func (t *tokens) integer(what string, least, most int) int {
	if t.more() {
		n, i := 0, 0
		for ; i < len(t.rest) && i < 9 && t.rest[i]-'0' <= 9; i++ {
			n = 10*n + int(t.rest[i]-'0')
		}
		if (i == len(t.rest) || roles[t.rest[i]] != wordByte) && least <= n && n <= most {
			t.rest = t.rest[i:]
			return n
		}
	}
	v := t.float(what)
	if v != math.Trunc(v) {
		t.failf("%s is %v, which is not a whole number", what, v)
	} else if v < float64(least) || v > float64(most) {
		t.failf("%s is %.12g, outside the range %d to %d", what, v, least, most)
	}
	if t.err != nil {
		return least
	}
	return int(v)
}
