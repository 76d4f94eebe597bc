package main

import (
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// An isa is a vector instruction set. This file holds all that differs between them.
type isa struct {
	suffix string
	lanes  int      // float64 values in a vector
	size   reg.Spec // of a vector register
	// opmask is set when masks have their own registers and cost nothing.
	// Otherwise the mask takes vector register maskRegister.
	opmask bool
}

var (
	avx2   = isa{suffix: "AVX2", lanes: 4, size: reg.S256}
	avx512 = isa{suffix: "AVX512", lanes: 8, size: reg.S512, opmask: true}
)

const (
	word = 8 // bytes in a float64

	// Vector registers 0 to maskRegister are temporaries; accumulators follow.
	maskRegister     = 3
	firstAccumulator = 4

	// maskLanes is the number of set words at the start of the table laneMasks.
	maskLanes = 8
)

func (s isa) vectorBytes() int { return s.lanes * word }

func (s isa) vector(i int) reg.Register { return reg.Vector.Lookup(reg.Index(i), s.size) }

// low returns the low 128 bits of vector register i, where scalars live.
func low(i int) reg.Register { return reg.Vector.Lookup(reg.Index(i), reg.S128) }

// maskAddress returns the place in laneMasks of the mask that keeps the first count lanes.
func (e *emitter) maskAddress(count reg.Register) reg.Register {
	address, back := e.GP64(), e.copyOf(count)
	e.NEGQ(back)
	e.LEAQ(global("laneMasks").Offset(maskLanes*word), address)
	e.LEAQ(at(address).Idx(back, word), address)
	return address
}

// setMask makes the mask at address current. It overwrites maskRegister.
func (e *emitter) setMask(address reg.Register) {
	e.VMOVUPD(at(address), e.vector(maskRegister))
	if e.opmask {
		e.VPMOVQ2M(e.vector(maskRegister), reg.K1)
	}
}

// load reads a vector. If masked, lanes outside the current mask are zero and their memory is untouched.
func (e *emitter) load(src operand.Mem, dst reg.Register, masked bool) {
	switch {
	case !masked:
		e.VMOVUPD(src, dst)
	case e.opmask:
		e.VMOVUPD_Z(src, reg.K1, dst)
	default:
		e.VMASKMOVPD(src, e.vector(maskRegister), dst)
	}
}

// store writes a vector or, if masked, its lanes inside the current mask.
func (e *emitter) store(src reg.Register, dst operand.Mem, masked bool) {
	switch {
	case !masked:
		e.VMOVUPD(src, dst)
	case e.opmask:
		e.VMOVUPD(src, reg.K1, dst)
	default:
		e.VMASKMOVPD(src, e.vector(maskRegister), dst)
	}
}
