package scan

import (
	"bytes"
	"io"
)

// Fields reads text as lines of words. Its first error sticks and ends the input.
type Fields struct {
	Words [][]byte // of the current line
	Err   error
	// Uncomment, if set, returns the part of a line that holds its words.
	Uncomment func(line []byte) []byte

	lines *Lines
	most  int
}

// NewFields reads at most the given number of words from each line of r.
func NewFields(r io.Reader, most int) *Fields { return &Fields{lines: NewLines(r), most: most} }

// Next moves to the next line that has words, and reports whether there is one.
func (f *Fields) Next() bool {
	for f.Words = f.Words[:0]; len(f.Words) == 0 && f.Err == nil; {
		line, ok := f.lines.Next()
		if !ok {
			f.Err = f.lines.Err()
			return false
		}
		if f.Uncomment != nil {
			line = f.Uncomment(line)
		}
		f.Words = Words(f.Words, line, f.most)
	}
	return f.Err == nil
}

// Line returns the number of the current line.
func (f *Fields) Line() int32 { return f.lines.Number }

// Text returns the current line, with one space between its words.
func (f *Fields) Text() string { return string(bytes.Join(f.Words, []byte(" "))) }

// Failf records an error at the current line, unless there is one already.
func (f *Fields) Failf(format string, args ...any) {
	if f.Err == nil {
		f.Err = f.lines.Errorf(format, args...)
	}
}

// Word returns word k of the line, or nothing after an error.
func (f *Fields) Word(k int) []byte {
	if f.Err != nil {
		return nil
	}
	return f.Words[k]
}

// Number returns word k, which must be a finite number.
func (f *Fields) Number(k int) float64 {
	v, ok := Float(f.Word(k))
	if !ok || !Finite(v) {
		f.Failf("%.40q is not a finite number", f.Word(k))
	}
	return v
}
