package train

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/reins/reins/internal/dense"
)

// problem is a least-squares loss on standardised samples.
//
// In a one-step problem a sample is a transition from the measured state x, and
// its targets are the change of state and the outputs. In a free run each span
// is a segment that is simulated from a start of its own, and the targets are
// the measured states, if any, and the outputs.
type problem struct {
	freeRun      bool
	u, x, target dense.Matrix
	scale        []float64 // multiplies each column of the error
	heldOut      []bool    // by sample: it counts for validation, not for the loss
	confidence   []float64 // by sample of a free run: a factor on its error; nil for all 1
	spans        []span
	// change is the typical change of each state in a step.
	change []float64
	// achieved is a loss that some model has reached, or 0. The noise is no larger,
	// so the errors of a young model need not be mistaken for it.
	achieved float64
}

// validationShare is the inverse of the share of samples that is held out.
const validationShare = 5

// oneStepProblem returns the loss on transitions, in an order that is shuffled
// so that its first spans are a fair sample. Transitions are held out in blocks,
// because neighbours in a record are nearly copies.
func oneStepProblem(s samples, rng *rand.Rand) *problem {
	const spanLength = 64
	var from []int
	for _, r := range s.records {
		for k := r.from; k+1 < r.to; k++ {
			from = append(from, k)
		}
	}
	n, nx := len(from), s.x.Cols
	p := &problem{u: dense.New(n, s.u.Cols), x: dense.New(n, nx), target: dense.New(n, nx+s.y.Cols), heldOut: make([]bool, n)}
	block := max(1, min(n/50, longest(s.records)/validationShare))
	for i, j := range rng.Perm(n) {
		k := from[j]
		copy(p.u.Row(i), s.u.Row(k))
		copy(p.x.Row(i), s.x.Row(k))
		dense.Combine2(p.target.Row(i)[:nx], 1, s.x.Row(k+1), -1, s.x.Row(k))
		copy(p.target.Row(i)[nx:], s.y.Row(k))
		p.heldOut[i] = j/block%validationShare == validationShare/2
	}
	deviation := unitsOf(p.target).deviation
	p.change = deviation[:nx]
	for _, d := range deviation {
		p.scale = append(p.scale, 1/d)
	}
	for k := 0; k < n; k += spanLength {
		p.spans = append(p.spans, span{k, min(k+spanLength, n)})
	}
	return p
}

// freeRunProblem returns the loss on simulations of segments of at most the
// given length. Held-out samples are simulated with the rest, so they lie in
// blocks that leave the beginning of each segment to fix its start.
func freeRunProblem(s samples, length int) *problem {
	const shortestBlock = 30
	n, nx := s.u.Rows, s.x.Cols
	p := &problem{freeRun: true, u: s.u, x: s.x, target: dense.New(n, nx+s.y.Cols), heldOut: make([]bool, n)}
	p.target.Slice(0, n, 0, nx).CopyFrom(s.x)
	p.target.Slice(0, n, nx, p.target.Cols).CopyFrom(s.y)
	p.scale = slices.Repeat([]float64{1}, p.target.Cols)
	for _, r := range s.records {
		parts := (r.len() + length - 1) / length
		for i := range parts {
			p.spans = append(p.spans, span{r.from + i*r.len()/parts, r.from + (i+1)*r.len()/parts})
		}
	}
	for _, segment := range p.spans {
		blocks := validationShare * max(1, segment.len()/(validationShare*shortestBlock))
		for k := range segment.len() {
			p.heldOut[segment.from+k] = k*blocks/segment.len()%validationShare == validationShare-1
		}
	}
	return p
}

// factor returns what multiplies the errors of sample k, beside scale.
func (p *problem) factor(k int) float64 {
	if p.confidence == nil {
		return 1
	}
	return p.confidence[k]
}

// len returns the number of samples in the spans.
func (p *problem) len() (n int) {
	for _, s := range p.spans {
		n += s.len()
	}
	return n
}

// subset returns a problem with about n of the samples, in spans that are
// spread over all of p, or p itself if it has no more.
func (p *problem) subset(n int) *problem {
	count := max(1, len(p.spans)*n/p.len())
	if 4*count >= 3*len(p.spans) {
		return p
	}
	sub := *p
	sub.spans, sub.heldOut = nil, nil
	var rows []int
	for i := range count {
		s := p.spans[i*len(p.spans)/count]
		sub.spans = append(sub.spans, span{len(rows), len(rows) + s.len()})
		sub.heldOut = append(sub.heldOut, p.heldOut[s.from:s.to]...)
		for k := s.from; k < s.to; k++ {
			rows = append(rows, k)
		}
	}
	for _, a := range []*dense.Matrix{&sub.u, &sub.x, &sub.target} {
		picked := dense.New(len(rows), a.Cols)
		for i, k := range rows {
			copy(picked.Row(i), a.Row(k))
		}
		*a = picked
	}
	return &sub
}

// withoutValidation returns the problem in which every sample counts for the loss.
func (p *problem) withoutValidation() *problem {
	all := *p
	all.heldOut = make([]bool, len(p.heldOut))
	return &all
}

// score is how well a model fits a problem.
type score struct {
	loss       float64 // the mean squared residual of a sample that is not held out
	validation float64 // the mean over the targets of the RMS residual on those that are
	training   float64 // the same on the rest
}

func failedScore() score { return score{math.Inf(1), math.Inf(1), math.Inf(1)} }

// merit ranks models, the least first. It is the validation error, but a model
// that fits the other samples worse was lucky, and is held to that.
func (s score) merit() float64 { return max(s.validation, s.training) }

// score sums the residuals. With nothing held out, validation is on all samples.
func (p *problem) score(residual dense.Matrix) score {
	sums := dense.New(2, residual.Cols)
	var counts [2]float64
	for k, held := range p.heldOut {
		set := 0
		if held {
			set = 1
		}
		counts[set]++
		sum := sums.Row(set)
		for j, r := range residual.Row(k) {
			sum[j] += r * r
		}
	}
	var s score
	checked := int(min(counts[1], 1))
	for j := range residual.Cols {
		s.loss += sums.At(0, j) / max(counts[0], 1)
		s.training += math.Sqrt(sums.At(0, j)/max(counts[0], 1)) / float64(residual.Cols)
		s.validation += math.Sqrt(sums.At(checked, j)/counts[checked]) / float64(residual.Cols)
	}
	if math.IsNaN(s.loss + s.validation) {
		return failedScore()
	}
	return s
}
