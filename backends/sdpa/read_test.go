package sdpa

import (
	"bytes"
	"fmt"
	"io"
	"reflect"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/reins/reins/backends/conic"
	"github.com/reins/reins/backends/internal/formattest"
	"github.com/reins/reins/backends/ipm"
)

// Minimise x1 + 4 x2 subject to x1 x2 ≥ 1, x1 ≥ 4 and x2 ≥ 0.1. The optimum is 5.
const (
	plainHeader  = "2\n2\n2 -2\n1 4\n"
	plainEntries = "0 1 1 2 -1\n0 2 1 1 4\n0 2 2 2 0.1\n1 1 1 1 1\n1 2 1 1 1\n2 1 2 2 1\n2 2 2 2 1\n"
	plain        = plainHeader + plainEntries
	dense        = "2 = m\n2\n(2, -2)\n{1, 4}\n{ {{0,-1},{-1,0}} {4,0.1} }\n{ {{1,0},{0,0}} {1,0} }\n{ {{0,0},{0,1}} {0,1} }\n"
)

func mustRead(t *testing.T, text string) *conic.Problem {
	t.Helper()
	p, err := Read(strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func edited(old, replacement string) string { return strings.ReplaceAll(plain, old, replacement) }

func spellings() map[string]string {
	return map[string]string{
		"comments":         "\"title 3\n* more\n2 = m (x1, 2)\n* 9\n2 blocks\n2 -2\n1 4 = c\n" + strings.ReplaceAll(plainEntries, "\n", " * 1\n\n"),
		"punctuation":      "2\n2\n{2, -2}\n(+1.e0,.4E+01)\n" + strings.ReplaceAll(plainEntries, " ", ","),
		"one line":         edited("\n", " "),
		"c over two lines": edited("-2\n1 4", "-2\n1\n4"),
		"Windows":          "\ufeff" + edited("\n", "\r\n"),
		"UTF-16":           "\xff\xfe" + strings.Join(strings.Split(plain, ""), "\x00") + "\x00",
		"tabs":             edited(" ", "\t"),
		"Fortran":          edited("0.1", "1.0D-01"),
		"real indices":     edited("0 1 1 2", "0.0 1e0 1.0 2.000"),
		"lower triangle":   edited("0 1 1 2", "0 1 2 1"),
		"unsorted":         plainHeader + plainEntries[11:] + plainEntries[:11],
		"zeros":            plain + "1 1 1 2 0\n1 2 1 2 -0.0",
		"1×1 blocks":       "2\n3\n2 1 -1\n1 4\n" + strings.ReplaceAll(plainEntries, " 2 2 2 ", " 3 1 1 "),
	}
}

func TestSpellingsReadAlike(t *testing.T) {
	want := mustRead(t, plain)
	formattest.Expect(t, ipm.Backend{}, want, formattest.Optimal(5))
	for name, text := range spellings() {
		if got, err := Read(strings.NewReader(text)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
	if got, err := ReadDense(strings.NewReader(dense)); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("dense: got %+v, %v", got, err)
	}
}

func brokenFiles() map[string]string {
	return map[string]string{
		"":                                    "line 1: empty file",
		"A title\n" + plain:                   `line 1: the number of variables m is "A"`,
		edited("\n", "\r"):                    "line 1: lines end in CR alone",
		"2\n2\n":                              "line 2: the file ends",
		"2\n2\n2 0\n":                         "line 3: block 2 has size 0",
		"2\n1\n2 -2\n1 4\n":                   "line 3: there are more block sizes",
		edited("-2\n1 4", "-2\n1 4 0"):        "line 4: c has more than m",
		edited("-2\n1 4", "-2\n1"):            "line 5: c has 1 values, fewer than m",
		"7" + plain[1:]:                       "line 5: c has 2 values, fewer than m",
		edited("0.1", "0,1"):                  "line 7: incomplete entry",
		edited(" 0.1", ""):                    "line 7: incomplete entry",
		edited("0.1", "nan"):                  "line 7: the entry is the non-finite",
		edited("0.1", "1e999"):                "line 7: the entry is the non-finite",
		edited("0.1", "0.1x"):                 "not a number",
		plain + "0 1 2 1 -1":                  "line 12: duplicate entry: (1,2) or its mirror image, in block 1 of F0, is also given on line 5",
		plain + "3 1 1 1 1":                   "line 12: the matrix number is 3",
		plain + "1 3 1 1 1":                   "line 12: the block number is 3",
		plain + "1 1 0 1 1":                   "line 12: the row index is 0",
		plain + "1 1 1 1.5 1":                 "not a whole number",
		plain + "1 2 1 2 1":                   "line 12: off-diagonal entry",
		plain + "*INTEGER\n*2":                "line 12: integer variables",
		"99999999999999999999\n1\n2\n":        "line 1: the number of variables m is 1e+20, outside",
		"1\n2000000000\n":                     "line 2: the number of blocks",
		"1\n1\n1000000\n1\n":                  "line 3: a block size is 1000000, outside",
		"1\n2\n-15000000 -15000000\n1\n":      "line 3: the blocks have more than the limit",
		"20000000\n20000000\n" + plainEntries: "line 3: block 1 has size 0",
	}
}

func TestErrorsNameLineAndCause(t *testing.T) {
	for text, want := range brokenFiles() {
		if _, err := Read(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
	for text, want := range map[string]string{
		"1\n1\n2\n1\n1e-15 2e-15 3e-15 1e-15\n1 0 0 1": "line 5: block 1 of F0 is not symmetric",
		strings.Replace(dense, "{-1,0}", "{-2,0}", 1):  "line 5: block 1 of F0 is not symmetric",
		dense + "1":            "line 8: there are more values",
		dense[:len(dense)-8]:   "line 7: the file ends",
		"1\n1\n100000\n1\n1 2": "line 4: the dense matrices would hold 20000000000",
	} {
		if _, err := ReadDense(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestImpossibleHeaderIsRefusedBeforeTheRestIsRead(t *testing.T) {
	rest := strings.NewReader(strings.Repeat(plainEntries, 100_000))
	if _, err := Read(io.MultiReader(strings.NewReader("1\n1\n3000000000\n1\n"), rest)); err == nil {
		t.Fatal("no error")
	}
	if read := rest.Size() - int64(rest.Len()); read > 1<<18 {
		t.Errorf("read %d bytes past the header", read)
	}
}

func TestFailedReadIsNotTheEndOfTheFile(t *testing.T) {
	_, err := Read(io.MultiReader(strings.NewReader(plain), iotest.ErrReader(io.ErrUnexpectedEOF)))
	if err == nil {
		t.Error("a file that was cut short between entries was accepted")
	}
}

func generated(entries int) []byte {
	text := bytes.NewBufferString("1\n1\n2000\n1\n")
	for k := range entries {
		fmt.Fprintf(text, "1 1 %d %d %.17g\n", 1+k/1000, 1001+k%1000, 1/float64(k+3))
	}
	return text.Bytes()
}

func TestNoAllocationPerEntry(t *testing.T) {
	text := generated(20_000)
	if n := testing.AllocsPerRun(1, func() { _, _ = Read(bytes.NewReader(text)) }); n > 100 {
		t.Errorf("%v allocations", n)
	}
}

func BenchmarkRead(b *testing.B) {
	for _, entries := range []int{10_000, 100_000, 1_000_000} {
		b.Run(fmt.Sprint(entries), func(b *testing.B) {
			text := generated(entries)
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				if _, err := Read(bytes.NewReader(text)); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

// FuzzRead requires that whatever is read is valid, and that writing it gives
// a file that is read again.
func FuzzRead(f *testing.F) {
	f.Add(dense)
	f.Add(markInY + "\n" + markMaximize + "\n" + plain)
	for _, text := range spellings() {
		f.Add(text)
	}
	for text := range brokenFiles() {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, read := range []func(io.Reader) (*conic.Problem, error){Read, ReadDense} {
			p, err := read(strings.NewReader(text))
			if err != nil {
				if !strings.HasPrefix(err.Error(), "line ") || strings.Contains(err.Error(), "\n") {
					t.Fatalf("%q is not one line with a line number", err)
				}
				continue
			}
			if len(p.B) > 1000 {
				continue
			}
			if err := p.Validate(); err != nil {
				t.Fatal(err)
			}
			if form, err := NewForm(p, Smaller(p)); err == nil {
				mustRead(t, written(t, form))
			}
		}
	})
}

func TestRowsMustBeInProportionToEntries(t *testing.T) {
	if _, err := Read(strings.NewReader("1\n1\n-1000010\n1\n1 1 1 1 1")); err != nil {
		t.Error(err)
	}
	_, err := Read(strings.NewReader("1\n1\n-1000011\n1\n1 1 1 1 1"))
	if err == nil || !strings.Contains(err.Error(), "only 1 entries") {
		t.Errorf("got %v", err)
	}
}
