package cbf

import (
	"bytes"
	"math"
	"reflect"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/reins/reins/backends/backendtest"
	"github.com/reins/reins/backends/conic"
	"github.com/reins/reins/backends/internal/formattest"
	"github.com/reins/reins/backends/ipm"
)

// read reads a file in which semicolons stand for line ends.
func read(text string) (*conic.Problem, error) {
	return Read(strings.NewReader(strings.ReplaceAll(text, ";", "\n")))
}

func mustRead(t *testing.T, text string) *conic.Problem {
	t.Helper()
	p, err := read(text)
	if err == nil {
		err = p.Validate()
	}
	if err != nil {
		t.Fatalf("%v in\n%s", err, text)
	}
	return p
}

func written(t *testing.T, p *conic.Problem) string {
	t.Helper()
	var text bytes.Buffer
	if err := Write(&text, p); err != nil {
		t.Fatal(err)
	}
	return text.String()
}

// Maximise 1 + x - tr X subject to X[1,0] = 1 and [2 x; x 8] ⪰ 0. So x = 4 and tr X = 2.
const semidefinite = `VER;3;OBJSENSE;MAX;PSDVAR;1;2;VAR;1 1;F 1;PSDCON;1;2;CON;1 1;L= 1;` +
	`OBJFCOORD;2;0 0 0 -1;0 1 1 -1;OBJACOORD;1;0 1;OBJBCOORD;1;` +
	`FCOORD;1;0 0 1 0 0.5;BCOORD;1;0 -1;HCOORD;1;0 0 1 0 1;DCOORD;2;0 0 0 2;0 1 1 8;`

func TestSpellingsReadAlike(t *testing.T) {
	want := mustRead(t, semidefinite)
	formattest.Expect(t, ipm.Backend{}, want, formattest.Optimal(3))
	for _, text := range []string{
		"\ufeff# a title;" + strings.ReplaceAll(semidefinite, ";", " \r\n\r\n\t"),
		strings.ToLower(semidefinite),
		strings.ReplaceAll(semidefinite, "1 0 0.5", "0 1 +5E-1 # the other triangle"),
		semidefinite + "INT;0",
	} {
		if got := mustRead(t, text); !reflect.DeepEqual(got, want) {
			t.Errorf("%q: got %+v", text, got)
		}
	}
}

func TestConesHaveTheirDefinitions(t *testing.T) {
	// The first member of the cone is minimised, and the others are given.
	for _, c := range []struct {
		cone   string
		others []string
		want   float64
	}{
		{"Q 3", []string{"3", "-4"}, 5},
		{"QR 4", []string{"2", "3", "-4"}, 25.0 / 4},
		{"EXP 3", []string{"2", "3"}, 2 * math.Exp(1.5)},
		{"EXP* 3", []string{"3", "-2"}, 2 * math.Exp(-1.5-1)},
		{"@0:POW 3", []string{"2", "-3"}, 81.0 / 8},
		{"@0:POW 4", []string{"2", "3", "4"}, 625.0 / 8},
		{"@0:POW 2", []string{"2"}, 0},
		{"@1:POW 4", []string{"2", "3", "-4"}, 4096.0 / 108},
		{"@2:POW 3", []string{"3", "4"}, 5},
		{"@0:POW* 3", []string{"2", "3"}, 0.75 * math.Cbrt(81.0/8)},
	} {
		t.Run(c.cone, func(t *testing.T) {
			_, size, _ := strings.Cut(c.cone, " ")
			count, values, ties := string(rune('0'+len(c.others))), "", ""
			for i, value := range c.others {
				row := string(rune('1' + i))
				values, ties = values+row+" "+value+";", ties+row+" "+row+" -1;"
			}
			const start = "VER;3;POWCONES;3 6;2;1;3;3;1;2;3;1;7;POW*CONES;1 2;2;3;1;OBJSENSE;MIN;"
			end := "OBJACOORD;1;0 1;BCOORD;" + count + ";" + values
			inRows := "VAR;1 1;F 1;CON;" + size + " 1;" + c.cone + ";ACOORD;1;0 0 1;"
			inVariables := "VAR;" + size + " 1;" + c.cone + ";CON;" + size + " 2;F 1;L= " + count + ";ACOORD;" + count + ";" + ties
			for _, middle := range []string{inRows, inVariables} {
				formattest.Expect(t, ipm.Backend{}, mustRead(t, start+middle+end), formattest.Optimal(c.want))
			}
		})
	}
}

func TestWritingLosesNothing(t *testing.T) {
	for i, c := range backendtest.Cases() {
		want := c.Problem.Flatten()
		want.Maximize = i%2 == 0
		got := mustRead(t, written(t, want))
		if len(got.P.Value) != len(want.P.Value) || !floats.EqualApprox(got.P.Value, want.P.Value, 1e-12) {
			t.Errorf("%s: the quadratic cost is %v, want %v", c.Name, got.P, want.P)
		}
		got.P, want.P = conic.Columns{}, conic.Columns{}
		if written(t, got) != written(t, want) || got.Cones.Rows() != want.Cones.Rows() || !floats.Equal(got.B, want.B) {
			t.Errorf("%s changed", c.Name)
		}
	}
}

// Other programs skip the comment, and an edit may make it untrue.
func TestQuadraticCostHoldsAsACone(t *testing.T) {
	c := backendtest.Feasible(1, backendtest.Shape{Variables: 6, Inequalities: 9, Quadratic: true})
	text := written(t, c.Problem)
	plain := mustRead(t, strings.Replace(text, markQuadratic, "", 1))
	formattest.Expect(t, ipm.Backend{}, plain, formattest.Optimal(c.Objective))
	edited := mustRead(t, strings.Replace(text, "\n10 1\n", "\n10 2\n", 1))
	if plain.Class() != conic.SOCP || edited.Class() != conic.SOCP {
		t.Errorf("the classes are %s and %s", plain.Class(), edited.Class())
	}
}

func TestErrorsNameLineAndCause(t *testing.T) {
	edited := func(from, to string) string { return strings.Replace(semidefinite, from, to, 1) }
	for text, want := range map[string]string{
		"": "line 1: empty file",
		"VER;3;OBJSENSE;MIN;PSDVAR;11" + strings.Repeat(";100000", 11): "announces 1100000 variables and rows",
		"NAME x":                                      "line 1: a CBF file starts with VER",
		"VER;5":                                       `line 2: the version in VER is "5"`,
		edited("OBJSENSE;MAX;", ""):                   "no OBJSENSE",
		edited("PSDCON", "INT;1;0;PSDCON"):            "line 13: integer variables (INT) are not supported",
		semidefinite + "CHANGE":                       "(CHANGE) is not supported",
		semidefinite + "BCOORD;0":                     "BCOORD is given twice",
		semidefinite + "0 1 0 1":                      "DCOORD has more lines than it announces",
		semidefinite + "QCOORD":                       `unknown keyword "QCOORD"`,
		edited("DCOORD;2", "DCOORD;3"):                "the file ends inside DCOORD",
		edited("HCOORD;1", "HCOORD;2"):                `with 5 fields should be here, not "DCOORD"`,
		edited("F 1", "SVECPSD 1"):                    `line 10: the cone "SVECPSD" is not supported`,
		edited("F 1", "POW 1"):                        `the cone "POW" is not supported`,
		edited("F 1", "@0:POW 1"):                     "not declared",
		edited("F 1", "EXP 1"):                        "from 3 to 3",
		edited("F 1", "F 2"):                          "cover more than",
		edited("VAR;1 1", "VAR;2 1"):                  "cover 1 of its size of 2",
		edited("VAR;1 1", "VAR;9000000000 1"):         "from 0 to 20000000",
		edited("PSDVAR;1;2;", ""):                     "OBJFCOORD gives a PSD variable, and the problem has none",
		edited("0 1 1 8", "0 2 1 8"):                  `a matrix's row in DCOORD is "2"`,
		edited("0 1 1 8", "0 0 0 8"):                  "line 38: duplicate entry: this coordinate of DCOORD is also given on line 37",
		edited("0.5", "0,5"):                          `"0,5" is not a finite number`,
		"VER;3;OBJSENSE;MIN;VAR;9000000 1;L+ 9000000": "has only 7 lines",
		"VER;3;POWCONES;1 2;2;1;-3":                   "must be positive",
	} {
		if _, err := read(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(semidefinite)
	f.Add("#" + markQuadratic + ";VER;3;OBJSENSE;MIN;VAR;2 1;F 2;CON;3 1;QR 3;OBJACOORD;1;1 1;ACOORD;2;0 1 1;2 0 2;BCOORD;1;1 1")
	f.Add("VER;3;POWCONES;1 3;3;1;2;3;OBJSENSE;MIN;VAR;8 2;@0:POW 5;EXP* 3")
	f.Fuzz(func(t *testing.T, text string) {
		if p, err := read(text); err == nil && p.Validate() == nil {
			mustRead(t, written(t, p))
		}
	})
}
