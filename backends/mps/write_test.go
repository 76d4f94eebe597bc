package mps

import (
	"io"
	"reflect"
	"strings"
	"testing"

	"github.com/reins/reins/backends/backendtest"
	"github.com/reins/reins/backends/conic"
	"github.com/reins/reins/backends/internal/formattest"
	"github.com/reins/reins/backends/ipm"
)

func written(t *testing.T, write func(io.Writer, *conic.Problem) error, p *conic.Problem) string {
	t.Helper()
	var text strings.Builder
	if err := write(&text, p); err != nil {
		t.Fatal(err)
	}
	return text.String()
}

func TestWritingKeepsTheAnswer(t *testing.T) {
	for _, c := range backendtest.Cases() {
		t.Run(c.Name, func(t *testing.T) {
			if class := c.Problem.Class(); class != conic.LP && class != conic.QP {
				if err := Write(io.Discard, c.Problem); err == nil {
					t.Errorf("a problem of class %s was written", class)
				}
				return
			}
			c.Problem.Maximize = true
			want := formattest.Reference{Status: c.Status, Value: -c.Objective, Tolerance: 1e-6}
			formattest.Expect(t, ipm.Backend{}, mustRead(t, written(t, Write, c.Problem)), want)
		})
	}
}

func TestBoundsRangesAndNamesSurvive(t *testing.T) {
	p := mustRead(t, edited("y_y       sum1      1", "y_y sum1 1 single 1", " L  sum1", " L  sum1\n G  single"))
	text := written(t, Write, p)
	if back := mustRead(t, text); !reflect.DeepEqual(back, p) {
		t.Errorf("got %+v, want %+v", back, p)
	}
	for _, want := range []string{" G  single\n", "RANGES\n", " MI BOUND     x_x\n UP BOUND     x_x       5\nQUADOBJ"} {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in\n%s", want, text)
		}
	}
}

func TestRangeKeepsItsNearEnd(t *testing.T) {
	p := mustRead(t, edited("sum1      2", "sum1      0.1", "RNG       sum1      1", "RNG sum1 1e15"))
	if back := mustRead(t, written(t, Write, p)); !reflect.DeepEqual(back.B, p.B) {
		t.Errorf("got %v, want %v", back.B, p.B)
	}
}

func TestAnyNamesAreWrittenLegally(t *testing.T) {
	c := backendtest.Feasible(1, backendtest.Shape{Variables: 8, Equalities: 3, Inequalities: 14})
	c.Problem.Names = conic.Names{Problem: "two\nlines"}
	for i, name := range []string{"a b", "a_b", "X4", "", "COST", "'MARKER'", "$x", strings.Repeat("long", 99)} {
		span := conic.Span{Name: name, Start: i, Len: 1}
		c.Problem.Names.Variables, c.Problem.Names.Rows = append(c.Problem.Names.Variables, span), append(c.Problem.Names.Rows, span)
	}
	for _, write := range []func(io.Writer, *conic.Problem) error{Write, WriteFixed} {
		formattest.Expect(t, ipm.Backend{}, mustRead(t, written(t, write, c.Problem)), formattest.Optimal(c.Objective))
	}
	text := written(t, WriteFixed, c.Problem)
	for line := range strings.Lines(text[strings.Index(text, "COLUMNS\n")+8 : strings.Index(text, "BOUNDS\n")]) {
		if _, ok := fixedCard(columns, []byte(strings.TrimRight(line, "\n"))); !ok && line[0] == ' ' {
			t.Errorf("%q is not fixed MPS", line)
		}
	}
}
