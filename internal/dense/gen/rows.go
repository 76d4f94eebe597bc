package main

import "github.com/mmcloughlin/avo/reg"

// rowVectors is the number of accumulators that keeps two FMA units of latency four busy.
const rowVectors = 8

// addRows emits the sum of rows chosen by an index or, failing that, of consecutive rows.
func (e *emitter) addRows(name string, indexed bool) {
	e.function(name, "(args *byte)")
	field := e.fields("rowSum")
	dst, b, left := e.copyOf(field("dst")), e.copyOf(field("b")), e.copyOf(field("cols"))
	down := e.bytesOf(field("b").Offset(viewDown))
	chunk := func(t tile) {
		factor, scratch := e.vector(0), e.vector(1)
		for v := range t.vectors {
			e.zero(e.accumulator(t, 0, v))
		}
		coef, row := e.copyOf(field("coef")), e.copyOf(b)
		var index reg.Register
		if indexed {
			index = e.copyOf(field("index"))
		}
		e.repeat(e.copyOf(field("rows")), func() {
			if indexed {
				e.MOVLQSX(at(index), row)
				e.IMULQ(down, row)
				e.ADDQ(b, row)
				e.ADDQ(imm(4), index)
			}
			e.VBROADCASTSD(at(coef), factor)
			for v := range t.vectors {
				e.load(e.nth(row, v), scratch, t.partial(v))
				e.VFMADD231PD(scratch, factor, e.accumulator(t, 0, v))
			}
			e.ADDQ(imm(word), coef)
			if !indexed {
				e.ADDQ(down, row)
			}
		})
		e.VBROADCASTSD(field("alpha"), factor)
		for v := range t.vectors {
			place := e.nth(dst, v)
			e.load(place, scratch, t.partial(v))
			e.VFMADD231PD(e.accumulator(t, 0, v), factor, scratch)
			e.store(scratch, place, t.partial(v))
		}
	}
	e.inSteps(left, rowVectors*e.lanes, func() {
		chunk(tile{rows: 1, vectors: rowVectors})
		e.advance(imm(rowVectors*e.vectorBytes()), dst, b)
	})
	e.TESTQ(left, left)
	e.unless(e.JZ, func() {
		e.byCount(left, e.lanes, rowVectors, func(vectors int) {
			e.SUBQ(imm((vectors-1)*e.lanes), left)
			if !e.opmask {
				e.CMPQ(left, imm(e.lanes))
				e.unless(e.JNE, func() {
					chunk(tile{rows: 1, vectors: vectors})
					e.finish()
				})
			}
			e.setMask(e.maskAddress(left))
			chunk(tile{rows: 1, vectors: vectors, masked: true})
		})
	})
	e.finish()
}

// dotRows takes four rows at a time, so that they share the loads of x and one reduction.
func (e *emitter) dotRows() {
	e.function("dotRows", "(y *float64, alpha float64, a *float64, stride, rows, cols int, x *float64)")
	y, a, rows := e.copyOf(e.argument("y")), e.copyOf(e.argument("a")), e.copyOf(e.argument("rows"))
	down := e.strideOf(e.argument("stride"))
	tail := e.copyOf(e.argument("cols"))
	e.ANDQ(imm(e.lanes-1), tail)
	e.setMask(e.maskAddress(tail))
	group := func(count int, store func(sums ...reg.Register)) {
		t := tile{rows: count, vectors: 2}
		row, x, left := e.copyOf(a), e.copyOf(e.argument("x")), e.copyOf(e.argument("cols"))
		step := func(v int, masked bool) {
			e.load(e.nth(x, v), e.vector(0), masked)
			for r := range count {
				e.load(down.row(row, r).Offset(v*e.vectorBytes()), e.vector(1), masked)
				e.VFMADD231PD(e.vector(0), e.vector(1), e.accumulator(t, r, v))
			}
		}
		var sums []reg.Register
		for r := range count {
			e.zero(e.accumulator(t, r, 0))
			e.zero(e.accumulator(t, r, 1))
			sums = append(sums, e.accumulator(t, r, 0))
		}
		for vectors := 2; vectors > 0; vectors-- {
			e.inSteps(left, vectors*e.lanes, func() {
				for v := range vectors {
					step(v, false)
				}
				e.advance(imm(vectors*e.vectorBytes()), row, x)
			})
		}
		e.TESTQ(left, left)
		e.unless(e.JZ, func() { step(0, true) })
		for r, sum := range sums {
			e.VADDPD(e.accumulator(t, r, 1), sum, sum)
		}
		e.VBROADCASTSD(e.argument("alpha"), e.vector(2))
		store(sums...)
	}
	e.inSteps(rows, 4, func() {
		group(4, func(sums ...reg.Register) {
			e.sumEach(sums)
			e.VFMADD213PD(at(y), e.vector(2), e.vector(0))
			e.VMOVUPD(e.vector(0), at(y))
		})
		e.ADDQ(imm(4*word), y)
		e.advanceRows(a, down.once, 4)
	})
	e.inSteps(rows, 1, func() {
		group(1, func(...reg.Register) {
			e.sumLanes(firstAccumulator)
			e.VFMADD213SD(at(y), low(2), low(firstAccumulator))
			e.VMOVSD(low(firstAccumulator), at(y))
		})
		e.ADDQ(imm(word), y)
		e.ADDQ(down.once, a)
	})
	e.finish()
}

// sumEach puts the sums of the lanes of four registers in the lanes of register 0. It overwrites register 1.
func (e *emitter) sumEach(sums []reg.Register) {
	e.VHADDPD(sums[1], sums[0], sums[0])
	e.VHADDPD(sums[3], sums[2], sums[2])
	e.VPERM2F128(imm(0x20), sums[2], sums[0], e.vector(0))
	e.VPERM2F128(imm(0x31), sums[2], sums[0], e.vector(1))
	e.VADDPD(e.vector(1), e.vector(0), e.vector(0))
}

func (e *emitter) mirroredRows() {
	e.function("mirroredRows", "(y, rows *float64, stride int, x *float64, cols int)")
	y, rows, x := e.copyOf(e.argument("y")), e.copyOf(e.argument("rows")), e.copyOf(e.argument("x"))
	down, left := e.strideOf(e.argument("stride")), e.copyOf(e.argument("cols"))
	var sums, weights []reg.Register
	for r := range side {
		sums, weights = append(sums, e.vector(firstAccumulator+r)), append(weights, e.vector(firstAccumulator+side+r))
		e.zero(sums[r])
		e.VBROADCASTSD(at(x).Idx(left, word).Offset(r*word), weights[r])
	}
	xs, ys, entries := e.vector(0), e.vector(1), e.vector(2)
	e.inSteps(left, e.lanes, func() {
		e.VMOVUPD(at(x), xs)
		e.VMOVUPD(at(y), ys)
		for r := range side {
			e.VMOVUPD(down.row(rows, r), entries)
			e.VFMADD231PD(entries, xs, sums[r])
			e.VFMADD231PD(entries, weights[r], ys)
		}
		e.VMOVUPD(ys, at(y))
		e.advance(imm(e.vectorBytes()), x, y, rows)
	})
	e.sumEach(sums)
	e.VADDPD(at(y), e.vector(0), e.vector(0))
	e.VMOVUPD(e.vector(0), at(y))
	e.finish()
}

// sweep keeps a few vectors each of v, w and the sum in registers, and takes them down all the rows.
func (e *emitter) sweep() {
	e.function("sweep", "(args *byte)")
	field := e.fields("sweep")
	left, down, start := e.copyOf(field("cols")), e.bytesOf(field("a").Offset(viewDown)), e.copyOf(imm32(0))
	v, w, weights := e.copyOf(field("v")), e.copyOf(field("w")), e.copyOf(field("weights"))
	chunk := func(vectors int) {
		t := tile{vectors: vectors}
		vi, wi, weight, entry := e.vector(0), e.vector(1), e.vector(2), e.vector(3)
		for k := range vectors {
			e.VMOVUPD(e.nth(v, k).Idx(start, 1), e.accumulator(t, 0, k))
			e.VMOVUPD(e.nth(w, k).Idx(start, 1), e.accumulator(t, 1, k))
			e.zero(e.accumulator(t, 2, k))
		}
		row, i := e.copyOf(field("a")), e.copyOf(imm32(0))
		e.ADDQ(start, row)
		e.repeat(e.copyOf(field("rows")), func() {
			e.VBROADCASTSD(at(v).Idx(i, word), vi)
			e.VBROADCASTSD(at(w).Idx(i, word), wi)
			e.VBROADCASTSD(at(weights).Idx(i, word), weight)
			for k := range vectors {
				e.VMOVUPD(e.nth(row, k), entry)
				e.VFNMADD231PD(e.accumulator(t, 0, k), wi, entry)
				e.VFNMADD231PD(e.accumulator(t, 1, k), vi, entry)
				e.VMOVUPD(entry, e.nth(row, k))
				e.VFMADD231PD(entry, weight, e.accumulator(t, 2, k))
			}
			e.ADDQ(down, row)
			e.INCQ(i)
		})
		sum := e.copyOf(field("sum"))
		for k := range vectors {
			e.VMOVUPD(e.accumulator(t, 2, k), e.nth(sum, k).Idx(start, 1))
		}
		e.ADDQ(imm(vectors*e.vectorBytes()), start)
	}
	e.inSteps(left, unroll*e.lanes, func() { chunk(unroll) })
	e.TESTQ(left, left)
	e.unless(e.JZ, func() { e.byCount(left, e.lanes, unroll-1, chunk) })
	e.finish()
}
