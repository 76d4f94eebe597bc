package dense

// Gemm is [Runner.Gemm] on the caller's goroutine.
func Gemm(ta, tb Op, alpha float64, a, b Matrix, beta float64, c Matrix) {
	Runner{}.Gemm(ta, tb, alpha, a, b, beta, c)
}

// GemmUpper is [Runner.GemmUpper] on the caller's goroutine.
func GemmUpper(ta, tb Op, alpha float64, a, b Matrix, beta float64, c Matrix) {
	Runner{}.GemmUpper(ta, tb, alpha, a, b, beta, c)
}

// Syrk is [Runner.Syrk] on the caller's goroutine.
func Syrk(t Op, alpha float64, a Matrix, beta float64, c Matrix) { Runner{}.Syrk(t, alpha, a, beta, c) }

// Cholesky is [Runner.Cholesky] on the caller's goroutine.
func Cholesky(a Matrix) bool { return Runner{}.Cholesky(a) }

// InverseFromCholesky is [Runner.InverseFromCholesky] on the caller's goroutine.
func InverseFromCholesky(l, dst Matrix) { Runner{}.InverseFromCholesky(l, dst) }

// SolveLeft is [Runner.SolveLeft] on the caller's goroutine.
func SolveLeft(t Op, l, b Matrix) { Runner{}.SolveLeft(t, l, b) }

// SolveRight is [Runner.SolveRight] on the caller's goroutine.
func SolveRight(t Op, l, b Matrix) { Runner{}.SolveRight(t, l, b) }

// SolveVec is [Runner.SolveVec] on the caller's goroutine.
func SolveVec(t Op, l Matrix, x []float64) { Runner{}.SolveVec(t, l, x) }

// Invert is [Runner.Invert] on the caller's goroutine.
func Invert(a Matrix) { Runner{}.Invert(a) }

// MulVec is [Runner.MulVec] on the caller's goroutine.
func MulVec(t Op, alpha float64, a Matrix, x []float64, beta float64, y []float64) {
	Runner{}.MulVec(t, alpha, a, x, beta, y)
}

// Transpose is [Runner.Transpose] on the caller's goroutine.
func Transpose(dst, src Matrix) { Runner{}.Transpose(dst, src) }

// Mirror is [Runner.Mirror] on the caller's goroutine.
func Mirror(a Matrix) { Runner{}.Mirror(a) }

// Symmetrize is [Runner.Symmetrize] on the caller's goroutine.
func Symmetrize(a Matrix) { Runner{}.Symmetrize(a) }

// AddSymmetrized is [Runner.AddSymmetrized] on the caller's goroutine.
func AddSymmetrized(dst Matrix, beta, alpha float64, a Matrix) {
	Runner{}.AddSymmetrized(dst, beta, alpha, a)
}
