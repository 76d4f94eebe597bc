package report

import (
	"math"
	"slices"
	"strconv"
)

// maxRuns bounds the pieces that a long curve is reduced to.
const maxRuns = 2000

// point is in pixels.
type point struct {
	x, y  float64
	piece int // points of different pieces are not joined
}

// thin keeps the ends and the four extremes of each run of points. A run is a
// pixel wide, or longer if the curve crosses more than maxRuns columns.
func thin(points []point) []point {
	if len(points) <= maxRuns {
		return points
	}
	crossed := 0
	for i := 1; i < len(points); i++ {
		if int(points[i].x) != int(points[i-1].x) {
			crossed++
		}
	}
	var kept []point
	for first := 0; first < len(points); {
		keep := [6]int{first, first, first, first, first, first}
		next := first + 1
		for columns := 0; next < len(points); next++ {
			p := points[next]
			if int(p.x) != int(points[next-1].x) {
				columns++
				if columns > crossed/maxRuns {
					break
				}
			}
			for k, beyond := range [5]bool{
				p.x < points[keep[0]].x, p.x > points[keep[1]].x, p.y < points[keep[2]].y, p.y > points[keep[3]].y, true,
			} {
				if beyond {
					keep[k] = next
				}
			}
		}
		slices.Sort(keep[:])
		for _, i := range slices.Compact(keep[:]) {
			kept = append(kept, points[i])
		}
		first = next
	}
	return kept
}

// scatter keeps one point of those that would cover each other, and joins none.
func scatter(points []point) []point {
	seen := make(map[[2]int]bool)
	var kept []point
	for _, p := range points {
		if cell := [2]int{int(p.x / 2), int(p.y / 2)}; !seen[cell] {
			seen[cell] = true
			kept = append(kept, point{p.x, p.y, len(kept)})
		}
	}
	return kept
}

// staircase holds each value until the next point.
func staircase(points []point) []point {
	steps := make([]point, 0, 2*len(points))
	for i, p := range points {
		if i > 0 && points[i-1].piece == p.piece {
			steps = append(steps, point{p.x, points[i-1].y, p.piece})
		}
		steps = append(steps, p)
	}
	return steps
}

// pieces splits points where they are not joined.
func pieces(points []point) [][]point {
	var all [][]point
	for start, end := 0, 0; start < len(points); start = end {
		for end < len(points) && points[end].piece == points[start].piece {
			end++
		}
		all = append(all, points[start:end])
	}
	return all
}

// pathData draws the pieces in SVG's path language. A lone point is a line of
// no length, which a round cap shows as a dot.
func pathData(points []point, closed bool) string {
	var d []byte
	for _, piece := range pieces(points) {
		separator := byte('M')
		for _, p := range piece {
			d = appendPixel(append(appendPixel(append(d, separator), p.x), ','), p.y)
			separator = ' '
		}
		if closed || len(piece) == 1 {
			d = append(d, 'z')
		}
	}
	return string(d)
}

func appendPixel(d []byte, pixel float64) []byte {
	return strconv.AppendFloat(d, math.Round(10*pixel)/10, 'f', -1, 64)
}
