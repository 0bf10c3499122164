//go:build !linux

#include "textflag.h"

TEXT noThread<>(SB), NOSPLIT|NOFRAME, $0-0
	MOVD ZR, R0
	RET

// func CurrentThreadRoutine() uintptr
TEXT ·CurrentThreadRoutine(SB), NOSPLIT, $0-8
	MOVD $noThread<>(SB), R0
	MOVD R0, ret+0(FP)
	RET
