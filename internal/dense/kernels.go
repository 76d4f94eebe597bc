package dense

// A kernelSet is one implementation of the kernels. A CPU that runs one runs those before it.
type kernelSet int

const (
	portable kernelSet = iota
	avx2
	avx512
)

// active is the set in use. Only tests change it.
var active = bestKernelSet()

func (s kernelSet) String() string { return [...]string{portableName, "AVX2", "AVX-512"}[s] }

// Kernels names the kernel set in use: "AVX-512", "AVX2", "NEON" or "portable".
// GODEBUG=cpu.avx512f=off and GODEBUG=cpu.avx2=off step down to the slower ones.
func Kernels() string { return active.String() }

const (
	stripVectors = 3
	maxLanes     = 8
	maxStrip     = stripVectors * maxLanes

	// side is the order of the squares that the transposing kernels move.
	side = 4
)

// lanes returns the number of values in a vector, which is also the height of a register tile.
func lanes() int {
	if active == avx512 {
		return maxLanes
	}
	return maxLanes / 2
}

// wholeVectors rounds n up to a multiple of lanes.
func wholeVectors(n int) int { return (n + lanes() - 1) & -lanes() }

// stripWidth returns the most columns that a strip can have.
func stripWidth() int { return stripVectors * lanes() }

// nextStrip returns the width of the next strip when left columns remain. It cuts
// four vectors as two and two, since one alone cannot keep the FMA units busy.
func nextStrip(left int) int {
	switch v := lanes(); {
	case left <= stripVectors*v:
		return left
	case left <= (stripVectors+1)*v:
		return 2 * v
	default:
		return stripVectors * v
	}
}

// A product is the strip c = alpha·a·b + beta·c, where a is rows×depth and b is
// depth×cols. No size is zero, and b and c have contiguous rows.
type product struct {
	a, b, c           view
	rows, cols, depth int
	alpha, beta       float64
	// stair is 1 for a single tile whose last vector lies on the diagonal of c:
	// row i then keeps to the first i+1 lanes of that vector. Otherwise it is 0.
	stair int
}

// A substitution is the strip x = l⁻¹·x, where l is lower triangular and x has contiguous rows.
type substitution struct {
	l, x       view
	rows, cols int
}

// A rowSum is dst += alpha·Σk coef[k]·(row index[k] of b), for k below rows, which
// is positive. A nil index stands for 0, 1, 2 and so on.
type rowSum struct {
	dst, coef  *float64
	index      *int32
	b          view
	rows, cols int
	alpha      float64
}

// A sweep is a -= v·w' + w·v' and then sum = a'·weights, in one pass over the rows×cols
// matrix a. Its rows are contiguous whole vectors, and 0 < rows <= cols.
type sweep struct {
	a                  view
	v, w, weights, sum *float64
	rows, cols         int
}
