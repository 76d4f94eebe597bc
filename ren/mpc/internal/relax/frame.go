package relax

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/reins/reins/internal/dense"
	"github.com/reins/reins/ren/internal/ball"
)

// frame is coordinates ξ in the unit box that span only the states which can be
// reached. In any others a stage's moments would have no interior.
type frame struct {
	state dense.Matrix // x by (1, ξ)
	link  dense.Matrix // ξ by the previous stage's (1, w)

	// Rounding keeps a real run off these equations, by no more than these amounts.
	stateDoubts, linkDoubts []float64
}

// pointFrame returns the frame of a known state.
func pointFrame(x []float64) frame {
	return frame{state: dense.Shaped(x, len(x), 1), stateDoubts: make([]float64, len(x))}
}

// nextFrame returns the frame of the states in a box that are within their doubts of
// next·(1, w), for w in the unit box. Its axes are the principal ones of that map.
func nextFrame(next dense.Matrix, doubts []float64, box ball.Box) (f frame, ok bool) {
	nx, moving := next.Rows, 0
	f.stateDoubts = make([]float64, nx)
	// These are in units of each state's scale, about its centre.
	scaled, offsets, shares := dense.New(nx, next.Cols-1), ball.Cube(nx, 1), make([]float64, nx)
	scales := make([]float64, nx)
	for i := range scales {
		centre, spread := next.At(i, 0), ball.Spread(next.Row(i)[1:])
		doubt := doubts[i] + ball.SumError(nx, math.Abs(centre)) + ball.Error(spread)
		lo, hi := ball.Of(box.Lo[i]-centre).Add(-doubt).Lower(), ball.Of(box.Hi[i]-centre).Add(doubt).Upper()
		if spread <= max(doubt, 1e-100) { // it cannot move, so it takes no rounding from the axes
			f.stateDoubts[i] = min(spread+doubt, max(-lo, hi))
			continue
		}
		moving++
		scales[i], shares[i] = spread+doubt, doubt/(spread+doubt)
		dense.Axpy(1/scales[i], next.Row(i)[1:], scaled.Row(i))
		offsets.Narrow(i, lo/scales[i], hi/scales[i])
	}
	var svd mat.SVD
	if !svd.Factorize(scaled.Dense(), mat.SVDThinU) {
		return f, false
	}
	var axes mat.Dense
	svd.UTo(&axes)
	rank := svd.Rank(ball.Error(1))
	f.state, f.link = dense.New(nx, 1+rank), dense.New(rank, next.Cols)
	for i, scale := range scales {
		f.state.Set(i, 0, next.At(i, 0))
		if rank < moving { // the doubts, and the axes that were dropped, lead out of the frame
			f.stateDoubts[i] += scale * (ball.Spread(shares) + ball.Error(float64(nx*next.Cols)))
		}
	}
	for a := range rank {
		axis, row := mat.Col(nil, a, &axes), f.link.Row(a)
		dense.MulVec(dense.Trans, 1, scaled, axis, 0, row[1:])
		_, doubt := ball.Box{Lo: floats.ScaleTo(make([]float64, nx), -1, shares), Hi: shares}.Range(axis)
		spread := ball.Spread(row[1:]) + doubt
		lo, hi := offsets.Range(axis)
		lo, hi = max(lo, -spread), min(hi, spread)
		mid, radius := (lo+hi)/2, max((hi-lo)/2, 1e-6*spread)
		row[0] = -mid
		dense.Scale(1/radius, row)
		f.linkDoubts = append(f.linkDoubts, doubt/radius)
		for i, c := range axis {
			f.state.Row(i)[0] += scales[i] * c * mid
			f.state.Set(i, 1+a, scales[i]*c*radius)
		}
	}
	return f, true
}
