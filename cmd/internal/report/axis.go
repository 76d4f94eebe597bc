package report

import (
	"math"
	"strconv"
	"strings"
)

// axis maps data to pixels. Its limits are in coordinates, which are the
// logarithms of the data if it is logarithmic.
type axis struct {
	log        bool
	fractional bool    // some value is not a whole number
	low, high  float64 // coordinates
	from, to   float64 // their pixels
}

type tick struct {
	at    float64 // a coordinate
	label string
}

func newAxis(log bool) axis { return axis{log: log, low: math.Inf(1), high: math.Inf(-1)} }

// coordinate is NaN for a value that cannot be shown.
func (a *axis) coordinate(value float64) float64 {
	const limit = 1e300 // so that differences do not overflow
	if a.log {
		value = math.Log10(value)
	}
	if !finite(value) {
		return math.NaN()
	}
	return max(-limit, min(value, limit))
}

func (a *axis) include(value float64) {
	if c := a.coordinate(value); !math.IsNaN(c) {
		a.low, a.high = min(a.low, c), max(a.high, c)
		a.fractional = a.fractional || value != math.Trunc(value)
	}
}

// pad gives the axis some length, and a margin at both ends as a share of that.
func (a *axis) pad(margin float64) {
	if a.low > a.high {
		a.low, a.high = 0, 1
	}
	extra := margin * (a.high - a.low)
	if size := max(math.Abs(a.low), math.Abs(a.high)); a.high-a.low <= 1e-12*size+1e-300 {
		extra = size / 10
		if a.log || !a.fractional && size < 10 || size < 1e-290 {
			extra = 1
		}
	}
	a.low, a.high = a.low-extra, a.high+extra
}

func (a *axis) place(coordinate float64) float64 {
	return a.from + (coordinate-a.low)/(a.high-a.low)*(a.to-a.from)
}

func (a *axis) pixel(value float64) float64 { return a.place(a.coordinate(value)) }

// ticks returns about count round values within the limits.
func (a *axis) ticks(count int) []tick {
	if !a.log {
		return roundTicks(a.low, a.high, count, !a.fractional)
	}
	span := a.high - a.low
	if span < 0.8 {
		ticks := roundTicks(math.Pow(10, a.low), math.Pow(10, a.high), count, !a.fractional)
		for i := range ticks {
			ticks[i].at = math.Log10(ticks[i].at)
		}
		return ticks
	}
	mantissas, stride := []float64{1}, math.Ceil(span/float64(count))
	if 3*span <= float64(count+2) {
		mantissas = []float64{1, 2, 5}
	}
	var ticks []tick
	for power := stride * math.Floor(a.low/stride); power <= a.high; power += stride {
		for _, m := range mantissas {
			if at := power + math.Log10(m); a.low <= at && at <= a.high && math.Abs(power) <= 300 {
				ticks = append(ticks, tick{at, label(m*math.Pow(10, power), 1, a.low > -4 && a.high < 5)})
			}
		}
	}
	return ticks
}

// roundTicks steps by 1, 2 or 5 times a power of ten.
func roundTicks(low, high float64, count int, whole bool) []tick {
	rough := (high - low) / float64(count)
	if !finite(rough) || rough < 1e-305 {
		return nil
	}
	step := math.Pow(10, math.Floor(math.Log10(rough)))
	for _, factor := range []float64{2, 2.5, 2} {
		if step*1.2 < rough {
			step *= factor
		}
	}
	if whole && high-low >= 1 {
		step = max(step, 1)
	}
	size := max(math.Abs(low), math.Abs(high))
	digits := int(math.Floor(math.Log10(size))-math.Floor(math.Log10(step))) + 2
	var ticks []tick
	for k, first := 0.0, math.Ceil(low/step); (first+k)*step <= high && k <= float64(2*count); k++ {
		value := (first + k) * step
		ticks = append(ticks, tick{value, label(value, max(digits, 1), size < 1e6 && size > 2e-3)})
	}
	return ticks
}

// label writes a value with at most the given digits, plainly or as 2e-5.
func label(value float64, digits int, plain bool) string {
	value, _ = strconv.ParseFloat(strconv.FormatFloat(value, 'e', digits-1, 64), 64)
	text := strconv.FormatFloat(value+0, 'f', -1, 64)
	if !plain && value != 0 {
		mantissa, exponent, _ := strings.Cut(strconv.FormatFloat(value, 'e', -1, 64), "e")
		power, _ := strconv.Atoi(exponent)
		text = mantissa
		if power != 0 {
			text += "e" + strconv.Itoa(power)
		}
	}
	return strings.ReplaceAll(text, "-", "−")
}
