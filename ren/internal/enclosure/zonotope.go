package enclosure

import (
	"cmp"
	"math"
	"slices"

	"github.com/reins/reins/internal/dense"
	"github.com/reins/reins/ren"
	"github.com/reins/reins/ren/internal/ball"
)

// Zonotope encloses a signal as it passes through a feedforward network, which has
// no equation to solve. Entry i is row i of terms times (1, e), for one e in the
// unit box, give or take slack[i]. The slack of an entry joins e when it is mixed
// with others.
type Zonotope struct {
	Hull ball.Box // holds the signal

	terms ball.Mat
	slack []float64
	host  ball.Host
}

// NewZonotope returns the box with the given centre and radii.
func NewZonotope(runner dense.Runner, centre, radius []float64) *Zonotope {
	z := &Zonotope{terms: ball.Column(centre), host: ball.On(runner)}
	for _, r := range radius {
		z.slack = append(z.slack, ball.Exact(r).Upper())
	}
	z.Hull = ball.Everything(len(centre))
	z.narrow()
	return z
}

// Multiply replaces the signal x by wx + bias. A nil bias is zero.
func (z *Zonotope) Multiply(w ball.Mat, bias []float64) {
	const mostColumns, mostEntries = 4096, 1 << 22
	z.shorten(min(mostColumns, mostEntries/w.Rows()))
	var loose []int
	for j, slack := range z.slack {
		if slack != 0 {
			loose = append(loose, j)
		}
	}
	old := z.host.Mul(w, z.terms)
	z.terms = ball.New(w.Rows(), old.Cols()+len(loose), func(i, j int) ball.Num {
		if j >= old.Cols() {
			source := loose[j-old.Cols()]
			return w.At(i, source).Mul(ball.Exact(z.slack[source]))
		}
		return old.At(i, j).Add(offset(bias, i, j))
	})
	image := z.host.Mul(w, ball.New(w.Cols(), 1, func(i, _ int) ball.Num { return z.interval(i) }))
	z.restart(w.Rows(), func(i int) ball.Num { return image.At(i, 0).Add(offset(bias, i, 0)) })
	z.slack = make([]float64, w.Rows())
	z.narrow()
}

// Scale is Multiply for a diagonal matrix.
func (z *Zonotope) Scale(diagonal, bias []float64) {
	z.rescale(func(i int) ren.Strip {
		shift := offset(bias, i, 0)
		return ren.Strip{Slope: diagonal[i], Centre: shift.Mid, Radius: shift.Rad}
	})
	z.restart(len(diagonal), func(i int) ball.Num { return z.interval(i).Mul(ball.Exact(diagonal[i])).Add(offset(bias, i, 0)) })
	z.narrow()
}

// Activate applies an entrywise activation to the first n entries.
func (z *Zonotope) Activate(act ren.Activation, n int) {
	z.rescale(func(i int) ren.Strip {
		if i >= n {
			return ren.Strip{Slope: 1}
		}
		return act.ChordStrip(z.Hull.Lo[i], z.Hull.Hi[i])
	})
	image := ball.Everything(len(z.slack))
	for i, lo := range z.Hull.Lo {
		hi := z.Hull.Hi[i]
		if i < n {
			lo, hi = act.Offsets(0, lo, hi)
		}
		image.Narrow(i, lo, hi)
	}
	z.Hull = image
	z.narrow()
}

// offset returns the part of a bias that belongs in column j of the terms.
func offset(bias []float64, i, j int) ball.Num {
	if bias == nil || j > 0 {
		return ball.Num{}
	}
	return ball.Exact(bias[i])
}

func (z *Zonotope) interval(i int) ball.Num { return ball.Between(z.Hull.Lo[i], z.Hull.Hi[i]) }

// restart makes the hull that of n intervals.
func (z *Zonotope) restart(n int, interval func(i int) ball.Num) {
	hull := ball.Everything(n)
	for i := range n {
		x := interval(i)
		hull.Narrow(i, x.Lower(), x.Upper())
	}
	z.Hull = hull
}

// rescale replaces each entry by anything in a strip about a line through it. The
// rounding so far becomes slack, so that it too can cancel in later layers.
func (z *Zonotope) rescale(stripOf func(i int) ren.Strip) {
	old := z.terms
	terms := dense.New(old.Rows(), old.Cols())
	for i := range terms.Rows {
		strip := stripOf(i)
		slope := ball.Exact(strip.Slope)
		slack := slope.Mul(ball.Num{Rad: z.slack[i]}).Add(ball.Num{Rad: strip.Radius})
		for j := range terms.Cols {
			term := slope.Mul(old.At(i, j))
			if j == 0 {
				term = term.Add(ball.Exact(strip.Centre))
			}
			terms.Set(i, j, term.Mid)
			slack = slack.Add(ball.Num{Rad: term.Rad})
		}
		z.slack[i] = slack.Upper()
	}
	z.terms = ball.From(terms.Dense())
}

// spread returns a bound on the size of some terms of entry i, with its slack.
func (z *Zonotope) spread(i int, columns func(j int) bool) float64 {
	sum := ball.Of(z.slack[i])
	for j := 1; j < z.terms.Cols(); j++ {
		if columns(j) {
			term := z.terms.At(i, j)
			sum = sum.Add(math.Abs(term.Mid)).Add(term.Rad)
		}
	}
	return sum.Upper()
}

// narrow intersects the hull with the range of the terms.
func (z *Zonotope) narrow() {
	for i := range z.slack {
		x := z.terms.At(i, 0).Add(ball.Num{Rad: z.spread(i, func(int) bool { return true })})
		z.Hull.Narrow(i, x.Lower(), x.Upper())
	}
}

// shorten keeps the largest entries of e, and turns the rest into slack.
func (z *Zonotope) shorten(most int) {
	if z.terms.Cols()-1 <= most {
		return
	}
	// Each row counts alike, since entries may differ in their units.
	sizes, order := make([]float64, z.terms.Cols()), make([]int, z.terms.Cols())
	for i := range z.slack {
		if width := z.Hull.Radius(i); width > 0 {
			for j, term := range z.terms.MidRow(i) {
				sizes[j] += math.Abs(term) / width
			}
		}
	}
	for j := range order {
		order[j] = j
	}
	slices.SortStableFunc(order[1:], func(a, b int) int { return cmp.Compare(sizes[b], sizes[a]) })
	dropped := make([]bool, len(order))
	for _, j := range order[1+most:] {
		dropped[j] = true
	}
	for i := range z.slack {
		z.slack[i] = z.spread(i, func(j int) bool { return dropped[j] })
	}
	old := z.terms
	z.terms = ball.New(old.Rows(), 1+most, func(i, j int) ball.Num { return old.At(i, order[j]) })
}
