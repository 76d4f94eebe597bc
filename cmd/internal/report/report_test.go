package report

import (
	"encoding/csv"
	"encoding/xml"
	"errors"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// texts parses an SVG document and returns its character data.
func texts(t *testing.T, svg string) string {
	t.Helper()
	var all strings.Builder
	for decoder := xml.NewDecoder(strings.NewReader(svg)); ; {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return all.String()
		}
		if err != nil {
			t.Fatalf("%v in\n%s", err, svg)
		}
		if text, ok := token.(xml.CharData); ok {
			all.Write(text)
		}
	}
}

func TestNamesStayText(t *testing.T) {
	const name = `</svg><script>"a"&'b'`
	plot := Plot{Title: name, XLabel: name, YLabel: name, XNames: []string{name}, Series: []Series{{Name: name + "\x00\xff", Y: []float64{1, 2}}}}
	var svg, html strings.Builder
	if err := plot.writeSVG(&svg); err != nil {
		t.Fatal(err)
	}
	if got := strings.Count(texts(t, svg.String()), name); got != 6 {
		t.Errorf("the name is text %d times, want 6", got)
	}
	page, table := NewPage(name), NewTable(name)
	table.Add(Text(name))
	page.Heading(name)
	page.Paragraph(name)
	page.Lead(name)
	page.Warning(name)
	page.Figures(Figure{name, name})
	page.Table(table)
	page.Plots(plot, plot)
	if err := page.writeHTML(&html); err != nil || strings.Contains(html.String(), "<script") {
		t.Errorf("error %v, page\n%s", err, html.String())
	}
}

func TestAnyDataStaysInsideThePlot(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	odd := []float64{0, 1, 1 + 1e-15, 1 + 1e-11, -1, 5e-324, 1e-310, 1e-300, 3e7, math.MaxFloat64, -math.MaxFloat64, math.NaN(), math.Inf(1), math.Inf(-1)}
	draw := func() []float64 {
		var values []float64
		for range random.IntN(4) {
			values = append(values, odd[random.IntN(len(odd))])
		}
		return values
	}
	for range 3000 {
		plot := Plot{LogX: random.IntN(3) == 0, LogY: random.IntN(3) == 0}
		for range random.IntN(3) {
			plot.Series = append(plot.Series, Series{Name: "s", Style: Style(random.IntN(int(Levels) + 1)), X: draw(), Y: draw()})
		}
		svg := plot.svg(halfWidth)
		texts(t, svg)
		for _, path := range strings.Split(svg, ` d="`)[1:] {
			data, _, _ := strings.Cut(path, `"`)
			for _, field := range strings.FieldsFunc(data, func(r rune) bool { return strings.ContainsRune("M, z", r) }) {
				if pixel, err := strconv.ParseFloat(field, 64); err != nil || !(0 <= pixel && pixel <= halfWidth) {
					t.Fatalf("%+v draws at %q", plot, field)
				}
			}
		}
		if strings.Contains(svg, "NaN") || strings.Contains(svg, "Inf") {
			t.Fatalf("%+v gives\n%s", plot, svg)
		}
	}
}

func TestThinningKeepsPeaks(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for _, wanders := range []bool{false, true} {
		points := make([]point, 200_000)
		for i := range points {
			points[i] = point{x: float64(i) / 250, y: random.Float64()}
			if wanders {
				points[i].x = 800 * random.Float64()
			}
			if i%9973 == 5000 {
				points[i].y = float64(2 + i)
			}
		}
		kept := thin(points)
		if len(kept) > 6*(maxRuns+1) {
			t.Errorf("%d points are kept", len(kept))
		}
		for _, p := range points {
			if p.y > 1 && !slices.Contains(kept, p) {
				t.Errorf("the peak %v is lost", p)
			}
		}
	}
}

func TestTicksAreRoundAndDistinct(t *testing.T) {
	for _, c := range []struct {
		axis axis
		want string
	}{
		{axis{low: -0.31, high: 0.31, fractional: true}, "−0.3 −0.2 −0.1 0 0.1 0.2 0.3"},
		{axis{low: 0, high: 2}, "0 1 2"},
		{axis{low: 1000, high: 1000.0011, fractional: true}, "1000 1000.0002 1000.0004 1000.0006 1000.0008 1000.001"},
		{axis{low: 0, high: 3e-7, fractional: true}, "0 5e−8 1e−7 1.5e−7 2e−7 2.5e−7 3e−7"},
		{axis{low: -0.1, high: 1.4, log: true}, "1 2 5 10 20"},
		{axis{low: -9, high: 0.5, log: true}, "1e−8 1e−6 1e−4 1e−2 1"},
	} {
		var labels []string
		for _, tick := range c.axis.ticks(6) {
			labels = append(labels, tick.label)
		}
		if got := strings.Join(labels, " "); got != c.want {
			t.Errorf("%+v has ticks %s, want %s", c.axis, got, c.want)
		}
	}
}

func TestCSVHoldsNoFormula(t *testing.T) {
	table := NewTable("=A1", "a,b", " @x", "θ-dot")
	table.AddNumbers(-0.1, 1e6, math.NaN(), math.Pi)
	table.Add(Text("-1+2"), Text(`x;"=y`), Text("\t+z"), Number(-3))
	var out strings.Builder
	if err := table.writeCSV(&out); err != nil {
		t.Fatal(err)
	}
	got, err := csv.NewReader(strings.NewReader(out.String())).ReadAll()
	want := [][]string{
		{"'=A1", "a,b", " '@x", "θ-dot"},
		{"-0.1", "1000000", "", "3.141592653589793"},
		{"'-1+2", `x;"'=y`, "\t'+z", "-3"},
	}
	if err != nil || !slices.EqualFunc(got, want, slices.Equal) {
		t.Errorf("read back %q, %v", got, err)
	}
}
