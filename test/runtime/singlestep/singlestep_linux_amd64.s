#include "textflag.h"

#define UC_RIP 168
#define UC_FLAGS 176
#define TRAP_FLAG 0x100
#define SIGPROF 27

// onTrap(signal DI, siginfo SI, ucontext DX) handles SIGTRAP.
TEXT onTrap<>(SB), NOSPLIT, $16-0
	CMPL ·stepping(SB), $0
	JEQ  pause
	ORQ  $TRAP_FLAG, UC_FLAGS(DX)
	MOVQ UC_RIP(DX), AX
	MOVQ AX, 0(SP)
	MOVQ DX, 8(SP)
	MOVL $SIGPROF, DI
	MOVQ ·next(SB), AX
	CALL AX
	MOVQ 0(SP), AX
	MOVQ 8(SP), DX
	CMPQ AX, UC_RIP(DX)
	JNE  pause
	RET

pause:
	ANDQ $~TRAP_FLAG, UC_FLAGS(DX)
	RET

// func handlerAddress() uintptr
TEXT ·handlerAddress(SB), NOSPLIT, $0-8
	LEAQ onTrap<>(SB), AX
	MOVQ AX, ret+0(FP)
	RET
