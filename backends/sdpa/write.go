package sdpa

import (
	"bufio"
	"fmt"
	"io"
	"strconv"
)

// maxDenseValues is the most numbers that a dense file may hold.
const maxDenseValues = 200_000_000

// Write writes the sparse format in the spelling that every solver reads: the
// upper triangle, no duplicates, c on one line, and numbers that parse back exactly.
func (f *Form) Write(w io.Writer) error {
	out := f.header(w)
	for k := range len(f.written) + 1 {
		entries, sign := f.matrix(k)
		for _, e := range entries {
			line := out.AvailableBuffer()
			for _, n := range [...]int32{int32(k), e.block + 1, e.row + 1, e.col + 1} {
				line = append(strconv.AppendInt(line, int64(n), 10), ' ')
			}
			_, _ = out.Write(append(appendNumber(line, sign*e.value), '\n')) // Flush reports a failure
		}
	}
	return out.Flush()
}

// WriteDense writes the dense format.
func (f *Form) WriteDense(w io.Writer) error {
	if values := denseValues(len(f.written)+1, f.sizes); values > maxDenseValues {
		return fmt.Errorf("a dense SDPA file would hold %.0f numbers, and the limit is %d; write .dat-s", values, maxDenseValues)
	}
	out := f.header(w)
	for k := range len(f.written) + 1 {
		entries, sign := f.matrix(k)
		fmt.Fprintln(out, "{")
		for b, size := range f.sizes {
			block := make([]float64, blockValues(size))
			for ; len(entries) > 0 && int(entries[0].block) == b; entries = entries[1:] {
				e, stride := entries[0], max(size, 0)
				block[int(e.row)*stride+int(e.col)] = sign * e.value
				block[int(e.col)*stride+int(e.row)] = sign * e.value
			}
			writeDenseBlock(out, block, size)
		}
		fmt.Fprintln(out, "}")
	}
	return out.Flush()
}

// denseValues returns how many numbers some matrices of these blocks take when they are written out.
func denseValues(matrices int, sizes []int) (values float64) {
	for _, size := range sizes {
		values += float64(matrices) * float64(blockValues(size))
	}
	return values
}

// blockValues returns how many numbers a block takes when it is written out.
func blockValues(size int) int {
	if size < 0 {
		return -size
	}
	return size * size
}

func writeDenseBlock(out *bufio.Writer, block []float64, size int) {
	if size < 0 {
		writeList(out, " { ", block, ", ", " }\n")
		return
	}
	fmt.Fprintln(out, " {")
	for i := range size {
		writeList(out, "  { ", block[i*size:(i+1)*size], ", ", " }\n")
	}
	fmt.Fprintln(out, " }")
}

// matrix returns Fk as sign times entries.
func (f *Form) matrix(k int) (entries []entry, sign float64) {
	if k == 0 {
		return f.system.equations[0].cone, -1
	}
	return f.system.equations[f.written[k-1]].cone, 1
}

func (f *Form) header(w io.Writer) *bufio.Writer {
	out := bufio.NewWriterSize(w, 64<<10)
	if f.orientation == InY {
		fmt.Fprintln(out, markInY)
	}
	if f.problem.Maximize {
		fmt.Fprintln(out, markMaximize)
	}
	fmt.Fprintf(out, "%d\n%d\n", len(f.written), len(f.sizes))
	for b, size := range f.sizes {
		if b > 0 {
			fmt.Fprint(out, " ")
		}
		fmt.Fprint(out, size)
	}
	c := make([]float64, len(f.written))
	for k, i := range f.written {
		c[k] = f.system.equations[i].rhs
	}
	writeList(out, "\n", c, " ", "\n")
	return out
}

func writeList(out *bufio.Writer, before string, values []float64, between, after string) {
	for _, v := range values {
		_, _ = out.Write(appendNumber(append(out.AvailableBuffer(), before...), v)) // Flush reports a failure
		before = between
	}
	fmt.Fprint(out, after)
}

func appendNumber(dst []byte, v float64) []byte {
	return strconv.AppendFloat(dst, v+0, 'g', -1, 64) // adding 0 turns -0 into 0
}
