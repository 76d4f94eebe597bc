package main

import (
	"fmt"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// An emitter adds structured control flow and argument access to avo.
type emitter struct {
	*build.Context
	isa
	labels int
}

func at(base reg.Register) operand.Mem { return operand.Mem{Base: base} }

func imm(v int) operand.Op {
	if v >= 0 && v < 128 {
		return operand.U8(v)
	}
	return operand.I32(v)
}

// imm32 is imm for MOVQ, which has no form with a short immediate.
func imm32(v int) operand.Op { return operand.I32(v) }

// global addresses a package-level variable of package dense.
func global(name string) operand.Mem {
	return operand.NewDataAddr(operand.Symbol{Name: "·" + name}, 0)
}

func (e *emitter) newLabel(hint string) operand.LabelRef {
	e.labels++
	return operand.LabelRef(fmt.Sprintf("%s_%d", hint, e.labels))
}

func (e *emitter) place(label operand.LabelRef) { e.Label(string(label)) }

func (e *emitter) finish() {
	e.VZEROUPPER()
	e.RET()
}

// copyOf returns a new register holding src.
func (e *emitter) copyOf(src operand.Op) reg.Register {
	r := e.GP64()
	e.MOVQ(src, r)
	return r
}

// bytesOf returns a new register holding the size of src float64 values.
func (e *emitter) bytesOf(src operand.Op) reg.Register {
	r := e.copyOf(src)
	e.SHLQ(imm(3), r)
	return r
}

// argument addresses a parameter on the stack.
func (e *emitter) argument(name string) operand.Mem {
	basic, err := e.Param(name).Resolve()
	if err != nil {
		panic(err)
	}
	return basic.Addr
}

// fields returns a function that addresses the fields of the struct which the
// parameter args points to. The offsets are those the compiler puts in go_asm.h.
func (e *emitter) fields(structName string) func(name string) operand.Mem {
	base := e.copyOf(e.argument("args"))
	return func(name string) operand.Mem {
		return operand.Mem{Symbol: operand.Symbol{Name: structName + "_" + name}, Base: base}
	}
}

// The offsets of the steps in a view, which starts with its origin.
const (
	viewDown  = 8
	viewRight = 16
)

// unless emits body, to be skipped when the conditional jump is taken.
func (e *emitter) unless(jump func(operand.Op), body func()) {
	skip := e.newLabel("skip")
	jump(skip)
	body()
	e.place(skip)
}

// repeat runs body count times, where count is positive, and consumes count.
func (e *emitter) repeat(count reg.Register, body func()) {
	loop := e.newLabel("repeat")
	e.place(loop)
	body()
	e.DECQ(count)
	e.JNZ(loop)
}

// inSteps runs body and takes step from left, for as long as left is at least step.
func (e *emitter) inSteps(left reg.Register, step int, body func()) {
	e.CMPQ(left, imm(step))
	e.unless(e.JLT, func() {
		loop := e.newLabel("step")
		e.place(loop)
		body()
		e.SUBQ(imm(step), left)
		e.CMPQ(left, imm(step))
		e.JGE(loop)
	})
}

// byCount runs body(k) for the least k in 1..most with value <= k·unit. The value is in that range.
func (e *emitter) byCount(value reg.Register, unit, most int, body func(k int)) {
	done := e.newLabel("done")
	for k := 1; k < most; k++ {
		e.CMPQ(value, imm(k*unit))
		e.unless(e.JGT, func() {
			body(k)
			e.JMP(done)
		})
	}
	body(most)
	e.place(done)
}

// ifNonzero runs yes when the float64 at value is not ±0, and otherwise no.
func (e *emitter) ifNonzero(value operand.Mem, yes, no func()) {
	done := e.newLabel("done")
	bits := e.copyOf(value)
	e.ADDQ(bits, bits)
	e.unless(e.JZ, func() {
		yes()
		e.JMP(done)
	})
	no()
	e.place(done)
}

// A stride is a distance in bytes between rows, in the form that addressing four of them needs.
type stride struct{ once, thrice reg.Register }

func (e *emitter) strideOf(elements operand.Op) stride {
	once, thrice := e.bytesOf(elements), e.GP64()
	e.LEAQ(at(once).Idx(once, 2), thrice)
	return stride{once, thrice}
}

// row addresses row i, from 0 to 3, of those that start at base.
func (s stride) row(base reg.Register, i int) operand.Mem {
	switch i {
	case 0:
		return at(base)
	case 3:
		return at(base).Idx(s.thrice, 1)
	default:
		return at(base).Idx(s.once, uint8(i))
	}
}

// advance moves each pointer by the same number of bytes.
func (e *emitter) advance(bytes operand.Op, pointers ...reg.Register) {
	for _, p := range pointers {
		e.ADDQ(bytes, p)
	}
}

// advanceRows moves pointer by 4 or 8 rows.
func (e *emitter) advanceRows(pointer, step reg.Register, rows int) {
	e.LEAQ(at(pointer).Idx(step, uint8(rows)), pointer)
}

func (e *emitter) zero(v reg.Register) { e.VXORPD(v, v, v) }
