package main

import (
	"math"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func (e *emitter) loadOne(register int) {
	e.VMOVQ(e.copyOf(operand.U64(math.Float64bits(1))), low(register))
}

func (e *emitter) substitute() {
	e.function("substitute", "(args *byte)")
	field := e.fields("substitution")
	l, x := e.copyOf(field("l")), e.copyOf(field("x"))
	lDown, lRight := e.strideOf(field("l").Offset(viewDown)), e.bytesOf(field("l").Offset(viewRight))
	xDown := e.bytesOf(field("x").Offset(viewDown))
	solved := e.AllocLocal(word)
	e.MOVQ(imm32(0), solved)
	e.eachTile(field("rows"), field("cols"), nil, func(t tile, mask reg.Register) {
		e.Commentf("Tile of %d rows by %d vectors.", t.rows, t.vectors)
		if t.masked {
			e.setMask(mask)
		}
		for r := range t.rows {
			for v := range t.vectors {
				e.load(e.nth(x, v), e.accumulator(t, r, v), t.partial(v))
			}
			e.ADDQ(xDown, x)
		}
		// Subtracting the solved rows brings the pointers to the diagonal block and the tile's own rows.
		col, row, depth := e.firstColumn(t, l, lDown, lRight), e.copyOf(field("x")), e.copyOf(solved)
		e.TESTQ(depth, depth)
		e.unless(e.JZ, func() { e.accumulate(t, e.VFNMADD231PD, depth, col, row, xDown, mask) })
		if t.masked {
			e.setMask(mask)
		}
		e.solveTile(t, col, row, xDown)
		e.advanceRows(l, lDown.once, e.lanes)
		e.ADDQ(imm(e.lanes), solved)
	})
}

// solveTile substitutes through the diagonal block at l and stores the accumulators at x.
func (e *emitter) solveTile(t tile, l column, x, xDown reg.Register) {
	const factor, one = 0, 1
	e.loadOne(one)
	for p := range t.rows {
		e.VDIVSD(l.entry(p), low(one), low(factor))
		e.VBROADCASTSD(low(factor), e.vector(factor))
		for v := range t.vectors {
			solution := e.accumulator(t, p, v)
			e.VMULPD(e.vector(factor), solution, solution)
			e.store(solution, e.nth(x, v), t.partial(v))
		}
		for r := p + 1; r < t.rows; r++ {
			e.VBROADCASTSD(l.entry(r), e.vector(factor))
			for v := range t.vectors {
				e.VFNMADD231PD(e.accumulator(t, p, v), e.vector(factor), e.accumulator(t, r, v))
			}
		}
		e.advance(l.right, l.bases...)
		e.ADDQ(xDown, x)
	}
}

// factor eliminates in stages. Each takes one pivot per lane, after which the
// leftmost vector of the remaining rows lies below the diagonal and is dropped.
func (e *emitter) factor() {
	e.function("factor", "(u *float64, n int) (unfactored int)")
	row, left := e.copyOf(e.argument("u")), e.copyOf(e.argument("n"))
	diagonal := e.copyOf(row)
	rowBytes := stripVectors * e.vectorBytes()
	done := e.newLabel("done")
	for vectors := stripVectors; vectors > 0; vectors-- {
		e.CMPQ(left, imm((vectors-1)*e.lanes))
		e.unless(e.JLE, func() {
			e.repeat(e.copyOf(imm32(e.lanes)), func() {
				e.VMOVSD(at(diagonal), low(0))
				e.zero(low(1))
				e.VUCOMISD(low(1), low(0))
				e.JLS(done) // taken for a NaN too
				e.DECQ(left)
				e.eliminate(vectors, row, diagonal, left)
				e.TESTQ(left, left)
				e.JZ(done)
				e.ADDQ(imm(rowBytes), row)
				e.ADDQ(imm(rowBytes+word), diagonal)
			})
			e.ADDQ(imm(e.vectorBytes()), row)
		})
	}
	e.place(done)
	e.Store(left, e.Return("unfactored"))
	e.finish()
}

// eliminate subtracts the pivot row from the rows below it and divides it by the root of
// the pivot, which is in register 0. The next pivot waits for one division, not for the root.
func (e *emitter) eliminate(vectors int, row, diagonal, below reg.Register) {
	const pivot, factor, one, scratch = 0, 1, 2, 3
	t := tile{rows: 2, vectors: vectors}
	rowBytes := stripVectors * e.vectorBytes()
	e.loadOne(one)
	e.VDIVSD(low(pivot), low(one), low(factor))
	e.VBROADCASTSD(low(factor), e.vector(factor))
	for v := range vectors {
		e.VMOVUPD(e.nth(row, v), e.accumulator(t, 0, v))
		e.VMULPD(e.vector(factor), e.accumulator(t, 0, v), e.accumulator(t, 1, v))
	}
	e.TESTQ(below, below)
	e.unless(e.JZ, func() {
		target, entry := e.copyOf(row), e.copyOf(diagonal)
		e.repeat(e.copyOf(below), func() {
			e.ADDQ(imm(rowBytes), target)
			e.ADDQ(imm(word), entry)
			e.VBROADCASTSD(at(entry), e.vector(factor))
			for v := range vectors {
				place := e.nth(target, v)
				e.VMOVUPD(place, e.vector(scratch))
				e.VFNMADD231PD(e.accumulator(t, 1, v), e.vector(factor), e.vector(scratch))
				e.VMOVUPD(e.vector(scratch), place)
			}
		})
	})
	e.VSQRTSD(low(pivot), low(pivot), low(pivot))
	e.VDIVSD(low(pivot), low(one), low(factor))
	e.VBROADCASTSD(low(factor), e.vector(factor))
	for v := range vectors {
		e.VMULPD(e.vector(factor), e.accumulator(t, 0, v), e.vector(scratch))
		e.VMOVUPD(e.vector(scratch), e.nth(row, v))
	}
	e.VMOVSD(low(pivot), at(diagonal))
}
