#include "textflag.h"
#include "go_asm.h"

// The kernel's siginfo_t and ucontext_t.
#define SI_CODE 8
#define SI_ADDR 16
#define SI_OVERRUN 20
#define SI_VALUE 24
#define SI_TIMER -2
#define UC_REGISTERS 40
#define UC(field) (UC_REGISTERS+field)(DX)

#define SYS_RT_SIGACTION 13
#define SYS_GETPID 39
#define SYS_KILL 62

// onSignal is the handler, with the signal in DI, the siginfo_t in SI and the ucontext_t in DX. It
// runs on the thread's signal stack with all signals blocked, on any thread of the process, and
// keeps those three registers for the previous handler.
TEXT onSignal<>(SB), NOSPLIT|NOFRAME, $0
	// A profiler's tick is counted wherever it lands.
	CMPL  SI_CODE(SI), $SI_TIMER
	JNE   findCode
	MOVQ  SI_VALUE(SI), R8
	MOVQ  $(const_tickerTag<<const_tickerTagShift), AX
	XORQ  AX, R8
	MOVQ  R8, AX
	SHRQ  $const_tickerTagShift, AX
	JNZ   findCode
	MOVL  SI_OVERRUN(SI), AX
	INCQ  AX
	ADDQ  AX, ticker_ticks(R8)
	MOVQ  ticker_attention(R8), AX
	TESTQ AX, AX
	JZ    findCode
	MOVL  $1, (AX)

findCode:
	MOVQ UC(registers_rip), AX
	SHRQ $const_rangePageBits, AX
	LEAQ ·guestCode(SB), R8

nextList:
	XORL CX, CX

nextRange:
	MOVQ  codeList_ranges(R8)(CX*8), R9
	MOVQ  R9, R10
	SHRQ  $const_rangeCountBits, R10
	ANDL  $((1<<const_rangeCountBits)-1), R9
	MOVQ  AX, R11
	SUBQ  R10, R11
	CMPQ  R11, R9
	JB    inGuest
	INCL  CX
	CMPL  CX, $const_codeListLen
	JB    nextRange
	MOVQ  codeList_next(R8), R8
	TESTQ R8, R8
	JNZ   nextList
	JMP   forward

inGuest:
	MOVQ UC(registers_r15), AX
	MOVQ const_contextStore(AX), AX
	XORL CX, CX

saveRegister:
	MOVQ UC_REGISTERS(DX)(CX*1), R8
	MOVQ R8, machine_registers(AX)(CX*1)
	ADDL $8, CX
	CMPL CX, $registers_flags
	JBE  saveRegister

	// From here on the thread looks as if Run had called runningGuest.
	LEAQ ·runningGuest(SB), R8
	MOVQ R8, UC(registers_rip)
	MOVQ machine_goSP(AX), R8
	MOVQ R8, UC(registers_rsp)
	MOVQ machine_goBP(AX), R8
	MOVQ R8, UC(registers_rbp)
	MOVQ AX, UC(registers_rax)

	// A signal that was sent, not raised by the instruction, is no fault whatever its number.
	MOVQ $const_exitParked, machine_exit(AX)
	CMPL SI_CODE(SI), $0
	JLE  forward
	MOVL $const_faultSignals, R8
	BTL  DI, R8
	JCC  forward
	MOVQ $const_exitFaulted, machine_exit(AX)
	MOVL DI, R8
	MOVQ R8, machine_signal(AX)
	MOVQ SI_ADDR(SI), R8
	MOVQ R8, machine_faultAddress(AX)
	RET

forward:
	// Go must see its SIGURG too, or it never sends this thread another.
	MOVL DI, CX
	LEAQ ·previousHandlers(SB), AX
	MOVQ (AX)(CX*8), AX
	CMPQ AX, $const_sigIgnore
	JBE  unhandled
	JMP  AX

unhandled:
	// What happens is what would without this handler: a fault ends the process even if it is ignored.
	MOVL  SI_CODE(SI), R8
	CMPL  R8, $0
	JG    raised
	TESTQ AX, AX
	JNZ   ignore

raised:
	MOVL $const_faultSignals, AX
	BTL  DI, AX
	JCC  ignore
	LEAQ ·defaultAction(SB), SI
	XORL DX, DX
	MOVL $8, R10
	MOVL $SYS_RT_SIGACTION, AX
	SYSCALL

	// An instruction will fault again, but a signal that was sent must be sent again.
	CMPL R8, $0
	JG   ignore
	MOVL DI, SI
	MOVL $SYS_GETPID, AX
	SYSCALL
	MOVL AX, DI
	MOVL $SYS_KILL, AX
	SYSCALL

ignore:
	RET

// func handlerAddress() uintptr
TEXT ·handlerAddress(SB), NOSPLIT, $0-8
	LEAQ onSignal<>(SB), AX
	MOVQ AX, ret+0(FP)
	RET
