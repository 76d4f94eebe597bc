// Package scan holds what the readers of problem and solution files share:
// numbered lines, numbers as solvers spell them, and the search for entries
// that are given twice.
package scan

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"

	"github.com/reins/reins/internal/files"
)

// The limits on a file.
const (
	maxLineBytes = 256 << 20
	maxLines     = 200_000_000

	MaxSize   = 20_000_000 // of the variables, and of the rows, that a header announces
	MaxBlocks = 1_000_000  // of the matrix blocks that it announces
)

// Affordable returns how many variables and rows a file may announce, given its lines
// or entries. Each takes memory, even if nothing uses it.
func Affordable(entries int) int { return 1_000_000 + 10*entries }

// Lines reads text line by line.
type Lines struct {
	Number int32 // of the last line returned, from 1
	text   *bufio.Reader
	long   []byte // a line that does not fit the reader's buffer
	err    error  // io.EOF at the end
}

// NewLines reads from r, obeying a byte-order mark.
func NewLines(r io.Reader) *Lines {
	return &Lines{text: bufio.NewReaderSize(files.Text(r), 64<<10)}
}

// Next returns the next line, which is valid until the next call, or false at
// the end or on an error.
func (l *Lines) Next() ([]byte, bool) {
	if l.err != nil {
		return nil, false
	}
	line, err := l.text.ReadSlice('\n')
	if err != nil {
		line, l.err = l.finishLine(line, err)
		if len(line) == 0 || l.Err() != nil {
			return nil, false
		}
	}
	l.Number++
	for len(line) > 0 && (line[len(line)-1] == '\n' || line[len(line)-1] == '\r') {
		line = line[:len(line)-1]
	}
	if l.Number > maxLines {
		l.err = Errorf(l.Number, "the file passes the limit of %d lines", maxLines)
	} else if at := bytes.IndexByte(line, '\r'); at >= 0 && len(bytes.TrimSpace(line[at:])) > 0 {
		l.err = Errorf(l.Number, "lines end in CR alone; save the file with LF or CRLF")
	}
	return line, l.Err() == nil
}

// finishLine reads on while a line is longer than the buffer. A [bufio.Scanner]
// would search the whole line again after each read.
func (l *Lines) finishLine(part []byte, err error) ([]byte, error) {
	l.long = append(l.long[:0], part...)
	for errors.Is(err, bufio.ErrBufferFull) {
		part, err = l.text.ReadSlice('\n')
		if len(l.long)+len(part) > maxLineBytes {
			return nil, Errorf(l.Number+1, "longer than the limit of %d MiB", maxLineBytes>>20)
		}
		l.long = append(l.long, part...)
	}
	return l.long, err
}

// Err returns what kept Next from reaching the end, if anything.
func (l *Lines) Err() error {
	if errors.Is(l.err, io.EOF) {
		return nil
	}
	return l.err
}

// Errorf returns an error at the current line. If reading has failed it
// returns that failure, of which any other complaint is a symptom.
func (l *Lines) Errorf(format string, args ...any) error {
	if err := l.Err(); err != nil {
		return err
	}
	return Errorf(max(l.Number, 1), format, args...)
}

// Errorf returns an error at the given line.
func Errorf(line int32, format string, args ...any) error {
	return fmt.Errorf("line %d: %w", line, fmt.Errorf(format, args...))
}

// Words appends the words of line to dst, until dst has most. Unlike
// [bytes.Fields] it takes no memory for a line of any length.
func Words(dst [][]byte, line []byte, most int) [][]byte {
	for i := 0; len(dst) < most; {
		for i < len(line) && line[i] <= ' ' {
			i++
		}
		if i == len(line) {
			break
		}
		start := i
		for i < len(line) && line[i] > ' ' {
			i++
		}
		dst = append(dst, line[start:i])
	}
	return dst
}

// Float parses a number, whose exponent may be Fortran's D. One that
// overflows is returned as an infinity.
func Float(token []byte) (float64, bool) {
	v, err := strconv.ParseFloat(string(token), 64)
	if err != nil {
		v, err = strconv.ParseFloat(strings.Replace(strings.ToLower(string(token)), "d", "e", 1), 64)
	}
	return v, err == nil || math.IsInf(v, 0)
}

// Finite reports whether v is neither NaN nor infinite.
func Finite(v float64) bool { return math.Abs(v) <= math.MaxFloat64 }
