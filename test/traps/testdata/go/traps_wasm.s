#include "textflag.h"

TEXT ·unreachable(SB), NOSPLIT, $0-0
	Unreachable
	RET

TEXT ·copyTable(SB), NOSPLIT, $0-8
	I64Load to+0(FP)
	I32WrapI64
	I32Const $0
	I32Const $1

	// The assembler leaves out the two table indexes. Unreachable is a zero byte.
	TableCopy
	Unreachable
	Unreachable
	RET

// Type 0 is that of every Go function, (i32) -> i32.
TEXT ·call(SB), NOSPLIT, $0-8
	I32Const $0
	I64Load  element+0(FP)
	I32WrapI64
	CallIndirect $0
	Drop
	RET

// Type 1 is not, and Go's first function is element 4096.
TEXT ·callWithOtherType(SB), NOSPLIT, $0-0
	I32Const $0
	I32Const $4096
	CallIndirect $1
	Unreachable
	RET

TEXT ·divide(SB), NOSPLIT, $0-24
	Get      SP
	I64Load  a+0(FP)
	I64Load  b+8(FP)
	I64DivS
	I64Store ret+16(FP)
	RET

TEXT ·remainder(SB), NOSPLIT, $0-24
	Get      SP
	I64Load  a+0(FP)
	I64Load  b+8(FP)
	I64RemU
	I64Store ret+16(FP)
	RET

TEXT ·truncate(SB), NOSPLIT, $0-16
	Get      SP
	F64Load  x+0(FP)
	I64TruncF64S
	I64Store ret+8(FP)
	RET
