//go:build !purego

package dense

const portableName = "NEON"

// multiply is multiplyPortable, to the bit, since the compiler fuses that one's multiply-adds too.
func (t *tile) multiply(a, b view, rows, cols, depth int) {
	if cols < side {
		t.multiplyPortable(a, b, rows, cols, depth)
		return
	}
	// The loop always does a whole tile. Ragged edges repeat a row or some columns.
	last := rows - 1
	multiplyNEON(t, a.origin, a.at(min(1, last), 0), a.at(min(2, last), 0), a.at(last, 0), a.right,
		b.origin, b.down, min(side, cols-side), cols-side, depth)
}

// multiplyNEON multiplies four rows of a by the three groups of four columns of b that start at 0, second and third.
//
//go:noescape
func multiplyNEON(t *tile, a0, a1, a2, a3 *float64, aStep int, b *float64, bStep, second, third, depth int)
