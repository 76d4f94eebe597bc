package mpc

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/reins/reins/internal/dense"
)

// bank is a set of Kalman filters on one linear model, each with a process noise of
// its own. The plant may change from one to another at any step, so they are mixed
// before each prediction, and weighed by how well they predict. This is known as an
// interacting multiple model filter.
type bank struct {
	mean     []float64 // over all filters
	filters  []filter
	mixed    []filter
	switches dense.Matrix // the chance of changing from the row's filter to the column's

	gain, apart []float64
	product     dense.Matrix
}

type filter struct {
	chance     float64
	mean       []float64
	covariance dense.Matrix
}

// newBank returns filters of n entries, given the chance of changing to each from any other.
func newBank(n int, chances []float64) *bank {
	switches := dense.New(len(chances), len(chances))
	for from := range chances {
		copy(switches.Row(from), chances)
		switches.Row(from)[from] += 1 - floats.Sum(chances)
	}
	b := &bank{
		mean: make([]float64, n), switches: switches,
		gain: make([]float64, n), apart: make([]float64, n), product: dense.New(n, n),
	}
	for range switches.Rows {
		b.filters = append(b.filters, filter{mean: make([]float64, n), covariance: dense.New(n, n)})
		b.mixed = append(b.mixed, filter{mean: make([]float64, n), covariance: dense.New(n, n)})
	}
	return b
}

// reset makes every filter certain of the given mean, and as likely as any other.
func (b *bank) reset(mean []float64) {
	copy(b.mean, mean)
	for m := range b.filters {
		f := &b.filters[m]
		f.chance = 1 / float64(len(b.filters))
		copy(f.mean, mean)
		f.covariance.Zero()
	}
}

// doubt adds an independent error to entry i in every filter.
func (b *bank) doubt(i int, deviation float64) {
	for m := range b.filters {
		b.filters[m].covariance.Row(i)[i] += deviation * deviation
	}
}

// fade multiplies every covariance by a factor, which keeps what is known of how errors go together.
func (b *bank) fade(factor float64) {
	for _, f := range b.filters {
		dense.Scale(factor, f.covariance.Data)
	}
}

// forget lets count entries, from first on, drift by so much that their errors fall by
// about the given share in a step, however noisy the rest is. It goes by the variance that
// each has when the others from first on are known, which stays bounded even where they
// can stand in for each other.
func (b *bank) forget(first, count int, rate float64) {
	n := len(b.mean) - first
	factor, precision := b.product.Slice(0, n, 0, n), b.mixed[0].covariance.Slice(0, n, 0, n)
	for _, f := range b.filters {
		block := f.covariance.Slice(first, first+n, first, first+n)
		factor.CopyFrom(block)
		if !dense.Cholesky(factor) {
			continue
		}
		dense.InverseFromCholesky(factor, precision)
		for i := range count {
			block.Row(i)[i] += rate / precision.At(i, i)
		}
	}
}

// mix starts each filter from all of them, by the chance that the plant came from there.
func (b *bank) mix() {
	for to := range b.mixed {
		f := &b.mixed[to]
		f.chance = 0
		for from := range b.filters {
			f.chance += b.filters[from].chance * b.switches.At(from, to)
		}
		clear(f.mean)
		f.covariance.Zero()
		for from, source := range b.filters {
			dense.Axpy(source.chance*b.switches.At(from, to)/f.chance, source.mean, f.mean)
		}
		for from, source := range b.filters {
			share := source.chance * b.switches.At(from, to) / f.chance
			dense.Axpy(share, source.covariance.Data, f.covariance.Data)
			dense.Combine2(b.apart, 1, source.mean, -1, f.mean)
			addOuter(f.covariance, share, b.apart)
		}
	}
	b.filters, b.mixed = b.mixed, b.filters
}

// addOuter adds weight·vv' to a, and keeps it exactly symmetric.
func addOuter(a dense.Matrix, weight float64, v []float64) {
	for i, x := range v {
		row := a.Row(i)
		for j, y := range v {
			row[j] += weight * (x * y)
		}
	}
}

// predict moves the filters through a model that takes the mean to next, with the
// given Jacobian. It adds no noise.
func (b *bank) predict(next []float64, jacobian dense.Matrix) {
	b.mix()
	for _, f := range b.filters {
		dense.Combine2(b.apart, 1, f.mean, -1, b.mean)
		copy(f.mean, next)
		dense.MulVec(dense.NoTrans, 1, jacobian, b.apart, 1, f.mean)
		dense.Gemm(dense.NoTrans, dense.NoTrans, 1, jacobian, f.covariance, 0, b.product)
		dense.Gemm(dense.NoTrans, dense.Trans, 1, b.product, jacobian, 0, f.covariance)
		dense.Mirror(f.covariance)
	}
	copy(b.mean, next)
}

// variance returns the variance of row'ξ over all filters.
func (b *bank) variance(row []float64) (total float64) {
	for _, f := range b.filters {
		dense.MulVec(dense.NoTrans, 1, f.covariance, row, 0, b.gain)
		total += f.chance * dense.Dot(row, b.gain)
	}
	return total
}

// correct takes in that row'(ξ - mean) was measured as surprise, with noise of the
// given variance. The mean stays until merge.
func (b *bank) correct(row []float64, surprise, noise float64) {
	likeliest := math.Inf(-1)
	for m := range b.filters {
		f := &b.filters[m]
		dense.Combine2(b.apart, 1, f.mean, -1, b.mean)
		own := surprise - dense.Dot(row, b.apart)
		dense.MulVec(dense.NoTrans, 1, f.covariance, row, 0, b.gain)
		variance := max(dense.Dot(row, b.gain), 0)*(1+1e-9) + noise // leaves more than rounding of each variance
		dense.Axpy(own/variance, b.gain, f.mean)
		addOuter(f.covariance, -1/variance, b.gain)
		f.chance = math.Log(f.chance) - (own*own/variance+math.Log(variance))/2
		likeliest = max(likeliest, f.chance)
	}
	total := 0.0
	for m := range b.filters {
		b.filters[m].chance = math.Exp(b.filters[m].chance - likeliest)
		total += b.filters[m].chance
	}
	for m := range b.filters {
		b.filters[m].chance /= total
	}
}

// limit keeps the deviation of entry i from growing far past the given one, as if it
// were measured faintly and found where it is.
func (b *bank) limit(i int, deviation float64) {
	for _, f := range b.filters {
		if variance := f.covariance.At(i, i); variance > deviation*deviation {
			copy(b.gain, f.covariance.Row(i))
			addOuter(f.covariance, -max(0.1, 1-deviation*deviation/variance)/variance, b.gain)
		}
	}
}

// merge sets the mean from the filters.
func (b *bank) merge() {
	clear(b.mean)
	for _, f := range b.filters {
		dense.Axpy(f.chance, f.mean, b.mean)
	}
}
