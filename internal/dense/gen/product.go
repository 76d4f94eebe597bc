package main

import (
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const (
	cacheLine = 64
	// prefetchDepth is the least depth at which fetching c ahead repays its instructions.
	prefetchDepth = 24
)

func (e *emitter) product() {
	e.function("product", "(args *byte)")
	field := e.fields("product")
	a, c := e.copyOf(field("a")), e.copyOf(field("c"))
	aDown, aRight := e.strideOf(field("a").Offset(viewDown)), e.bytesOf(field("a").Offset(viewRight))
	bDown := e.bytesOf(field("b").Offset(viewDown))
	e.eachTile(field("rows"), field("cols"), field("stair"), func(t tile, mask reg.Register) {
		e.Commentf("Tile of %d rows by %d vectors.", t.rows, t.vectors)
		if t.rows == e.lanes {
			e.CMPQ(field("depth"), imm(prefetchDepth))
			e.unless(e.JLT, func() { e.prefetchTile(t, c, field("c").Offset(viewDown)) })
		}
		for r := range t.rows {
			for v := range t.vectors {
				e.zero(e.accumulator(t, r, v))
			}
		}
		first := e.firstColumn(t, a, aDown, aRight)
		e.accumulate(t, e.VFMADD231PD, e.copyOf(field("depth")), first, e.copyOf(field("b")), bDown, mask)
		e.ifNonzero(field("beta"),
			func() { e.writeTile(t, field, c, mask, true) },
			func() { e.writeTile(t, field, c, mask, false) })
		e.advanceRows(a, aDown.once, e.lanes)
	})
}

func (e *emitter) prefetchTile(t tile, c reg.Register, cDown operand.Mem) {
	row, down := e.copyOf(c), e.bytesOf(cDown)
	last := t.vectors*e.vectorBytes() - word
	for range t.rows {
		for offset := 0; offset < last; offset += cacheLine {
			e.PREFETCHT0(at(row).Offset(offset))
		}
		e.PREFETCHT0(at(row).Offset(last))
		e.ADDQ(down, row)
	}
}

// writeTile stores alpha times the accumulators, plus beta·c if add is set, and moves c past the tile.
func (e *emitter) writeTile(t tile, field func(string) operand.Mem, c, mask reg.Register, add bool) {
	alpha, beta, old := e.vector(0), e.vector(1), e.vector(2)
	e.VBROADCASTSD(field("alpha"), alpha)
	if add {
		e.VBROADCASTSD(field("beta"), beta)
	}
	down := e.bytesOf(field("c").Offset(viewDown))
	var rowMask reg.Register
	if t.masked {
		// On a stair the mask starts one lane wide and widens by a lane a row up to the strip's.
		rowMask = e.GP64()
		e.LEAQ(global("laneMasks").Offset((maskLanes-1)*word), rowMask)
		e.CMPQ(field("stair"), imm(0))
		e.CMOVQEQ(mask, rowMask)
	}
	for r := range t.rows {
		if t.masked {
			if r > 0 {
				e.SUBQ(imm(word), rowMask)
				e.CMPQ(rowMask, mask)
				e.CMOVQCS(mask, rowMask)
			}
			e.setMask(rowMask)
		}
		for v := range t.vectors {
			sum, place := e.accumulator(t, r, v), e.nth(c, v)
			e.VMULPD(alpha, sum, sum)
			if add {
				e.load(place, old, t.partial(v))
				e.VFMADD231PD(old, beta, sum)
			}
			e.store(sum, place, t.partial(v))
		}
		e.ADDQ(down, c)
	}
}
