package dense

import "testing"

func TestTranspose(t *testing.T) {
	eachKernelSet(t, func(_ *testing.T, f fixture) {
		sizes := []int{0, 1, 2, 3, 4, 5, 7, 8, 13, reflectionBlock + 1, 301}
		for _, rows := range sizes {
			for _, cols := range sizes {
				src, dst := f.matrix(rows, cols), f.matrix(cols, rows)
				Transpose(dst.Matrix, src.Matrix)
				f.expect(dst, slowOp(Trans, src.Matrix))
			}
		}
	})
}

func TestReflectionsOfSquareMatrices(t *testing.T) {
	eachKernelSet(t, func(_ *testing.T, f fixture) {
		for _, n := range orders(reflectionBlock, reflectionBlock+1, 2*reflectionBlock+6, 303) {
			a := f.matrix(n, n)
			want := slowOp(Trans, a.Matrix)
			Runner{}.TransposeInPlace(a.Matrix)
			f.expect(a, want, "TransposeInPlace")

			mean := slowBlend(0.5, a.Matrix, 0.5, slowOp(Trans, a.Matrix))
			dst := f.matrix(n, n)
			want = slowBlend(3, mean, -2, dst.Matrix)
			AddSymmetrized(dst.Matrix, -2, 3, a.Matrix)
			f.expect(dst, want, "AddSymmetrized")

			poison(dst.Matrix)
			AddSymmetrized(dst.Matrix, 0, 1, a.Matrix)
			f.expect(dst, mean, "AddSymmetrized with beta zero")

			Symmetrize(a.Matrix)
			f.expect(a, mean, "Symmetrize")

			a.CopyFrom(lowerPart(mean, guard))
			Mirror(a.Matrix)
			f.expect(a, mean, "Mirror")
		}
	})
}
