package lipschitz

import (
	"math"
	"slices"

	"github.com/reins/reins/internal/dense"
	"github.com/reins/reins/ren"
	"github.com/reins/reins/ren/internal/ball"
	"github.com/reins/reins/ren/internal/enclosure"
	"github.com/reins/reins/ren/network"
	"github.com/reins/reins/ren/verify/internal/multiplier"
)

// slopes bounds the slope of each neuron of a layer. Of a Householder layer of a
// network, it bounds that of the one ReLU in each block; see [multiplier.Split].
type slopes struct{ least, greatest []float64 }

func uniformSlopes(n int, least, greatest float64) slopes {
	return slopes{slices.Repeat([]float64{least}, n), slices.Repeat([]float64{greatest}, n)}
}

func (s slopes) centre(i int) float64   { return (s.greatest[i] + s.least[i]) / 2 }
func (s slopes) radius(i int) float64   { return (s.greatest[i] - s.least[i]) / 2 }
func (s slopes) steepest(i int) float64 { return max(math.Abs(s.least[i]), math.Abs(s.greatest[i])) }

func (s slopes) steepestOfAll() float64 {
	return max(dense.MaxNorm(s.least), dense.MaxNorm(s.greatest))
}

// varying lists the neurons whose slope is not known exactly.
func (s slopes) varying() (neurons []int) {
	for i := range s.least {
		if s.least[i] != s.greatest[i] {
			neurons = append(neurons, i)
		}
	}
	return neurons
}

func (s slopes) pick(neurons []int) (picked slopes) {
	for _, i := range neurons {
		picked.least, picked.greatest = append(picked.least, s.least[i]), append(picked.greatest, s.greatest[i])
	}
	return picked
}

// hold reports whether s allows every slope that inner does.
func (s slopes) hold(inner slopes) bool {
	holds := len(s.least) == len(inner.least) && len(s.greatest) == len(inner.least)
	for i := 0; holds && i < len(s.least); i++ {
		holds = s.least[i] <= inner.least[i] && inner.greatest[i] <= s.greatest[i]
	}
	return holds
}

// then returns the slopes of s followed by next.
func (s slopes) then(next slopes) slopes {
	both := uniformSlopes(len(s.least), math.Inf(1), math.Inf(-1))
	for i := range s.least {
		for _, a := range [...]float64{s.least[i], s.greatest[i]} {
			for _, b := range [...]float64{next.least[i], next.greatest[i]} {
				product := ball.Exact(a).Mul(ball.Exact(b))
				both.least[i], both.greatest[i] = min(both.least[i], product.Lower()), max(both.greatest[i], product.Upper())
			}
		}
	}
	return both
}

// scalarOf returns the activation whose slopes stand for those of a layer.
func scalarOf(a ren.Activation) ren.Activation {
	if a.Kind == ren.Householder {
		return ren.Activation{Kind: ren.ReLU}
	}
	return a
}

// kinksOf counts the neurons of a layer that are not passed, or its Householder blocks.
func kinksOf(l network.Layer) int { return l.Neurons() / l.Activation.Block() }

// passing returns s followed by so many slopes of 1.
func (s slopes) passing(n int) slopes {
	ones := slices.Repeat([]float64{1}, n)
	return slopes{append(s.least, ones...), append(s.greatest, ones...)}
}

// globalSlopes returns the slopes of each layer at any input.
func globalSlopes(n *network.Network) (all []slopes) {
	for _, l := range n.Layers {
		least, greatest := scalarOf(l.Activation).Slopes(math.Inf(-1), math.Inf(1))
		all = append(all, uniformSlopes(kinksOf(l), least, greatest).passing(l.Passed))
	}
	return all
}

// localSlopes returns the slopes of each layer on the box. If they are to be
// portable, they also hold those that a machine with other rounding derives.
func (p *Problem) localSlopes(host dense.Runner, portable bool) (all []slopes) {
	z := enclosure.NewZonotope(host, p.Box.Centre, p.Box.Radius)
	for _, l := range p.Layers {
		if diagonal := l.Diagonal(); diagonal != nil {
			z.Scale(diagonal, l.B)
		} else {
			z.Multiply(ball.From(l.W), l.B)
		}
		act, reflects := scalarOf(l.Activation), l.Activation.Kind == ren.Householder
		var parts multiplier.Parts
		if reflects { // its ReLUs go above its arguments
			parts, _ = multiplier.Split(l.Activation, l.Width())
			z.Multiply(ball.Stack(parts.In, ball.Identity(l.Width())), nil)
		}
		all = append(all, slopesOn(act, z.Hull.Slice(0, kinksOf(l)), portable).passing(l.Passed))
		z.Activate(act, kinksOf(l))
		if reflects {
			z.Multiply(ball.Join(parts.Out, parts.Linear), nil)
		}
	}
	return all
}

func slopesOn(act ren.Activation, arguments ball.Box, portable bool) slopes {
	const ofInterval, ofSlope = 1e-9, 1e-15 // far more than machines differ by
	s := uniformSlopes(len(arguments.Lo), 0, 0)
	least, greatest := act.Slopes(math.Inf(-1), math.Inf(1))
	for i, lo := range arguments.Lo {
		hi := arguments.Hi[i]
		if room := ofInterval * max(hi-lo, 1e-3*arguments.Magnitude(i)); portable {
			// An end of exactly zero comes from a ReLU, on any machine.
			if lo != 0 {
				lo -= room
			}
			if hi != 0 {
				hi += room
			}
		}
		s.least[i], s.greatest[i] = act.Slopes(lo, hi)
		if portable && s.least[i] < s.greatest[i] {
			s.least[i], s.greatest[i] = max(s.least[i]-ofSlope, min(least, s.least[i])), min(s.greatest[i]+ofSlope, max(greatest, s.greatest[i]))
		}
	}
	return s
}
