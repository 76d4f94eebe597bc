package dense

import "math"

// A secular holds the eigenpairs of D + ρzz', for ρ > 0, increasing poles d and no zero in z.
// The eigenvalues are the roots of f(x) = 1/ρ + Σj zj²/(dj - x): one after each pole.
//
// Each root is kept as its nearer pole plus an offset, so that its distance to every pole is
// accurate. The vectors are those of the z for which the computed roots are exact (Gu and
// Eisenstat, 1995), and so they are orthogonal however close the roots are.
type secular struct {
	work                   Matrix
	poles, z               []float64
	origin, offset, ratios []float64
}

// secularRows is the number of rows of work.
const secularRows = 5

func (s *secular) root(i int) float64 { return s.origin[i] + s.offset[i] }

func (s *secular) solve(pairs []eigenpair, rho float64) {
	n := len(pairs)
	s.poles, s.z, s.origin, s.offset, s.ratios = s.work.Row(0)[:n], s.work.Row(1)[:n], s.work.Row(2)[:n], s.work.Row(3)[:n], s.work.Row(4)[:n]
	for j, p := range pairs {
		s.poles[j], s.z[j] = p.value, p.z
	}
	if n == 1 {
		s.origin[0], s.offset[0] = s.poles[0], rho*s.z[0]*s.z[0]
		return
	}
	for i := range n {
		s.findRoot(i, rho)
	}
	for j, pole := range s.poles {
		square := (s.origin[j] - pole + s.offset[j]) * s.distanceRatios(pole, 0, j) * s.distanceRatios(pole, j+1, n)
		s.z[j] = math.Copysign(math.Sqrt(math.Abs(square)), s.z[j])
	}
}

// distanceRatios multiplies, for i in [from, to), the distance from x to root i over that to pole i.
func (s *secular) distanceRatios(x float64, from, to int) float64 {
	poles := s.poles[from:to]
	origin, offset := s.origin[from:to][:len(poles)], s.offset[from:to][:len(poles)]
	product, i := 1.0, 0
	for ; i+4 <= len(poles); i += 4 { // four factors cannot underflow, and share a division
		o, t, d := origin[i:i+4:i+4], offset[i:i+4:i+4], poles[i:i+4:i+4]
		above := ((o[0] - x + t[0]) * (o[1] - x + t[1])) * ((o[2] - x + t[2]) * (o[3] - x + t[3]))
		product *= above / (((d[0] - x) * (d[1] - x)) * ((d[2] - x) * (d[3] - x)))
	}
	for ; i < len(poles); i++ {
		product *= (origin[i] - x + offset[i]) / (poles[i] - x)
	}
	return product
}

// vector writes the unit eigenvector of root i, with its entry j at places[j].
func (s *secular) vector(i int, dst []float64, places []int) {
	quotients(s.ratios, s.z, s.poles, s.origin[i], s.offset[i])
	inverse := 1 / math.Sqrt(dot(s.ratios, s.ratios))
	for j, v := range s.ratios {
		dst[places[j]] = inverse * v
	}
}

// findRoot models f by a constant and two poles, and steps to the model's root (Li, 1994).
// A step that would leave the bracket gives way to bisection.
func (s *secular) findRoot(i int, rho float64) {
	const mostSteps, rootEpsilon = 200, 0x1p-27
	isLast := i == len(s.poles)-1
	left := min(i, len(s.poles)-2) // the model's poles are left and left+1
	nearer, low, high := i, 0.0, 0.0
	if isLast {
		high = rho * dot(s.z, s.z) * (1 + 4*epsilon)
	} else {
		high = s.poles[i+1] - s.poles[i]
	}
	x, previous, keepNearer := high/2, math.Inf(1), true
	for step := range mostSteps {
		quotients(s.ratios, s.z, s.poles, s.poles[nearer], x)
		before, after := s.ratios[:left+1], s.ratios[left+1:]
		sums := [2]float64{dot(before, s.z[:left+1]), dot(after, s.z[left+1:])}
		f := 1/rho + sums[0] + sums[1]
		if step == 0 && f < 0 && !isLast {
			nearer, x, low, high = i+1, -x, -high, 0
		}
		if math.Abs(f) <= 4*epsilon*(1/rho+math.Abs(sums[0])+math.Abs(sums[1])) {
			break
		}
		if f < 0 {
			low = x
		} else {
			high = x
		}
		if f*previous > 0 && math.Abs(f) > math.Abs(previous)/10 {
			keepNearer = !keepNearer
		}
		previous = f

		// The first model has the two poles' own weights. Later ones also match f's slope,
		// which they put on the farther pole or, if that is slow, on the side where it arises.
		poles := [2]float64{s.poles[left] - s.poles[nearer], s.poles[left+1] - s.poles[nearer]}
		slopes := [2]float64{before[left] * before[left], after[0] * after[0]}
		if step > 0 {
			others := [2]float64{dot(before[:left], before[:left]), dot(after[1:], after[1:])}
			if keepNearer && !isLast {
				slopes[1-(nearer-left)] += others[0] + others[1]
			} else {
				slopes[0], slopes[1] = slopes[0]+others[0], slopes[1]+others[1]
			}
		}
		next := modelRoot(f, x, poles, slopes, isLast)
		// A model with the right slope squares the error, relative to the distance to the nearer pole.
		if step > 0 && math.Abs(next-x) <= rootEpsilon*math.Abs(x) {
			x = next
			break
		}
		if !(low < next && next < high) {
			next = (low + high) / 2
		}
		if next == low || next == high {
			break
		}
		x = next
	}
	s.origin[i], s.offset[i] = s.poles[nearer], x
}

// modelRoot solves c + w0/(p0 - y) + w1/(p1 - y) = 0 for y between the poles, or else beyond them.
// One pole is zero. At x the left side is f, and the two fractions have the given slopes.
func modelRoot(f, x float64, poles, slopes [2]float64, beyond bool) float64 {
	d0, d1 := poles[0]-x, poles[1]-x
	w0, w1, c := slopes[0]*d0*d0, slopes[1]*d1*d1, f-slopes[0]*d0-slopes[1]*d1
	a, b := c*(poles[0]+poles[1])+w0+w1, w0*poles[1]+w1*poles[0] // of c·y² - a·y + b
	root := math.Sqrt(math.Abs(a*a - 4*b*c))
	if !beyond {
		root = -root
	}
	if a*root >= 0 {
		return (a + root) / (2 * c)
	}
	return 2 * b / (a - root)
}
