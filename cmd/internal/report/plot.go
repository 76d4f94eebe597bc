package report

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/reins/reins/internal/files"
)

// Sizes in pixels.
const (
	fullWidth, halfWidth, fileWidth = 960.0, 470.0, 640.0

	frameHeight = 240.0
	lineHeight  = 19.0
	letterWidth = 6.8 // an estimate: the reader's fonts are not known
)

const (
	grey   = "#7b8794"
	faint  = "#e4e8ec"
	muted  = "#52606d"
	strong = "#1f2933"
)

// palette follows Okabe and Ito's colours, which colour-blind readers tell apart.
var palette = [...]string{"#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#222222", "#8c6d31"}

// Plot is a pair of axes, with series drawn in order. Long series are thinned to
// what the pixels can show, and keep their peaks.
type Plot struct {
	Title, XLabel, YLabel string
	LogX, LogY            bool
	// XNames, if any, label the linear axis at 0, 1, 2, … in place of numbers.
	XNames []string
	Series []Series
}

// writeSVG writes the plot as an SVG document.
func (p Plot) writeSVG(w io.Writer) error {
	_, err := io.WriteString(w, p.svg(fileWidth))
	return err
}

// SaveSVG creates or atomically replaces an SVG file.
func (p Plot) SaveSVG(path string) error { return files.Write(path, p.writeSVG) }

// canvas is a plot being drawn.
type canvas struct {
	strings.Builder
	Plot
	width float64
	names []string // of the series, without repeats
	x, y  axis
}

func (p Plot) svg(width float64) string {
	c := &canvas{Plot: p, width: width, x: newAxis(p.LogX), y: newAxis(p.LogY)}
	xMargin := 0.0
	for i := range p.Series {
		s := &p.Series[i]
		s.extend(&c.x, &c.y)
		if s.Name != "" && !slices.Contains(c.names, s.Name) {
			c.names = append(c.names, s.Name)
		}
		if s.Style == Points || s.Style == LinePoints || s.Style == Region {
			xMargin = 0.04
		}
	}
	if n := len(p.XNames); n > 0 {
		c.x.low, c.x.high = min(c.x.low, -0.5), max(c.x.high, float64(n)-0.5)
	} else {
		c.x.pad(xMargin)
	}
	c.y.pad(0.06)

	height := c.drawAxes(c.drawHeader())
	for i := range p.Series {
		s := &p.Series[i]
		c.WriteString(s.draw(s.outline(&c.x, &c.y), c.colour(s.Name)) + "\n")
	}
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="%g" height="%g" viewBox="0 0 %[1]g %[2]g" role="img" `+
		`font-family="system-ui, Helvetica, Arial, sans-serif" font-size="12" fill="none" stroke-linecap="round" stroke-linejoin="round">`+
		"\n<title>%s</title>\n"+`<rect width="100%%" height="100%%" fill="#fff"/>`+"\n%s</svg>\n",
		width, height, escape(p.Title), c.String())
}

func (c *canvas) colour(name string) string {
	if name == "" {
		return grey
	}
	return palette[slices.Index(c.names, name)%len(palette)]
}

// text writes a string, cut to fit room pixels.
func (c *canvas) text(x, y, room float64, colour, attributes, text string) {
	if letters := int(room / letterWidth); utf8.RuneCountInString(text) > letters {
		text = string([]rune(text)[:letters-1]) + "…"
	}
	if text != "" {
		fmt.Fprintf(c, `<text x="%.1f" y="%.1f" fill="%s"%s>%s</text>`+"\n", x, y, colour, attributes, escape(text))
	}
}

func textWidth(text string) float64 { return letterWidth * float64(utf8.RuneCountInString(text)) }

// drawHeader draws the title and the legend, and returns where they end.
func (c *canvas) drawHeader() float64 {
	const indent, sampleWidth = 8.0, 26.0
	y := 4.0
	if c.Title != "" {
		y += lineHeight
		c.text(indent, y-4, (c.width-indent)/1.2, strong, ` font-size="14" font-weight="600"`, c.Title)
	}
	x := c.width
	for _, name := range c.names {
		if x+sampleWidth+textWidth(name) > c.width {
			x, y = indent, y+lineHeight
		}
		for i := range c.Series {
			if s := &c.Series[i]; s.Name == name {
				c.WriteString(s.sample(x+10, y-8, c.colour(name)))
				break
			}
		}
		c.text(x+sampleWidth, y-4, c.width-x-sampleWidth, strong, "", name)
		x += sampleWidth + textWidth(name) + 12
	}
	return y + 8
}

// drawAxes lays out and draws the frame below top, and returns the plot's height.
func (c *canvas) drawAxes(top float64) float64 {
	const yTicks, middle = 6, ` text-anchor="middle"`
	height := frameHeight
	if c.width > halfWidth {
		height *= 1.25
	}
	c.y.from, c.y.to = top+height, top
	c.x.from, c.x.to = max(58, 38+widestLabel(c.y.ticks(yTicks))), c.width-22
	length := c.x.to - c.x.from

	var grid []point
	for _, t := range c.xTicks(length) {
		x := c.x.place(t.at)
		grid = append(grid, point{x, c.y.from, len(grid)}, point{x, c.y.to, len(grid)})
		c.text(x, c.y.from+16, c.width, muted, middle, t.label)
	}
	for _, t := range c.y.ticks(yTicks) {
		y := c.y.place(t.at)
		grid = append(grid, point{c.x.from, y, len(grid)}, point{c.x.to, y, len(grid)})
		c.text(c.x.from-6, y+4, c.width, muted, ` text-anchor="end"`, t.label)
	}
	fmt.Fprintf(c, `<path d="%s" stroke="%s"/>`+"\n", pathData(grid, false), faint)
	fmt.Fprintf(c, `<rect x="%.1f" y="%.1f" width="%.1f" height="%.1f" stroke="#9aa5b1"/>`+"\n", c.x.from, top, length, height)
	c.text(c.x.from+length/2, c.y.from+35, length, strong, middle, c.XLabel)
	c.text(-top-height/2, 16, height+20, strong, middle+` transform="rotate(-90)"`, c.YLabel)
	return c.y.from + 44
}

// xTicks returns the names, or as many numbers as fit in length pixels.
func (c *canvas) xTicks(length float64) (ticks []tick) {
	for i, name := range c.XNames {
		ticks = append(ticks, tick{float64(i), name})
	}
	if ticks != nil {
		return ticks
	}
	count := int(length / 70)
	return c.x.ticks(max(2, min(count, int(length/(1.3*widestLabel(c.x.ticks(count))+10)))))
}

func widestLabel(ticks []tick) float64 {
	widest := 0.0
	for _, t := range ticks {
		widest = max(widest, textWidth(t.label))
	}
	return widest
}
