#include "textflag.h"

#define UC_REGISTERS 184
#define INNER_SHAREABLE 11

// onFault(signal R0, siginfo R1, ucontext R2) handles SIGSEGV. Only the kernel calls it, so it need keep no register.
TEXT onFault<>(SB), NOSPLIT, $32-0
	STP  (R1, R2), 24(RSP)
	ADD  $UC_REGISTERS, R2
	MOVD R2, 8(RSP)
	CALL ·step(SB)
	MOVD 16(RSP), R0
	CBZ  R0, written
	LDP  24(RSP), (R1, R2)
	MOVD ·next(SB), R3
	CALL (R3)
	RET

written:
	// A slot's instructions are in one line of any cache. Returning from the signal makes the core fetch anew.
	MOVD ·theSlot(SB), R0
	DC   CVAU, R0
	DSB  $INNER_SHAREABLE
	WORD $0xd50b7520      // IC IVAU, R0
	DSB  $INNER_SHAREABLE
	RET

// func handlerAddress() uintptr
TEXT ·handlerAddress(SB), NOSPLIT, $0-8
	MOVD $onFault<>(SB), R0
	MOVD R0, ret+0(FP)
	RET
