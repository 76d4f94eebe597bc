package main

import "github.com/mmcloughlin/avo/reg"

// side is the order of the squares that are transposed in registers.
const side = 4

// A square is four vector registers, one a row, named by the first.
type square int

const spare square = 12 // overwritten by loadTransposed and transposeSquare

func (e *emitter) squareRow(s square, r int) reg.Register { return e.vector(int(s) + r) }

// loadTransposed reads the transpose of the square at src. Half-width loads do the work of lane crossing.
func (e *emitter) loadTransposed(src reg.Register, down stride, dst square) {
	for r := range side {
		offset := r / 2 * 2 * word
		e.VMOVUPD(down.row(src, r%2).Offset(offset), low(int(spare)+r))
		e.VINSERTF128(imm(1), down.row(src, r%2+2).Offset(offset), e.squareRow(spare, r), e.squareRow(spare, r))
	}
	e.interleave(dst)
}

func (e *emitter) transposeSquare(src, dst square) {
	for r := range side {
		halves := 0x20 + r/2*0x11
		e.VPERM2F128(imm(halves), e.squareRow(src, r%2+2), e.squareRow(src, r%2), e.squareRow(spare, r))
	}
	e.interleave(dst)
}

// interleave finishes a transposition by transposing the 2×2 blocks of spare.
func (e *emitter) interleave(dst square) {
	for r := 0; r < side; r += 2 {
		e.VUNPCKLPD(e.squareRow(spare, r+1), e.squareRow(spare, r), e.squareRow(dst, r))
		e.VUNPCKHPD(e.squareRow(spare, r+1), e.squareRow(spare, r), e.squareRow(dst, r+1))
	}
}

func (e *emitter) storeSquare(src square, dst reg.Register, down stride) {
	for r := range side {
		e.VMOVUPD(e.squareRow(src, r), down.row(dst, r))
	}
}

// cover runs body at 0, side, 2·side and so on, and last at length-side, so that a
// ragged end is covered by overlap. The length is at least side.
func (e *emitter) cover(length reg.Register, body func(start reg.Register)) {
	last, start := e.copyOf(length), e.copyOf(imm32(0))
	e.SUBQ(imm(side), last)
	loop := e.newLabel("cover")
	e.place(loop)
	body(start)
	e.CMPQ(start, last)
	e.unless(e.JEQ, func() {
		e.ADDQ(imm(side), start)
		e.CMPQ(start, last)
		e.CMOVQGT(last, start)
		e.JMP(loop)
	})
}

const copySignature = "(dst *float64, dstStride int, src *float64, srcStride, rows, cols int)"

func (e *emitter) copyRows() {
	e.function("copyRows", copySignature)
	dst, src := e.copyOf(e.argument("dst")), e.copyOf(e.argument("src"))
	dstDown, srcDown := e.bytesOf(e.argument("dstStride")), e.bytesOf(e.argument("srcStride"))
	last := e.bytesOf(e.argument("cols"))
	e.SUBQ(imm(e.vectorBytes()), last)
	move := func(offset reg.Register) {
		e.VMOVUPD(at(src).Idx(offset, 1), e.vector(0))
		e.VMOVUPD(e.vector(0), at(dst).Idx(offset, 1))
	}
	e.repeat(e.copyOf(e.argument("rows")), func() {
		offset, loop := e.copyOf(imm32(0)), e.newLabel("row")
		e.place(loop)
		move(offset)
		e.ADDQ(imm(e.vectorBytes()), offset)
		e.CMPQ(offset, last)
		e.JLT(loop)
		move(last)
		e.ADDQ(dstDown, dst)
		e.ADDQ(srcDown, src)
	})
	e.finish()
}

func (e *emitter) transpose() {
	e.function("transpose", copySignature)
	dstDown, srcDown := e.strideOf(e.argument("dstStride")), e.strideOf(e.argument("srcStride"))
	address := func(origin string, down stride, i, j reg.Register) reg.Register {
		p := e.copyOf(i)
		e.IMULQ(down.once, p)
		e.ADDQ(e.argument(origin), p)
		e.LEAQ(at(p).Idx(j, word), p)
		return p
	}
	e.cover(e.copyOf(e.argument("rows")), func(i reg.Register) {
		e.cover(e.copyOf(e.argument("cols")), func(j reg.Register) {
			e.loadTransposed(address("src", srcDown, j, i), srcDown, 0)
			e.storeSquare(0, address("dst", dstDown, i, j), dstDown)
		})
	})
	e.finish()
}

// A mirrored pair of pointers walks right from below the diagonal and down from above it.
type mirrored struct {
	below, above reg.Register
	down         stride
}

func (e *emitter) mirroredArguments(below, above, stride string) mirrored {
	return mirrored{e.copyOf(e.argument(below)), e.copyOf(e.argument(above)), e.strideOf(e.argument(stride))}
}

func (e *emitter) nextPair(m mirrored) {
	e.ADDQ(imm(side*word), m.below)
	e.advanceRows(m.above, m.down.once, side)
}

func (e *emitter) swapTiles() {
	e.function("swapTiles", "(below, above *float64, stride, count int)")
	a := e.mirroredArguments("below", "above", "stride")
	e.repeat(e.copyOf(e.argument("count")), func() {
		e.loadTransposed(a.below, a.down, 0)
		e.loadTransposed(a.above, a.down, side)
		e.storeSquare(0, a.above, a.down)
		e.storeSquare(side, a.below, a.down)
		e.nextPair(a)
	})
	e.finish()
}

// averageTiles reads all of a pair before it writes, because the two squares
// coincide on the diagonal and dst may be a.
func (e *emitter) averageTiles() {
	e.function("averageTiles",
		"(dstBelow, dstAbove *float64, dstStride int, beta, weight float64, below, above *float64, stride, count int)")
	dst, a := e.mirroredArguments("dstBelow", "dstAbove", "dstStride"), e.mirroredArguments("below", "above", "stride")
	const lower, upper square = 0, side
	weight, beta := e.vector(2*side), e.vector(2*side+1)
	e.VBROADCASTSD(e.argument("weight"), weight)
	e.VBROADCASTSD(e.argument("beta"), beta)
	walk := func(add bool) {
		e.repeat(e.copyOf(e.argument("count")), func() {
			e.loadTransposed(a.above, a.down, lower)
			for r := range side {
				sum := e.squareRow(lower, r)
				e.VADDPD(a.down.row(a.below, r), sum, sum)
				e.VMULPD(weight, sum, sum)
			}
			e.transposeSquare(lower, upper)
			for r := 0; add && r < side; r++ {
				e.VFMADD231PD(dst.down.row(dst.below, r), beta, e.squareRow(lower, r))
				e.VFMADD231PD(dst.down.row(dst.above, r), beta, e.squareRow(upper, r))
			}
			e.storeSquare(lower, dst.below, dst.down)
			e.storeSquare(upper, dst.above, dst.down)
			e.nextPair(a)
			e.nextPair(dst)
		})
	}
	e.ifNonzero(e.argument("beta"), func() { walk(true) }, func() { walk(false) })
	e.finish()
}
