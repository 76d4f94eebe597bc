package main

import (
	"math"

	"github.com/mmcloughlin/avo/attr"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const (
	// tanhLimit is past the point where tanh rounds to one.
	tanhLimit = 20
	// Adding roundingShift rounds to an integer k and leaves k plus the exponent bias in the low bits.
	roundingShift = 0x1.8p52 + 1023
	mantissaBits  = 52
	// ln2High has few enough bits for its multiples to be exact.
	ln2High = 0x1.62e42fee00000p-1
	ln2Low  = math.Ln2 - ln2High
	// taylorDegree truncates expm1 below a tenth of an ulp for |r| <= ln(2)/2.
	taylorDegree = 13
)

// A constantPool is a read-only table of the float64 values that a kernel broadcasts.
type constantPool struct {
	table   operand.Mem
	offsets map[uint64]int
}

// constant broadcasts the value with the given bits into register 0.
func (e *emitter) constant(pool constantPool, bits uint64) reg.Register {
	offset, known := pool.offsets[bits]
	if !known {
		offset = len(pool.offsets) * word
		pool.offsets[bits] = offset
		e.AddDatum(offset, operand.U64(bits))
	}
	e.VBROADCASTSD(pool.table.Offset(offset), e.vector(0))
	return e.vector(0)
}

func (e *emitter) tanh() {
	pool := constantPool{e.StaticGlobal("tanhConstants"), map[uint64]int{}}
	e.DataAttributes(attr.RODATA | attr.NOPTR)
	e.function("tanh", "(dst, src *float64, n int)")
	dst, src, left := e.copyOf(e.argument("dst")), e.copyOf(e.argument("src")), e.copyOf(e.argument("n"))
	e.inSteps(left, unroll*e.lanes, func() {
		e.tanhVectors(pool, tile{vectors: unroll}, dst, src)
		e.advance(imm(unroll*e.vectorBytes()), dst, src)
	})
	e.TESTQ(left, left)
	e.unless(e.JZ, func() {
		e.byCount(left, e.lanes, unroll, func(vectors int) {
			e.SUBQ(imm((vectors-1)*e.lanes), left)
			e.setMask(e.maskAddress(left))
			e.tanhVectors(pool, tile{vectors: vectors, masked: true}, dst, src)
		})
	})
	e.finish()
}

// tanhVectors computes tanh|x| = m/(m+2) with m = expm1(2|x|), and gives it the sign of x.
// With 2|x| = k·ln(2) + r, m = 2^k·expm1(r) + (2^k - 1). The vectors advance in step to hide latency.
func (e *emitter) tanhVectors(pool constantPool, t tile, dst, src reg.Register) {
	const signBit = 1 << 63
	type step func(c, r, m, power reg.Register)
	withBits := func(bits uint64, do step) {
		c := e.constant(pool, bits)
		for v := range t.vectors {
			do(c, e.accumulator(t, 0, v), e.accumulator(t, 1, v), e.accumulator(t, 2, v))
		}
	}
	with := func(value float64, do step) { withBits(math.Float64bits(value), do) }
	loadX := func() {
		for v := range t.vectors {
			e.load(e.nth(src, v), e.accumulator(t, 0, v), t.partial(v))
		}
	}

	loadX()
	withBits(signBit-1, func(c, r, _, _ reg.Register) { e.VANDPD(c, r, r) })
	with(tanhLimit, func(c, r, _, _ reg.Register) {
		e.VMINPD(r, c, r) // in this order a NaN survives
		e.VADDPD(r, r, r)
	})
	with(math.Log2E, func(c, r, _, power reg.Register) { e.VMULPD(c, r, power) })
	with(roundingShift, func(c, _, k, power reg.Register) {
		e.VADDPD(c, power, power)
		e.VSUBPD(c, power, k)
		e.VPSLLQ(imm(mantissaBits), power, power)
	})
	with(ln2High, func(c, r, k, _ reg.Register) { e.VFNMADD231PD(c, k, r) })
	with(ln2Low, func(c, r, k, _ reg.Register) { e.VFNMADD231PD(c, k, r) })

	with(1/factorial(taylorDegree), func(c, _, m, _ reg.Register) { e.VMOVUPD(c, m) })
	for degree := taylorDegree - 1; degree > 1; degree-- {
		with(1/factorial(degree), func(c, r, m, _ reg.Register) { e.VFMADD213PD(c, r, m) })
	}
	with(1, func(c, r, m, power reg.Register) {
		e.VMULPD(r, m, m)
		e.VFMADD213PD(r, r, m)
		e.VSUBPD(c, power, r)
		e.VFMADD213PD(r, power, m)
	})
	with(2, func(c, r, m, _ reg.Register) {
		e.VADDPD(c, m, r)
		e.VDIVPD(r, m, m)
	})

	loadX()
	withBits(signBit, func(c, x, m, _ reg.Register) {
		e.VANDPD(c, x, x)
		e.VORPD(x, m, m)
	})
	for v := range t.vectors {
		e.store(e.accumulator(t, 1, v), e.nth(dst, v), t.partial(v))
	}
}

func factorial(n int) float64 {
	product := 1.0
	for k := 2; k <= n; k++ {
		product *= float64(k)
	}
	return product
}
