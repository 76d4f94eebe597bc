package dense

import (
	"os"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
)

// fenced returns an allocator whose slices begin or end at an unmapped page. It
// hands out a few regions in turn, which is enough for the operands of one call.
func fenced(f fixture, floats int) func(n int) []float64 {
	const regions = 8
	page := os.Getpagesize()
	size := roundUp(8*floats, page)
	memory, err := unix.Mmap(-1, 0, regions*(size+page)+page, unix.PROT_NONE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		f.Fatal(err)
	}
	f.Cleanup(func() { _ = unix.Munmap(memory) })
	var open [regions][]float64
	for k := range open {
		region := memory[page+k*(size+page):][:size]
		if err := unix.Mprotect(region, unix.PROT_READ|unix.PROT_WRITE); err != nil {
			f.Fatal(err)
		}
		open[k] = unsafe.Slice((*float64)(unsafe.Pointer(&region[0])), size/8)
	}
	turn := 0
	return func(n int) []float64 {
		turn++
		region := open[turn%regions]
		if f.IntN(4) == 0 {
			return region[:n]
		}
		return region[len(region)-n:]
	}
}

// Guard cells show stray writes, and stray reads that reach the result. This shows the other reads, by a fault.
func TestKernelsStayInsideTheirOperands(t *testing.T) {
	eachKernelSet(t, func(_ *testing.T, f fixture) {
		f.fenced = fenced(f, 1<<12)
		for _, m := range orders() {
			for _, n := range orders() {
				f.checkGemm(m, n, 1+f.IntN(6), region(f.IntN(3)))
				f.checkMulVec(m+f.IntN(2)*32, n)
				f.checkMulSymVec(n)
				f.checkSolves(m/2, n)
				Transpose(f.matrix(m, n).Matrix, f.matrix(n, m).Matrix)

				a, _ := f.factored(n / 2)
				Cholesky(a.Matrix)
				InverseFromCholesky(a.Matrix, a.Matrix)
				AddSymmetrized(f.matrix(n/2, n/2).Matrix, 1, 1, a.Matrix)
				Runner{}.TransposeInPlace(a.Matrix)
				Invert(a.Matrix)
				LeastEigenvalue(a.Matrix)

				x, y := f.vector(m+n).Data, f.vector(m+n).Data
				Tanh(x, y)
				Scale(Dot(x, y), x)
				Axpy(1, x, y)
				AddRows(x, []int32{1, 0}, f.vector(2).Data, f.matrix(2, m+n).Matrix)
			}
		}
	})
}
