package region

import (
	"github.com/reins/reins/ren/internal/ball"
	"github.com/reins/reins/ren/internal/enclosure"
	"github.com/reins/reins/ren/network"
)

// saturationSectors is enclosure.ActivationSectors for the limits on u, which at is inside.
func (f *Feedback) saturationSectors(at, v ball.Mat) (s enclosure.Sectors, w ball.Mat) {
	w = ball.New(v.Rows(), 1, func(i, _ int) ball.Num {
		least, ends := 1.0, [2]float64{-v.At(i, 0).Lower(), v.At(i, 0).Upper()}
		for side, rest := range []ball.Num{at.At(i, 0).Neg(), at.At(i, 0)} {
			if room := ball.Exact(f.limit(i)).Sub(rest); len(f.UMax) > 0 && ends[side] > room.Lower() {
				least = min(least, room.Div(ball.Exact(ends[side])).Lower())
				ends[side] = min(ends[side], room.Upper())
			}
		}
		s.Add(ball.Between(least, 1), v.At(i, 0))
		return ball.Between(-ends[0], ends[1])
	})
	return s, w
}

// layerSectors is enclosure.ActivationSectors for any layer. Where that knows no chords,
// the range of the slopes stands for them.
func layerSectors(layer network.Layer, at, v ball.Mat) (s enclosure.Sectors, w ball.Mat) {
	w = ball.New(v.Rows(), 1, func(i, _ int) ball.Num {
		act, move := layer.ActivationOf(i), v.At(i, 0)
		if act.FitsModel() {
			one, moved := enclosure.ActivationSectors(act, at.Pick(i), v.Pick(i))
			s.Add(one.Slopes[0], move)
			return moved.At(0, 0)
		}
		rest, reached := at.At(i, 0), at.At(i, 0).Add(move)
		slopes := ball.Between(act.Slopes(min(rest.Lower(), reached.Lower()), max(rest.Upper(), reached.Upper())))
		s.Add(slopes, move)
		return move.Mul(slopes)
	})
	return s, w
}

// controllerSectors pushes the box on the first layer through the controller. It
// returns the sectors of each layer and then of the saturation, and the range of u.
// If t is not nil, it narrows the intervals of the later layers.
func (f *Feedback) controllerSectors(p operatingPoint, box []float64, t *tracker) (sectors []enclosure.Sectors, u ball.Mat) {
	u = enclosure.SymmetricBox(box)
	for k, layer := range f.Controller.Layers {
		if k > 0 {
			w := ball.From(layer.W)
			u = w.Mul(u)
			if t != nil {
				u = t.narrow(u, w, sectors[k-1])
			}
		}
		var s enclosure.Sectors
		s, u = layerSectors(layer, p.layers[k], u)
		sectors = append(sectors, s)
	}
	limits, u := f.saturationSectors(p.u, u)
	return append(sectors, limits), u
}
