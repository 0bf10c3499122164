//go:build !linux

#include "textflag.h"

TEXT noThread<>(SB), NOSPLIT|NOFRAME, $0-0
	XORL AX, AX
	RET

// func CurrentThreadRoutine() uintptr
TEXT ·CurrentThreadRoutine(SB), NOSPLIT, $0-8
	LEAQ noThread<>(SB), AX
	MOVQ AX, ret+0(FP)
	RET
