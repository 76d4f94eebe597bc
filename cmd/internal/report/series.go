package report

import (
	"fmt"
	"math"
)

// Style is a way to draw a series.
type Style uint8

// The styles.
const (
	Line       Style = iota
	Steps            // each value is held until the next X; a last X beyond Y ends the last step
	Points           // markers only
	LinePoints       // a line with markers
	Region           // a closed, shaded curve
	Levels           // a horizontal line across the plot at each Y, as for limits
)

// Series is one set of points. Series with the same name share their colour and
// their entry in the legend; one with no name is grey and has no entry.
type Series struct {
	Name   string
	Style  Style
	X, Y   []float64 // a nil X is 0, 1, 2, …
	Dashed bool
	Thin   bool // for the many trajectories behind a main curve
}

// each visits the points (X[i], Y[i]).
func (s *Series) each(visit func(x, y float64)) {
	n := len(s.Y)
	if s.Style == Steps && n > 0 {
		n++
	}
	if s.X != nil {
		n = min(n, len(s.X))
	}
	for i := range n {
		x := float64(i)
		if s.X != nil {
			x = s.X[i]
		}
		visit(x, s.Y[min(i, len(s.Y)-1)])
	}
}

// extend widens the axes to hold the series.
func (s *Series) extend(xAxis, yAxis *axis) {
	if s.Style == Levels {
		for _, y := range s.Y {
			yAxis.include(y)
		}
		return
	}
	s.each(func(x, y float64) {
		if !math.IsNaN(xAxis.coordinate(x) + yAxis.coordinate(y)) {
			xAxis.include(x)
			yAxis.include(y)
		}
	})
}

// points returns the pixels of those points that can be shown.
func (s *Series) points(xAxis, yAxis *axis) []point {
	points, piece := make([]point, 0, len(s.Y)+1), 0
	s.each(func(x, y float64) {
		p := point{xAxis.pixel(x), yAxis.pixel(y), piece}
		if math.IsNaN(p.x + p.y) {
			piece++
			return
		}
		points = append(points, p)
	})
	return points
}

// outline returns what the series draws, in pixels and thinned.
func (s *Series) outline(xAxis, yAxis *axis) []point {
	switch s.Style {
	case Levels:
		var ends []point
		for i, y := range s.Y {
			y = yAxis.pixel(y)
			if !math.IsNaN(y) {
				ends = append(ends, point{xAxis.from, y, i}, point{xAxis.to, y, i})
			}
		}
		return ends
	case Points:
		return s.points(xAxis, yAxis)
	case Steps:
		return thin(staircase(s.points(xAxis, yAxis)))
	}
	return thin(s.points(xAxis, yAxis))
}

// draw returns the SVG of an outline in the series' style.
func (s *Series) draw(outline []point, colour string) string {
	width, dashes := 1.8, ""
	if s.Thin || len(outline) > maxRuns/2 {
		width = 0.9
	}
	if s.Dashed {
		dashes = ` stroke-dasharray="6 5"`
	}
	stroke := fmt.Sprintf(`stroke="%s" stroke-width="%g"%s`, colour, width, dashes)
	switch s.Style {
	case Region:
		return fmt.Sprintf(`<path d="%s" fill="%s" fill-opacity=".13" %s/>`, pathData(outline, true), colour, stroke)
	case Points:
		return markers(outline, colour)
	}
	line := fmt.Sprintf(`<path d="%s" %s/>`, pathData(outline, false), stroke)
	if s.Style == LinePoints {
		return line + markers(outline, colour)
	}
	return line
}

func markers(points []point, colour string) string {
	size := 7
	if len(points) > 200 {
		size = 3
	}
	return fmt.Sprintf(`<path d="%s" stroke="%s" stroke-width="%d"/>`, pathData(scatter(points), false), colour, size)
}

// sample returns the series' mark in a legend, centred on (x, y).
func (s *Series) sample(x, y float64, colour string) string {
	switch s.Style {
	case Region:
		return s.draw([]point{{x - 9, y - 5, 0}, {x + 9, y - 5, 0}, {x + 9, y + 5, 0}, {x - 9, y + 5, 0}}, colour)
	case Points:
		return markers([]point{{x, y, 0}}, colour)
	case LinePoints:
		line := Series{Dashed: s.Dashed}
		return line.sample(x, y, colour) + markers([]point{{x, y, 0}}, colour)
	}
	return s.draw([]point{{x - 9, y, 0}, {x + 9, y, 0}}, colour)
}
