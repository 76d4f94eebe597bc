package main

import (
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// stripVectors is the width of a strip. A full tile is that many vectors by one
// row per lane: 4×12 in 12 of AVX2's registers, 8×24 in 24 of AVX-512's.
const stripVectors = 3

// A tile is the shape of a block of accumulators.
type tile struct {
	rows, vectors int
	masked        bool // the last vector of each row is partial
}

func (t tile) partial(v int) bool { return t.masked && v == t.vectors-1 }

func (e *emitter) accumulator(t tile, r, v int) reg.Register {
	return e.vector(firstAccumulator + r*t.vectors + v)
}

// eachTile walks down a strip of the given rows and cols: full tiles, then one of
// the rows left over. It emits body once for each shape and gives it the address
// of the last vector's mask. A nonzero forceMask, if given, rules out unmasked shapes.
func (e *emitter) eachTile(rows, cols, forceMask operand.Op, body func(t tile, mask reg.Register)) {
	width, left := e.copyOf(cols), e.copyOf(rows)
	walk := func(vectors int, masked bool, mask reg.Register) {
		e.inSteps(left, e.lanes, func() { body(tile{e.lanes, vectors, masked}, mask) })
		e.TESTQ(left, left)
		e.unless(e.JZ, func() {
			e.byCount(left, 1, e.lanes-1, func(rows int) { body(tile{rows, vectors, masked}, mask) })
		})
		e.finish()
	}
	e.byCount(width, e.lanes, stripVectors, func(vectors int) {
		if !e.opmask {
			missing := e.copyOf(width)
			e.ANDQ(imm(e.lanes-1), missing)
			if forceMask != nil {
				e.ORQ(forceMask, missing)
			}
			e.unless(e.JNZ, func() { walk(vectors, false, nil) })
		}
		e.SUBQ(imm((vectors-1)*e.lanes), width)
		walk(vectors, true, e.maskAddress(width))
	})
	e.RET()
}

// A column points at one column of the rows of the left operand that a tile uses.
type column struct {
	bases []reg.Register // one for every four rows
	down  stride
	right reg.Register
}

func (e *emitter) firstColumn(t tile, origin reg.Register, down stride, right reg.Register) column {
	c := column{[]reg.Register{e.copyOf(origin)}, down, right}
	if t.rows > 4 {
		c.bases = append(c.bases, e.copyOf(origin))
		e.advanceRows(c.bases[1], down.once, 4)
	}
	return c
}

func (c column) entry(r int) operand.Mem { return c.down.row(c.bases[r/4], r%4) }

// accumulate applies depth outer products of a column of a and a row of b to the
// accumulators with the instruction fma, and leaves a and b just past them.
func (e *emitter) accumulate(t tile, fma func(...operand.Op), depth reg.Register, a column, b, bDown, mask reg.Register) {
	// A full-width AVX2 tile leaves no register to spare, so the broadcast evicts the mask.
	broadcast := e.vector(t.vectors)
	evicted := !e.opmask && t.vectors == maskRegister
	if t.masked && !evicted {
		e.setMask(mask)
	}
	e.repeat(depth, func() {
		if t.masked && evicted {
			e.setMask(mask)
		}
		for v := range t.vectors {
			e.load(e.nth(b, v), e.vector(v), t.partial(v))
		}
		for r := range t.rows {
			e.VBROADCASTSD(a.entry(r), broadcast)
			for v := range t.vectors {
				fma(e.vector(v), broadcast, e.accumulator(t, r, v))
			}
		}
		e.advance(a.right, a.bases...)
		e.ADDQ(bDown, b)
	})
}
