package admm

import (
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/reins/reins/internal/dense"
)

// largeOrder is the order from which a block that stands out uses all threads by itself.
const largeOrder = 150

// projector finds the nearest point in the cones. Small cones go side by side, and large ones in turn.
type projector struct {
	on           dense.Runner
	large, small []*cone
	workers      []projectionWork

	dst, src  []float64 // of the projection in hand
	smallPart func(worker, part int)
}

// projectionWork is one thread's storage.
type projectionWork struct {
	spectrum dense.Spectrum
	matrix   []float64
}

// smallParts is the most pieces that the small cones are handed out in.
const smallParts = 64

func newProjector(on dense.Runner, cones []cone) *projector {
	p := &projector{on: on, workers: make([]projectionWork, on.Team().Size())}
	total := 0.0
	work := func(c *cone) float64 { return math.Pow(float64(len(c.congruence)), 3) }
	for k := range cones {
		total += work(&cones[k])
	}
	for k := range cones {
		if c := &cones[k]; len(c.congruence) >= largeOrder && work(c) > total*2/3 {
			p.large = append(p.large, c)
		} else if c.to > c.from {
			p.small = append(p.small, c)
		}
	}
	p.smallPart = func(worker, part int) {
		for k := part; k < len(p.small) && !on.Stopped(); k += smallParts {
			p.workers[worker].project(on, p.small[k], p.dst, p.src)
		}
	}
	return p
}

func (p *projector) project(dst, src []float64) {
	for _, c := range p.large {
		p.workers[0].project(p.on, c, dst, src)
	}
	p.dst, p.src = dst, src
	p.on.Team().For(min(len(p.small), smallParts), p.smallPart)
}

func (w *projectionWork) project(on dense.Runner, c *cone, dst, src []float64) {
	dst, src = c.of(dst), c.of(src)
	switch {
	case c.kind == unconstrained:
		copy(dst, src)
	case c.kind == nonnegative || len(src) == 1:
		for i, v := range src {
			dst[i] = max(v, 0)
		}
	case c.kind == secondOrder:
		projectSecondOrder(dst, src)
	case c.kind == exponential:
		projectDual(dst, src, nearestExponential)
	case c.kind == power:
		projectDual(dst, src, func(v triple) triple { return nearestPower(v, c.exponent) })
	default:
		w.projectSemidefinite(on, len(c.congruence), dst, src)
	}
}

func projectSecondOrder(dst, src []float64) {
	switch t, length := src[0], norm(src[1:]); {
	case length <= t:
		copy(dst, src)
	case length <= -t:
		clear(dst)
	default:
		copy(dst, src)
		dst[0] = length
		dense.Scale((1+t/length)/2, dst)
	}
}

// projectSemidefinite sums the positive eigenpairs, or takes the negative ones away if they are fewer.
func (w *projectionWork) projectSemidefinite(on dense.Runner, order int, dst, src []float64) {
	if len(w.matrix) < order*order {
		w.matrix = make([]float64, order*order)
	}
	// With the diagonal times √2 as well, the coordinates are the matrix times √2.
	m := dense.Shaped(w.matrix, order, order)
	for i := range order {
		copy(m.Row(i), src[triangle(i):triangle(i+1)])
		m.Row(i)[i] *= math.Sqrt2
	}
	if !w.spectrum.Reduce(on, m) {
		dst[0] = math.NaN()
		return
	}
	from, to, keep := 0, w.spectrum.Negative(), 1.0
	if 2*to > order {
		from, to, keep = to, order, 0
	}
	values, vectors := w.spectrum.Pairs(on, from, to)
	for k, value := range values {
		dense.Scale(math.Sqrt(math.Abs(value)), vectors.Row(k))
	}
	on.Syrk(dense.Trans, 1, vectors, keep, m)
	for i := range order {
		m.Row(i)[i] /= math.Sqrt2
		copy(dst[triangle(i):triangle(i+1)], m.Row(i))
	}
}

// eachFactor visits the entries of a block, each with its coordinate and the
// factor that turns a multiplier's coordinate into the original's entry.
func (c *cone) eachFactor(size float64, visit func(i, j, at int, factor float64)) {
	at := c.from
	for i, left := range c.congruence {
		for j, right := range c.congruence[:i] {
			visit(i, j, at+j, size/math.Sqrt2*left*right)
		}
		visit(i, i, at+i, size*left*left)
		at += i + 1
	}
}

// matrix returns the original's multiplier of a block, on a side of the given size.
func (c *cone) matrix(multipliers []float64, size float64) *mat.SymDense {
	m := dense.New(len(c.congruence), len(c.congruence))
	c.eachFactor(size, func(i, j, at int, factor float64) { m.Set(i, j, factor*multipliers[at]) })
	dense.Mirror(m)
	return mat.NewSymDense(m.Rows, m.Data)
}

// setMatrix undoes matrix.
func (c *cone) setMatrix(multipliers []float64, m *mat.SymDense, size float64) {
	c.eachFactor(size, func(i, j, at int, factor float64) { multipliers[at] = m.At(i, j) / factor })
}
