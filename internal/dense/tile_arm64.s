//go:build !purego

#include "textflag.h"

// V0-V5 hold a row of b, V6 and V7 entries of a, and V8-V31 the sums, six to a row.

#define CLEAR(s0, s1, s2, s3, s4, s5) \
	VMOVI $0, s0.B16; \
	VMOVI $0, s1.B16; \
	VMOVI $0, s2.B16; \
	VMOVI $0, s3.B16; \
	VMOVI $0, s4.B16; \
	VMOVI $0, s5.B16

#define ACCUMULATE(row, a, s0, s1, s2, s3, s4, s5) \
	VLD1R (row), [a.D2]; \
	ADD   R5, row; \
	VFMLA V0.D2, a.D2, s0.D2; \
	VFMLA V1.D2, a.D2, s1.D2; \
	VFMLA V2.D2, a.D2, s2.D2; \
	VFMLA V3.D2, a.D2, s3.D2; \
	VFMLA V4.D2, a.D2, s4.D2; \
	VFMLA V5.D2, a.D2, s5.D2

#define STORE(s0, s1, s2, s3, s4, s5) \
	VST1.P [s0.D2, s1.D2], (R0)(R7); \
	VST1.P [s2.D2, s3.D2], (R11)(R7); \
	VST1.P [s4.D2, s5.D2], (R12)(R7)

// func multiplyNEON(t *tile, a0, a1, a2, a3 *float64, aStep int, b *float64, bStep, second, third, depth int)
TEXT ·multiplyNEON(SB), NOSPLIT, $0-88
	MOVD t+0(FP), R0
	MOVD a0+8(FP), R1
	MOVD a1+16(FP), R2
	MOVD a2+24(FP), R3
	MOVD a3+32(FP), R4
	MOVD aStep+40(FP), R5
	MOVD b+48(FP), R6
	MOVD bStep+56(FP), R7
	MOVD second+64(FP), R8
	MOVD third+72(FP), R9
	MOVD depth+80(FP), R10
	LSL  $3, R5
	LSL  $3, R7
	ADD  R8<<3, R0, R11
	ADD  R9<<3, R0, R12
	ADD  R8<<3, R6, R8
	ADD  R9<<3, R6, R9
	CLEAR(V8, V9, V10, V11, V12, V13)
	CLEAR(V14, V15, V16, V17, V18, V19)
	CLEAR(V20, V21, V22, V23, V24, V25)
	CLEAR(V26, V27, V28, V29, V30, V31)

loop:
	VLD1.P (R6)(R7), [V0.D2, V1.D2]
	VLD1.P (R8)(R7), [V2.D2, V3.D2]
	VLD1.P (R9)(R7), [V4.D2, V5.D2]
	ACCUMULATE(R1, V6, V8, V9, V10, V11, V12, V13)
	ACCUMULATE(R2, V7, V14, V15, V16, V17, V18, V19)
	ACCUMULATE(R3, V6, V20, V21, V22, V23, V24, V25)
	ACCUMULATE(R4, V7, V26, V27, V28, V29, V30, V31)
	SUB    $1, R10
	CBNZ   R10, loop

	MOVD $96, R7 // bytes in a row of the tile
	STORE(V8, V9, V10, V11, V12, V13)
	STORE(V14, V15, V16, V17, V18, V19)
	STORE(V20, V21, V22, V23, V24, V25)
	STORE(V26, V27, V28, V29, V30, V31)
	RET
