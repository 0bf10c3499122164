#include "textflag.h"
#include "go_asm.h"

// The kernel's ucontext_t.
#define UC_REGISTERS 40
#define UC(field) (UC_REGISTERS+field)(DX)

// SAVE copies a register to the Interruption in CX.
#define SAVE(field, offset) MOVQ UC(field), R8; MOVQ R8, (offset)(CX)
#define GENERAL(n) const_savedGeneral+8*n

#define SYS_RT_SIGACTION 13
#define SYS_GETPID 39
#define SYS_GETTID 186
#define SYS_TGKILL 234

// onSignal is the handler, with the signal in DI, the siginfo_t in SI and the ucontext_t in DX. It
// runs on the thread's signal stack with all signals blocked, on any thread of the process, and
// keeps those three registers for the previous handler.
TEXT onSignal<>(SB), NOSPLIT|NOFRAME, $0
	// A profiler's tick is counted wherever it lands.
	CMPL  const_infoCode(SI), $const_codeTimer
	JNE   findCode
	MOVQ  const_infoValue(SI), R8
	MOVQ  $(const_tickerTag<<const_tickerTagShift), AX
	XORQ  AX, R8
	MOVQ  R8, AX
	SHRQ  $const_tickerTagShift, AX
	JNZ   findCode
	MOVL  const_infoOverrun(SI), AX
	INCQ  AX
	ADDQ  AX, Ticker_Ticks(R8)
	MOVQ  Ticker_Attention(R8), AX
	TESTQ AX, AX
	JZ    findCode
	MOVL  $1, (AX)

findCode:
	MOVQ UC(sigcontext_rip), AX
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
	MOVQ UC(sigcontext_r15), AX
	MOVQ const_contextStore(AX), AX
	MOVQ ·landingOffset(SB), CX
	ADDQ AX, CX
	SAVE(sigcontext_rax, GENERAL(0))
	SAVE(sigcontext_rcx, GENERAL(1))
	SAVE(sigcontext_rdx, GENERAL(2))
	SAVE(sigcontext_rbx, GENERAL(3))
	SAVE(sigcontext_rsp, GENERAL(4))
	SAVE(sigcontext_rbp, GENERAL(5))
	SAVE(sigcontext_rsi, GENERAL(6))
	SAVE(sigcontext_rdi, GENERAL(7))
	SAVE(sigcontext_r8, GENERAL(8))
	SAVE(sigcontext_r9, GENERAL(9))
	SAVE(sigcontext_r10, GENERAL(10))
	SAVE(sigcontext_r11, GENERAL(11))
	SAVE(sigcontext_r12, GENERAL(12))
	SAVE(sigcontext_r13, GENERAL(13))
	SAVE(sigcontext_r14, GENERAL(14))
	SAVE(sigcontext_r15, GENERAL(15))
	SAVE(sigcontext_rip, const_savedRIP)
	SAVE(sigcontext_flags, const_savedFlags)

	// From here on the thread looks as if Go had called the landing.
	MOVQ ·landingPC(SB), R8
	MOVQ R8, UC(sigcontext_rip)
	MOVQ Interruption_GoSP(CX), R8
	MOVQ R8, UC(sigcontext_rsp)
	MOVQ Interruption_GoFP(CX), R8
	MOVQ R8, UC(sigcontext_rbp)
	MOVQ AX, UC(sigcontext_rax)

	// A signal that was sent, not raised by the instruction, is no fault whatever its number.
	MOVQ $0, Interruption_signal(CX)
	CMPL const_infoCode(SI), $0
	JLE  forward
	MOVL $const_faultSignals, R8
	BTL  DI, R8
	JCC  forward
	MOVL DI, R8
	MOVQ R8, Interruption_signal(CX)
	MOVQ const_infoAddress(SI), R8
	MOVQ R8, Interruption_Address(CX)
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
	MOVL  const_infoCode(SI), R8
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

	// An instruction will fault again, but a signal that was sent must be sent again: to this thread,
	// which would otherwise run on until another had taken it.
	CMPL R8, $0
	JG   ignore
	MOVL DI, DX
	MOVL $SYS_GETTID, AX
	SYSCALL
	MOVL AX, SI
	MOVL $SYS_GETPID, AX
	SYSCALL
	MOVL AX, DI
	MOVL $SYS_TGKILL, AX
	SYSCALL

ignore:
	RET

// func handlerAddress() uintptr
TEXT ·handlerAddress(SB), NOSPLIT, $0-8
	LEAQ onSignal<>(SB), AX
	MOVQ AX, ret+0(FP)
	RET

TEXT currentThread<>(SB), NOSPLIT|NOFRAME, $0
	MOVL $SYS_GETTID, AX
	SYSCALL
	RET

// func CurrentThreadRoutine() uintptr
TEXT ·CurrentThreadRoutine(SB), NOSPLIT, $0-8
	LEAQ currentThread<>(SB), AX
	MOVQ AX, ret+0(FP)
	RET
