package ldl

import (
	"testing"

	"github.com/reins/reins/internal/dense"
)

// measure runs a benchmark on each shape. It is given the matrix and its
// factorization, and returns the step to time and the operations in that step.
func measure(b *testing.B, shapes []shape, prepare func(m sample, f *Factor) (step func(), flops float64)) {
	for _, c := range shapes {
		b.Run(c.name, func(b *testing.B) {
			m := newSample(seeded(1), c.Pattern)
			f := Analyze(m.Pattern).New()
			m.assemble(f)
			f.Cholesky()
			step, flops := prepare(m, f)
			for b.Loop() {
				step()
			}
			b.ReportMetric(float64(f.s.Nonzeros()), "nonzeros")
			if flops > 0 {
				b.ReportMetric(flops*float64(b.N)/float64(b.Elapsed().Nanoseconds()), "GFLOP/s")
			}
		})
	}
}

func slackShapes() []shape {
	return []shape{
		{"torus800", torus(100, 8)},
		{"torus2000", torus(100, 20)},
		{"graph250", randomGraph(seeded(1), 250, 330)},
		{"graph500", randomGraph(seeded(1), 500, 2400)},
		{"graph1000", randomGraph(seeded(1), 1000, 5900)},
	}
}

func kktShapes() []shape {
	return []shape{
		{"control4", control(20, 4, 1)},
		{"control12", control(30, 12, 4)},
		{"control30", control(50, 30, 10)},
		{"graph250", randomGraph(seeded(1), 250, 330)},
		{"torus4900", torus(70, 70)},
		{"chain20", chain(20, 120, 15)},
		{"chain200", chain(200, 120, 15)},
		{"chain400wide", chain(20, 400, 100)},
		{"arrow", arrow(1000, 10, 200)},
		{"dense100", chain(1, 100, 0)},
		{"dense300", chain(1, 300, 0)},
		{"dense1000", chain(1, 1000, 0)},
		{"dense4000", chain(1, 4000, 0)},
	}
}

func BenchmarkAnalyze(b *testing.B) {
	measure(b, kktShapes(), func(m sample, _ *Factor) (func(), float64) {
		return func() { Analyze(m.Pattern).New() }, 0
	})
}

func BenchmarkAssemble(b *testing.B) {
	measure(b, kktShapes(), func(m sample, f *Factor) (func(), float64) {
		return func() { m.assemble(f) }, 0
	})
}

func BenchmarkFactorize(b *testing.B) {
	measure(b, append(kktShapes(), slackShapes()...), func(m sample, f *Factor) (func(), float64) {
		m.assemble(f)
		matrix := append([]float64(nil), f.values...)
		return func() {
			copy(f.values, matrix)
			f.Cholesky()
		}, f.s.Flops()
	})
}

func BenchmarkSolve(b *testing.B) {
	measure(b, kktShapes(), func(m sample, f *Factor) (func(), float64) {
		x := make([]float64, m.N)
		return func() { f.Solve(x) }, 4 * float64(f.s.Nonzeros())
	})
}

func BenchmarkSolveMany(b *testing.B) {
	measure(b, slackShapes(), func(m sample, f *Factor) (func(), float64) {
		x := dense.New(m.N, m.N)
		return func() { f.SolveMany(x) }, 4 * float64(f.s.Nonzeros()*m.N)
	})
}

func BenchmarkInverse(b *testing.B) {
	measure(b, slackShapes(), func(m sample, f *Factor) (func(), float64) {
		x := dense.New(m.N, m.N)
		return func() { f.Inverse(x) }, 0
	})
}
