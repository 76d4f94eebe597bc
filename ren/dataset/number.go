package dataset

import (
	"math"
	"strconv"
	"strings"
)

// parseNumber reads a finite number with a decimal point or a decimal comma.
func parseNumber(text string) (float64, bool) {
	x, err := strconv.ParseFloat(text, 64)
	if err != nil && !strings.HasSuffix(text, ",") {
		text = strings.Replace(strings.Replace(text, ",", ".", 1), "−", "-", 2)
		x, err = strconv.ParseFloat(text, 64)
	}
	return x, err == nil && !math.IsNaN(x) && !math.IsInf(x, 0)
}

func isNumber(text string) bool {
	_, ok := parseNumber(text)
	return ok
}

// decimalMarks remembers a cell with each decimal mark. A table that has both
// uses one of them to group thousands, and nothing says which.
type decimalMarks struct{ point, comma string }

// consistent records the mark in a number and reports whether it is the only one so far.
func (m *decimalMarks) consistent(number string) bool {
	if strings.IndexByte(number, '.') >= 0 {
		m.point = number
	} else if strings.IndexByte(number, ',') >= 0 {
		m.comma = number
	}
	return m.point == "" || m.comma == ""
}
