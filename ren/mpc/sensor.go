package mpc

import (
	"math"

	"github.com/reins/reins/ren"
)

// dataRange is the range that a signal had in the training data. It is the whole line
// if the model has no record of it, or if it never changed.
type dataRange struct {
	min, max float64
	span     float64 // its width, or else a typical one
}

// rangeOf returns the range of signal i, which has the given span if it has no range.
func rangeOf(known *ren.Signals, i int, span float64) dataRange {
	if len(known.Min) == 0 || known.Max[i] <= known.Min[i] {
		return dataRange{math.Inf(-1), math.Inf(1), span}
	}
	return dataRange{known.Min[i], known.Max[i], known.Max[i] - known.Min[i]}
}

// spill returns how many spans a value is beyond the range.
func (r dataRange) spill(value float64) float64 { return max(0, r.min-value, value-r.max) / r.span }

// dead reports whether a reading is the zero of a dead sensor: exact, outside the range,
// and far from what was expected.
func (r dataRange) dead(reading, expected float64) bool {
	return reading == 0 && r.spill(0) > 0 && math.Abs(expected) > mostSurge*r.span
}

const (
	mostSpill = 2   // spans by which a reading may be beyond the training data without a doubt
	mostSurge = 0.2 // spans by which it may plausibly miss its prediction
)

// sensor decides which readings of one signal to believe, and learns its noise.
type sensor struct {
	dataRange
	// trusted is set if nothing is known of the noise, so that only a reading far from the data is wild.
	trusted bool

	extra    float64 // the variance of noise beyond the nominal
	spread   float64 // the mean square of recent surprises
	surprise float64 // the last one, or 0
	doubts   int     // the wild readings in a row that agree with each other

	believed     int     // readings since the estimate was started
	firstSpill   float64 // of the first of them
	lastBelieved float64
	lastReading  float64
}

// verdict is what a sensor makes of a reading.
type verdict int

const (
	usual    verdict = iota
	wild             // it is not believed
	jumped           // it has moved to a new level, and is believed
	surged           // it is running away from the prediction, and is believed
	refuting         // it shows that the reading which the estimate was started from was wild
)

// failed takes note of a reading, and reports whether it is one that is never believed,
// however long it lasts: a dead zero, or an error code that stands far from the data.
func (s *sensor) failed(reading, expected float64) bool {
	code := reading == s.lastReading && s.spill(reading) > mostSpill && math.Abs(reading-expected) > mostSurge*s.span
	s.lastReading = reading
	return code || s.dead(reading, expected) || math.Abs(reading) > largest
}

// admits reports whether a reading can start an estimate.
func (s *sensor) admits(reading, expected float64) bool {
	const blindSteps = 10 // for each span, after which a plant that is far from its data is controlled after all
	if s.failed(reading, expected) {
		return false
	}
	spill := s.spill(reading)
	if spill > mostSpill && math.Abs(reading-expected) > mostSurge*s.span && float64(s.doubts) < blindSteps*spill {
		s.doubts++
		return false
	}
	s.firstSpill = spill
	s.believe(reading, 0)
	return true
}

// judge rates a reading by its surprise, whose variance should be as given. A reading is
// wild if it is far off both for the noise and for the signal's span. It is believed after
// all when it keeps running away, or when it lasts, or if the estimate is too young to tell.
func (s *sensor) judge(reading, expected, variance float64) verdict {
	const (
		deviations = 6
		leastShare = 0.01 // of the span
		runaway    = 1.3  // the least growth of a surprise in one step
		youth      = 4    // readings
	)
	if s.failed(reading, expected) {
		return wild
	}
	surprise, noise := reading-expected, deviations*math.Sqrt(variance)
	share := math.Abs(surprise) / s.span
	if math.Abs(surprise) <= noise || share <= leastShare {
		s.learn(surprise)
		s.believe(reading, surprise)
		return usual
	}
	growth := 0.0
	if s.doubts > 0 {
		growth = surprise / s.surprise
	}
	if growth < 0.5 {
		s.doubts = 0
	}
	var v verdict
	switch {
	case s.believed == 1 && share > mostSurge && s.spill(reading) <= s.firstSpill && !s.trusted:
		v = refuting
	case (s.trusted || s.believed == 0) && s.spill(reading) <= mostSpill:
		v = jumped
	case s.believed < youth && share <= mostSurge, growth > runaway && share-share/growth <= mostSurge:
		v = surged
	case s.believed > 0 && math.Abs(surprise) <= math.Abs(expected-s.lastBelieved)+noise:
		v = usual // the model may be wrong by all of the move that it predicted, as when the plant saturates
	case float64(s.doubts+1) > s.patience(reading, share):
		v = jumped
	default:
		s.surprise = surprise
		s.doubts++
		return wild
	}
	s.believe(reading, 0)
	return v
}

// patience returns how many steps a wild reading must last to be believed. That is the
// longer, the further it has jumped and the further it is from the training data.
func (s *sensor) patience(reading, share float64) float64 {
	const (
		leastSteps    = 3
		stepsPerSpan  = 25
		stepsPerSpill = 200
	)
	return leastSteps + stepsPerSpan*min(share, mostSpill) + stepsPerSpill*s.spill(reading)
}

func (s *sensor) believe(reading, surprise float64) {
	s.believed++
	s.lastBelieved, s.surprise, s.doubts = reading, surprise, 0
}

// learn follows the size of the surprises. They alternate in sign when the filter
// chases noise, and keep it when the filter lags, so that tells which way to move the noise.
func (s *sensor) learn(surprise float64) {
	const rate = 0.02
	if s.doubts == 0 {
		s.extra = max(s.extra-rate*surprise*s.surprise, (1-5*rate)*s.extra)
	}
	s.spread += rate * (surprise*surprise - s.spread)
}
