package train

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/reins/reins/internal/dense"
	"github.com/reins/reins/ren"
)

// The state's noise is a mixture of up to three kinds: noise that enters like the inputs,
// noise on each state in proportion to how much that state moves in a step, and noise
// along the correction that the filtered loss has learned. Their
// sizes, and that of each sensor's noise, are those under which a Kalman filter
// finds the log most likely.

// settling is the number of samples that a filter gets before its errors count.
const settling = 10

// noiseFit is the search for the noise of a model. Its u holds what the taps read,
// and its y the model's outputs, both in the model's units.
type noiseFit struct {
	samples
	model  *ren.Model
	shapes []dense.Matrix // of the state's noise
	spread []float64      // of each output
}

// fitNoise returns the noise of a model on some samples, or nil if they are too
// short to show it or the context ends. The correction may have no columns.
func fitNoise(ctx context.Context, m *ren.Model, s samples, correction dense.Matrix) *ren.Noise {
	nx, _, _, ny := m.Dims()
	if longest(s.records) < shortestSegment {
		return nil
	}
	f := noiseFit{samples: s.excerpt(2048, 0), model: m, spread: unitsOf(s.y).deviation}
	f.findShapes()
	if correction.Cols > 0 {
		f.shapes = append(f.shapes, product(dense.NoTrans, dense.Trans, correction, correction))
	}
	// The sizes are logarithms of variances: of each shape, and then of each sensor.
	sizes := slices.Repeat([]float64{-8}, len(f.shapes)+ny)
	least, scale := f.surprise(ctx, sizes)
	const smallest, largest = -28, 6
	budget := max(20, 2e5/float64((nx+ny)*(nx+ny))) // of passes over the data
	for _, step := range []float64{4, 2, 1, 0.5} {
		for improved := true; improved; {
			improved = false
			for i := 0; i < 2*len(sizes) && budget > 0 && ctx.Err() == nil; i++ {
				moved := slices.Clone(sizes)
				for j := range moved {
					moved[j] += math.Log(scale)
				}
				moved[i/2] += step * float64(1-2*(i%2))
				for j := range moved {
					moved[j] = min(max(moved[j], smallest), largest)
				}
				budget--
				if surprise, rescale := f.surprise(ctx, moved); surprise < least-1 {
					sizes, least, scale, improved = moved, surprise, rescale, true
				}
			}
		}
	}
	for j := range sizes {
		sizes[j] = max(sizes[j]+math.Log(scale), smallest)
	}
	if math.IsInf(least, 0) || ctx.Err() != nil {
		return nil
	}
	noise := f.noise(sizes)
	noise.Ahead = f.errorsAhead(noise)
	return noise
}

// findShapes linearises the model at the middle of its states' range.
func (f *noiseFit) findShapes() {
	nx, nu, _, _ := f.model.Dims()
	e, states, inputs := ren.NewEvaluator(f.model), unitsFromRange(f.model.States, nx), unitsOf(f.u)
	a, b := dense.New(nx, nx), dense.New(nx, nu)
	if e.Solve(states.mean, inputs.mean) == nil {
		e.StateJacobians(a.Data, b.Data)
	}
	separate := dense.New(nx, nx)
	for i := range nx {
		a.Row(i)[i]--
		floats.Mul(a.Row(i), states.deviation)
		floats.Mul(b.Row(i), inputs.deviation)
		separate.Set(i, i, dense.Dot(a.Row(i), a.Row(i))+dense.Dot(b.Row(i), b.Row(i)))
	}
	f.shapes = []dense.Matrix{product(dense.NoTrans, dense.Trans, b, b), separate}
}

func (f *noiseFit) noise(sizes []float64) *ren.Noise {
	process := dense.New(f.shapes[0].Rows, f.shapes[0].Cols)
	for i, shape := range f.shapes {
		dense.Axpy(math.Exp(sizes[i]), shape.Data, process.Data)
	}
	dense.Symmetrize(process)
	noise := &ren.Noise{Process: process.Dense()}
	for j, spread := range f.spread {
		noise.Sensor = append(noise.Sensor, spread*math.Exp(sizes[len(f.shapes)+j]/2))
	}
	return noise
}

// surprise returns twice the negative logarithm of the likelihood, but for a constant,
// once all variances are multiplied by the common scale that makes it least.
func (f *noiseFit) surprise(ctx context.Context, sizes []float64) (surprise, scale float64) {
	filter := newFilter(f.model, f.noise(sizes))
	var count, squares, logs float64
	add := func(_ int, miss, variance float64) {
		count++
		squares += miss * miss / variance
		logs += math.Log(variance)
	}
	for _, r := range f.records {
		filter.begin(f.samples, r, settling)
		heard := 0 // samples with a measurement
		for k := r.from; k < r.to && ctx.Err() == nil; k++ {
			surprised := add
			if heard < settling {
				surprised = nil
				heard += int(slices.Max(f.seen.Row(k)))
			}
			filter.correct(f.u.Row(k), f.y.Row(k), f.seen.Row(k), surprised)
			filter.predict(f.u.Row(k))
		}
	}
	scale = squares/count + 1e-12
	surprise = logs + count*math.Log(scale)
	if math.IsNaN(surprise) {
		return math.Inf(1), 1
	}
	return surprise, scale
}

// errorsAhead returns the RMS error of each output by how far ahead it is predicted.
// It ends where predictions become no better than the mean of the data.
func (f *noiseFit) errorsAhead(noise *ren.Noise) *mat.Dense {
	const horizon, stride = 100, 7
	filter := newFilter(f.model, noise)
	squares, counts := dense.New(horizon, f.y.Cols), dense.New(horizon, f.y.Cols)
	for _, r := range f.records {
		filter.begin(f.samples, r, settling)
		heard := 0
		for k := r.from; k < r.to; k++ {
			if heard >= settling && k%stride == 0 {
				filter.forecast(rowRange(f.u, k, min(k+horizon, r.to)), func(ahead int, _, y []float64) {
					for j, seen := range f.seen.Row(k + ahead) {
						miss := y[j] - f.y.At(k+ahead, j)
						squares.Row(ahead)[j] += seen * miss * miss
						counts.Row(ahead)[j] += seen
					}
				})
			}
			heard += int(slices.Max(f.seen.Row(k)))
			filter.correct(f.u.Row(k), f.y.Row(k), f.seen.Row(k), nil)
			filter.predict(f.u.Row(k))
		}
	}
	rows := 0
	for ; rows < horizon && slices.Min(counts.Row(rows)) > 0; rows++ {
		rms, useful := squares.Row(rows), true
		for j := range rms {
			rms[j] = math.Sqrt(rms[j] / counts.At(rows, j))
			useful = useful && rms[j] < f.spread[j]
		}
		if !useful {
			break
		}
	}
	if rows == 0 {
		return nil
	}
	return mat.DenseCopyOf(rowRange(squares, 0, rows).Dense())
}
