package dataset

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// stepTolerance is the fraction by which time steps may differ.
const stepTolerance = 0.01

// SameStep reports whether two time steps agree to 1%.
func SameStep(a, b float64) bool { return math.Abs(a-b) <= stepTolerance*b*(1+1e-9) }

// clock is a column that may hold the time of each row, or the step itself.
type clock struct {
	column int
	// certain is set when the user or an unmistakable name says that this is
	// the time. A column called T might be a temperature.
	certain bool
	values  []float64 // NaN where a cell holds no time

	// The first and the last date so far. As seconds since 1970 they would lose digits.
	origin, latest time.Time
	dated          bool
}

// clocks returns the columns that could give the step, likeliest first.
func (t *table) clocks(used []int) []*clock {
	if t.header == nil && !slices.Contains(used, 0) {
		return []*clock{{column: 0}}
	}
	var certain, possible []*clock
	for j, name := range t.header {
		word, rest := strings.ToLower(name), ""
		if end := strings.IndexFunc(word, func(r rune) bool { return !unicode.IsLetter(r) }); end >= 0 {
			word, rest = word[:end], strings.Trim(word[end:], " _/([])")
		}
		if slices.Contains(used, j) || !slices.Contains([]string{"", "s", "sec", "seconds", "ms", "us", "min", "h", "stamp"}, rest) {
			continue
		}
		switch {
		case name == "t" || word == "time" || word == "timestamp" || word == "datetime":
			certain = append(certain, &clock{column: j, certain: true})
		case word == "t" || word == "ts" || word == "dt" || word == "seconds" || word == "date":
			possible = append(possible, &clock{column: j})
		}
	}
	return append(certain, possible...)
}

// add appends the time in a cell: a number, or a date or time of day in seconds.
func (c *clock) add(text string) {
	value, ok := parseNumber(text)
	if !ok {
		value = c.seconds(text)
	}
	c.values = append(c.values, value)
}

// seconds returns the time from the first date in the column to this one, or NaN.
// Of a date that is not ISO only the time of day counts, since nothing says
// whether 03/04 is in March or April.
func (c *clock) seconds(text string) float64 {
	date, ok := parseTime(text, time.RFC3339, time.DateTime, "2006-01-02T15:04:05", "2006-01-02 15:04:05Z07:00", "2006-01-02 15:04", time.DateOnly)
	if !ok {
		colon := strings.IndexByte(text, ':')
		if colon < 0 {
			return math.NaN()
		}
		timeOfDay := text[strings.LastIndexByte(text[:colon], ' ')+1:]
		if date, ok = parseTime(timeOfDay, time.TimeOnly, "15:04", "3:04:05 PM", "3:04 PM"); !ok {
			return math.NaN()
		}
		const day = 24 * time.Hour
		if c.dated { // the nearest day, so that a run may pass midnight
			date = date.Add(c.latest.Sub(date).Round(day))
		}
	}
	if !c.dated {
		c.origin, c.dated = date, true
	}
	c.latest = date
	return date.Sub(c.origin).Seconds()
}

func parseTime(text string, layouts ...string) (time.Time, bool) {
	for _, layout := range layouts {
		if date, err := time.Parse(layout, text); err == nil {
			return date, true
		}
	}
	return time.Time{}, false
}

// step returns the step that the column gives, or 0 if it turns out to give none.
// Records begin at starts, which ends with the number of rows. If the times are
// uneven, it returns the row at fault with the error.
func (c *clock) step(starts []int) (step float64, row int, err error) {
	var steps []float64
	var rows []int
	rising := 0
	for i, end := range starts[1:] {
		for k := starts[i] + 1; k < end; k++ {
			steps, rows = append(steps, c.values[k]-c.values[k-1]), append(rows, k)
			if c.values[k] > c.values[k-1] {
				rising++
			}
		}
	}
	hasTimes := slices.ContainsFunc(steps, func(s float64) bool { return !math.IsNaN(s) })
	if !hasTimes || !c.certain && 10*rising < 9*len(steps) {
		return 0, 0, nil
	}
	sorted := slices.Sorted(slices.Values(steps)) // NaN comes first
	sorted = sorted[slices.IndexFunc(sorted, func(s float64) bool { return !math.IsNaN(s) }):]
	usual, sum := sorted[len(sorted)/2], 0.0
	for i, s := range steps {
		switch {
		case math.IsNaN(c.values[rows[i]-1]):
			return 0, rows[i] - 1, errors.New("the time is missing")
		case math.IsNaN(s):
			return 0, rows[i], errors.New("the time is missing")
		case s <= 0:
			return 0, rows[i], errors.New("time does not advance; sort the rows, or separate runs with a column called record")
		case !SameStep(s, usual):
			return 0, rows[i], fmt.Errorf("the time step is %.6g where it is usually %.6g; steps must be even to 1%%, unless the time column is set to none", s, usual)
		}
		sum += s
	}
	// Twelve digits drop the rounding that differences of decimal times carry.
	step, err = strconv.ParseFloat(fmt.Sprintf("%.12g", sum/float64(len(steps))), 64)
	return step, 0, err
}

// statedStep returns the step if the column, as the Ts of many benchmark
// files, states it in its first row and leaves the rest empty.
func (c *clock) statedStep(first string) float64 {
	step, ok := parseNumber(first)
	if !ok || step <= 0 || slices.ContainsFunc(c.values[1:], func(x float64) bool { return !math.IsNaN(x) }) {
		return 0
	}
	return step
}
