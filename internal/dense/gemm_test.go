package dense

import "testing"

func (f fixture) checkGemm(rows, cols, depth int, region region) {
	ta, tb, beta := bothOps[f.IntN(2)], bothOps[f.IntN(2)], []float64{0, 1, -0.5}[f.IntN(3)]
	a, b, c := f.shaped(ta, rows, depth), f.shaped(tb, depth, cols), f.matrix(rows, cols)
	if beta == 0 {
		poison(c.Matrix)
	}
	want := slowBlend(1.5, slowProduct(slowOp(ta, a.Matrix), slowOp(tb, b.Matrix)), beta, c.Matrix)
	multiply := Gemm
	switch region {
	case lowerTriangle:
		multiply, want = Runner{}.GemmLower, lowerPart(want, guard)
		c.CopyFrom(lowerPart(c.Matrix, guard))
	case upperStaircase:
		multiply = GemmUpper
	}
	multiply(ta, tb, 1.5, a.Matrix, b.Matrix, beta, c.Matrix)
	for i := 0; region == upperStaircase && i < rows; i++ {
		copy(c.Row(i), want.Row(i)[:min(i, cols)])
	}
	f.expect(c, want, "depth", depth, "ops", ta, tb, "beta", beta, "region", region)
}

func TestGemmOnEveryEdge(t *testing.T) {
	eachKernelSet(t, func(_ *testing.T, f fixture) {
		for _, rows := range orders() {
			for _, cols := range orders() {
				for _, depth := range []int{f.IntN(3), 3 + f.IntN(30)} {
					f.checkGemm(rows, cols, depth, everything)
					f.checkGemm(rows, cols, depth, lowerTriangle)
					f.checkGemm(rows, cols, depth, upperStaircase)
				}
			}
		}
	})
}

func TestGemmAcrossBlocks(t *testing.T) {
	shapes := [][3]int{
		{70, 70, 70},
		{131, 127, 61},
		{2*bandRows + 13, 2*bandRows + 7, 30},
		{2*bandRows + 5, 29, slabDepth + 3},
		{partRows + 9, 27, 17},
		{19, partCols + 5, 23},
		{5, 7, 9 * slabDepth},
		{1, 300, 300},
		{300, 1, 300},
		{400, 410, 2},
	}
	eachKernelSet(t, func(_ *testing.T, f fixture) {
		for _, s := range shapes {
			for trial := range 12 {
				f.checkGemm(s[0], s[1], s[2], region(trial%3))
			}
		}
	})
}

func TestSyrk(t *testing.T) {
	eachKernelSet(t, func(_ *testing.T, f fixture) {
		for _, op := range bothOps {
			a, c := f.shaped(op, 37, 11), f.triangle(37)
			want := slowBlend(2, slowProduct(slowOp(op, a.Matrix), slowOp(!op, a.Matrix)), 3, c.Matrix)
			Syrk(op, 2, a.Matrix, 3, c.Matrix)
			f.expect(c, lowerPart(want, guard), op)
		}
	})
}
