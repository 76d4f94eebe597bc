package mps

import (
	"bytes"
	"fmt"
	"math"
	"reflect"
	"strings"
	"testing"

	"github.com/reins/reins/backends/conic"
	"github.com/reins/reins/backends/internal/bounded"
	"github.com/reins/reins/backends/internal/formattest"
	"github.com/reins/reins/backends/ipm"
)

// Minimise 3 + xx² + xx·yy + yy² - 6xx subject to 1 ≤ xx + yy ≤ 2, xx ≤ 5 and
// yy ≥ 0. The optimum is -5, at (2, 0).
const plain = `NAME          SMALL
ROWS
 N  cost
 L  sum1
COLUMNS
    x_x       cost      -6             sum1      1
    y_y       sum1      1
RHS
    RHS       cost      -3             sum1      2
RANGES
    RNG       sum1      1
BOUNDS
 MI BND       x_x
 UP BND       x_x       5
QUADOBJ
    x_x       x_x       2
    x_x       y_y       1
    y_y       y_y       2
ENDATA
`

func mustRead(t *testing.T, text string) *conic.Problem {
	t.Helper()
	p, err := Read(strings.NewReader(text))
	if err != nil {
		t.Fatalf("%v in\n%s", err, text)
	}
	return p
}

func edited(oldNew ...string) string { return strings.NewReplacer(oldNew...).Replace(plain) }

func eachLine(edit func(string) string) string {
	var text strings.Builder
	for line := range strings.Lines(plain) {
		text.WriteString(edit(strings.TrimSuffix(line, "\n")) + "\n")
	}
	return text.String()
}

func spellings() map[string]string {
	return map[string]string{
		"free, from column 1": eachLine(func(s string) string { return strings.Join(strings.Fields(s), "\t") }),
		"indented":            eachLine(func(s string) string { return "  " + s }),
		"card numbers": eachLine(func(s string) string {
			if s[0] != ' ' {
				return s
			}
			return fmt.Sprintf("%-72s00000010", s)
		}),
		"names with spaces":  edited("_", " ", "sum1", "s m1"),
		"long names":         edited("x_x", "the_first_column", "y_y", "the_first_column_not", "sum1", "cost_and_more", "cost", "cost_and_less"),
		"no set names":       edited("RHS       ", "          ", "RNG", "   ", "BND", "   "),
		"Windows":            "\ufeff" + edited("\n", "\r\n"),
		"comments":           "* one\n\n" + edited("RANGES", "* two\nRANGES", "y_y       sum1      1", "y_y sum1 1 $ three"),
		"lower case":         edited("ROWS", "rows", " L ", " l ", "UP", "up", "ENDATA", "endata"),
		"Fortran":            edited("-6   ", "-.6D1"),
		"second N row":       edited(" L  sum1", " N  spare\n L  sum1", "y_y       sum1      1", "y_y sum1 1 spare 9"),
		"alternative sets":   edited("RANGES\n", " B sum1 9\nRANGES\n", "BOUNDS\n", " B sum1 7\n C sum1 8\nBOUNDS\n", "QUADOBJ", " LO B y_y 1\n UP B x_x 1\nQUADOBJ"),
		"idle second sets":   edited("RANGES\n", " B cost 0\nRANGES\n", "QUADOBJ", " LO B y_y 0\n PL B y_y\nQUADOBJ"),
		"names left blank":   edited("-6             sum1      1", "-6\n              sum1      1", "UP BND", "UP    "),
		"OBJNAME":            edited("ROWS\n", "OBJNAME\n cost\nROWS\n N  spare\n"),
		"OBJSENSE MIN":       edited("ROWS\n", "OBJSENSE MINIMIZE\nROWS\n"),
		"G with a range":     edited(" L ", " G ", "sum1      2", "sum1      1", "RNG       sum1      1", "RNG sum1 -1"),
		"E with a range":     edited(" L ", " E ", "sum1      2", "sum1      1"),
		"E, negative range":  edited(" L ", " E ", "RNG       sum1      1", "RNG sum1 -1"),
		"infinite bounds":    edited("MI BND       x_x", "LO BND x_x -1e30\n UP BND y_y Inf"),
		"a column resumes":   edited("-6             sum1      1\n    y_y       sum1      1", "-6\n y_y sum1 1\n x_x sum1 1"),
		"the other triangle": edited("x_x       y_y", "y_y       x_x"),
		"QSECTION":           edited("QUADOBJ", "QSECTION cost"),
		"QMATRIX":            edited("QUADOBJ", "QMATRIX\n y_y x_x 1"),
		"Q after ENDATA":     edited("QUADOBJ", "ENDATA\nNAME          SMALL\nQUADOBJ"),
	}
}

func TestSpellingsReadAlike(t *testing.T) {
	want := mustRead(t, plain)
	formattest.Expect(t, ipm.Backend{}, want, formattest.Optimal(-5))
	for name, text := range spellings() {
		got, err := Read(strings.NewReader(text))
		if err == nil {
			got.Names = want.Names
		}
		if !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

func TestMaximisation(t *testing.T) {
	negated := edited("-6", " 6", "-3", " 3", "x_x       2", "x_x -2", "y_y       1", "y_y -1", "y_y       2", "y_y -2")
	for _, sense := range []string{"OBJSENSE\n    MAX\n", "OBJSENSE\nMAXIMIZE\n", "OBJSENSE max\n"} {
		formattest.Expect(t, ipm.Backend{}, mustRead(t, sense+negated), formattest.Optimal(5))
	}
}

func TestBoundTypes(t *testing.T) {
	inf := math.Inf(1)
	for lines, want := range map[string][2]float64{
		"":                     {0, inf},
		"UP b x 2":             {0, 2},
		"UP b x 0":             {0, 0},
		"UP b x -2":            {-inf, -2},
		"LO b x -3\nUP b x -2": {-3, -2},
		"UP b x -2\nLO b x -3": {-3, -2},
		"FX x 7":               {7, 7},
		"FR x":                 {-inf, inf},
		"FR b x 0":             {-inf, inf},
		"MI b x":               {-inf, inf},
		"UP b x 2\nPL b x":     {0, inf},
		"UP b x 1e20":          {0, inf},
	} {
		p := mustRead(t, "ROWS\n N c\nCOLUMNS\n x c 1\nBOUNDS\n"+lines+"\nENDATA")
		got := bounded.Recover(p, bounded.Keep{}).Bounds[0]
		if [2]float64{got.Lower, got.Upper} != want {
			t.Errorf("%q: got %v, want %v", lines, got, want)
		}
	}
	crossed := edited("MI BND       x_x", "LO BND x_x 6")
	formattest.Expect(t, ipm.Backend{}, mustRead(t, crossed), formattest.Reference{Status: conic.Infeasible})
}

func brokenFiles() map[string]string {
	return map[string]string{
		"":                       "line 1: empty file",
		"2\n2\n2 -2\n":           "line 1: expected an MPS section",
		edited("ENDATA\n", ""):   "line 18: the file ends before ENDATA",
		edited("RANGES", "RNGS"): `line 10: unknown section "RNGS"`,
		edited("COLUMNS\n", "COLUMNS\n    M1        'MARKER'                 'INTORG'\n"): "line 6: integer variables are not supported (MARKER 'INTORG')",
		edited("COLUMNS\n", "COLUMNS\n M1 MARKER INTORG\n"):                               "line 6: integer variables are not supported",
		edited(" MI ", " BV "):                                 "line 13: integer variables are not supported (bound type BV)",
		edited(" UP ", " UI "):                                 "line 14: integer variables are not supported (bound type UI)",
		edited(" UP ", " SC "):                                 "line 14: semi-continuous",
		edited(" UP ", " XX "):                                 `line 14: unknown bound type "XX"`,
		edited("QUADOBJ", "SOS"):                               "line 15: section SOS is not supported",
		edited("QUADOBJ", "QCMATRIX sum1"):                     "line 15: section QCMATRIX is not supported",
		edited("QUADOBJ", "QSECTION sum1"):                     "line 15: QSECTION \"sum1\" is a quadratic constraint",
		edited("QUADOBJ", "QMATRIX"):                           "line 17: QMATRIX is not symmetric",
		edited("QUADOBJ", "QUADOBJ\n y_y x_x 1"):               "line 18: duplicate entry",
		edited(" L ", " Q "):                                   `line 4: row type "Q"`,
		edited(" L  sum1", " L  cost"):                         `line 4: row "cost" is declared twice`,
		edited("y_y       sum1", "y_y       sum2"):             `line 7: unknown row "sum2"`,
		edited("    y_y       sum1", " x_x sum1 1\n y_y sum1"): `line 7: duplicate entry: row "sum1" of column "x_x" is also given on line 6`,
		edited("y_y       sum1      1", "y_y sum1"):            "line 7: wrong number of fields",
		edited("-6 ", "6,5"):                                   `line 6: "6,5" is not a number`,
		edited("-6 ", "NaN"):                                   `line 6: "NaN" is not a number`,
		edited("-6 ", "Inf"):                                   "line 6: a coefficient is not finite",
		edited("RANGES", " RHS sum1 3\nRANGES"):                "line 10: duplicate entry",
		edited("UP BND       x_x", "UP TWO y_y"):               `line 14: BOUNDS has a second set "TWO" that shares no entry with "BND"`,
		edited("UP BND       x_x", "UP TWO x_x"):               `line 14: BOUNDS has a second set "TWO"`,
		edited("RHS       cost      -3             sum1      2", "RHS sum1 2\n TWO cost 3"): `line 10: RHS has a second set "TWO"`,
		edited("QUADOBJ", " UP BND x_x 6\nQUADOBJ"):                                         `line 15: duplicate entry: column "x_x" has two bounds of type UP`,
		edited("sum1", strings.Repeat("s", 2000)):                                           "line 4: the name",
		edited("UP BND       x_x", "UP BND       z"):                                        `line 14: unknown column "z"`,
		edited("x_x       5", "x_x       -1e30"):                                            "line 14: column \"x_x\" is required to be infinite",
		edited("sum1      2", "sum1      -1e30"):                                            "line 9: row \"sum1\" is required to be infinite",
		edited("ROWS\n", "OBJSENSE\n UP\nROWS\n"):                                           `line 3: OBJSENSE is "UP"`,
		edited("ROWS\n", "OBJNAME\n missing\nROWS\n"):                                       `OBJNAME "missing" is not a row of type N`,
		plain + edited("x_x", "u", "y_y", "v", "sum", ""):                                   "line 21: a second problem follows ENDATA",
	}
}

func TestErrorsNameLineAndCause(t *testing.T) {
	for text, want := range brokenFiles() {
		if _, err := Read(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// generated returns a file with 20 entries in each of n columns.
func generated(n int) []byte {
	text := bytes.NewBufferString("NAME\nROWS\n N cost\n")
	for i := range n {
		fmt.Fprintf(text, " L R%d\n", i)
	}
	text.WriteString("COLUMNS\n")
	for k := range 20 * n {
		fmt.Fprintf(text, "    X%-8d R%-8d %.9f\n", k/20, (k/20+k%20*37)%n, 1/float64(k%99+3))
	}
	text.WriteString("RHS\nENDATA\n")
	return text.Bytes()
}

func TestNoAllocationPerEntry(t *testing.T) {
	const names = 2 * 1000
	text := generated(names / 2)
	if n := testing.AllocsPerRun(1, func() { _, _ = Read(bytes.NewReader(text)) }); n > names+300 {
		t.Errorf("%v allocations", n)
	}
}

func BenchmarkRead(b *testing.B) {
	for _, n := range []int{1000, 10_000, 100_000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			text := generated(n)
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				if _, err := Read(bytes.NewReader(text)); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

// FuzzRead requires that whatever is read is valid if it is convex, and that
// writing it gives a file with the same cost and as many rows.
func FuzzRead(f *testing.F) {
	for _, text := range spellings() {
		f.Add(text)
	}
	for text := range brokenFiles() {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		p, err := Read(strings.NewReader(text))
		if err != nil {
			if !strings.HasPrefix(err.Error(), "line ") || strings.Contains(err.Error(), "\n") {
				t.Fatalf("%q is not one line with a line number", err)
			}
			return
		}
		if err := p.Validate(); err != nil && len(p.P.Value) == 0 {
			t.Fatal(err)
		}
		var again strings.Builder
		if Write(&again, p) != nil {
			return
		}
		back := mustRead(t, again.String())
		if !reflect.DeepEqual(back.Q, p.Q) || back.Constant != p.Constant || len(back.A.Value) > len(p.A.Value) {
			t.Errorf("got %+v, want %+v", back, p)
		}
	})
}
