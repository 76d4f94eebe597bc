//go:build !arm64 || purego

package dense

const portableName = "portable"

func (t *tile) multiply(a, b view, rows, cols, depth int) {
	t.multiplyPortable(a, b, rows, cols, depth)
}
