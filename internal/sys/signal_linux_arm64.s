#include "textflag.h"
#include "go_asm.h"

// The kernel's ucontext_t.
#define UC_REGISTERS 176
#define UC(field) (UC_REGISTERS+field)(R2)
#define GENERAL(n) UC(sigcontext_general+8*n)

#define SYS_TGKILL 131
#define SYS_RT_SIGACTION 134
#define SYS_GETPID 172
#define SYS_GETTID 178

// LOAD reads a variable that another thread may have written.
#define LOAD(name, r) MOVD $name(SB), r; LDAR (r), r

// onSignal is the handler, with the signal in R0, the siginfo_t in R1 and the ucontext_t in R2. It
// runs on the thread's signal stack with all signals blocked, on any thread of the process, and
// keeps those three registers for the previous handler.
//
// A handler in C may call it, so it also keeps what a C function does. That includes R27, which the
// assembler may use for an address, and g, by which Go's handler finds the goroutine without cgo.
TEXT onSignal<>(SB), NOSPLIT|NOFRAME, $0
	MOVD  R27, R15
	MOVWU R0, R0
	MOVW  const_infoCode(R1), R14

	// R13 says whether an instruction can raise this signal.
	MOVD $const_faultSignals, R13
	LSR  R0, R13
	AND  $1, R13

	// A profiler's tick is counted wherever it lands.
	CMP   $const_codeTimer, R14
	BNE   findCode
	MOVD  const_infoValue(R1), R3
	MOVD  $const_tickerTag, R4
	EOR   R4<<const_tickerTagShift, R3
	LSR   $const_tickerTagShift, R3, R4
	CBNZ  R4, findCode
	MOVWU const_infoOverrun(R1), R4
	MOVD  Ticker_Ticks(R3), R5
	ADD   R4, R5
	ADD   $1, R5
	MOVD  R5, Ticker_Ticks(R3)
	MOVD  Ticker_Attention(R3), R4
	CBZ   R4, findCode
	MOVD  $1, R5
	STLRW R5, (R4)

findCode:
	// The host's entry has pushed the return address on a full stack, so the guest's call has overflowed it.
	MOVD UC(sigcontext_pc), R12
	LOAD(·hostEntry, R3)
	CMP  R3, R12
	BNE  search
	CBZ  R13, search
	CMP  $0, R14
	BLE  search
	MOVD GENERAL(30), R12
	SUB  $4, R12

search:
	LSR  $const_rangePageBits, R12, R3
	MOVD $·guestCode(SB), R4

nextList:
	ADD $codeList_ranges, R4, R5
	ADD $(8*const_codeListLen), R5, R6

nextRange:
	LDAR (R5), R7
	SUB  R7>>const_rangeCountBits, R3, R8
	AND  $((1<<const_rangeCountBits)-1), R7
	CMP  R7, R8
	BLO  inGuest
	ADD  $8, R5
	CMP  R6, R5
	BLO  nextRange
	ADD  $codeList_next, R4
	LDAR (R4), R4
	CBNZ R4, nextList
	B    forward

inGuest:
	MOVD GENERAL(26), R3
	MOVD const_contextStore(R3), R3
	LOAD(·landingOffset, R4)
	ADD  R3, R4

	// The stack pointer follows the other registers in both places.
	ADD $(UC_REGISTERS+sigcontext_general), R2, R5
	ADD $const_savedGeneral, R4, R6
	ADD $(32*8), R5, R7

nextPair:
	LDP.P 16(R5), (R8, R9)
	STP.P (R8, R9), 16(R6)
	CMP   R7, R5
	BLO   nextPair
	MOVD  R12, const_savedAddress(R4)
	MOVD  UC(sigcontext_pstate), R8
	AND   $0xf0000000, R8
	MOVD  R8, const_savedFlags(R4)

	// From here on the thread looks as if Go had called the landing.
	LOAD(·landingPC, R8)
	MOVD R8, UC(sigcontext_pc)
	MOVD Interruption_GoSP(R4), R8
	MOVD R8, UC(sigcontext_sp)
	MOVD Interruption_GoFP(R4), R8
	MOVD R8, GENERAL(29)
	MOVD Interruption_GoReturn(R4), R8
	MOVD R8, GENERAL(30)
	MOVD R3, GENERAL(0)

	// A signal that was sent, not raised by the instruction, is no fault whatever its number.
	MOVD ZR, Interruption_signal(R4)
	CMP  $0, R14
	BLE  forward
	CBZ  R13, forward
	MOVD R0, Interruption_signal(R4)

	// The top byte of an address is a tag, which the kernel leaves in if a handler ahead of this one has asked.
	MOVD const_infoAddress(R1), R8
	AND  $((1<<56)-1), R8
	MOVD R8, Interruption_Address(R4)
	B    done

forward:
	// Go must see its SIGURG too, or it never sends this thread another.
	MOVD $·previousHandlers(SB), R16
	ADD  R0<<3, R16
	LDAR (R16), R16
	CMP  $const_sigIgnore, R16
	BLS  unhandled
	MOVD R15, R27
	B    (R16)

unhandled:
	// What happens is what would without this handler: a fault ends the process even if it is ignored.
	CBZ  R13, done
	CMP  $0, R14
	BGT  raised
	CBNZ R16, done

raised:
	MOVD R0, R12
	MOVD $·defaultAction(SB), R1
	MOVD ZR, R2
	MOVD $8, R3
	MOVD $SYS_RT_SIGACTION, R8
	SVC

	// An instruction will fault again, but a signal that was sent must be sent again: to this thread,
	// which would otherwise run on until another had taken it.
	CMP  $0, R14
	BGT  done
	MOVD $SYS_GETTID, R8
	SVC
	MOVD R0, R1
	MOVD $SYS_GETPID, R8
	SVC
	MOVD R12, R2
	MOVD $SYS_TGKILL, R8
	SVC

done:
	MOVD R15, R27
	RET

// func handlerAddress() uintptr
TEXT ·handlerAddress(SB), NOSPLIT, $0-8
	MOVD $onSignal<>(SB), R0
	MOVD R0, ret+0(FP)
	RET

TEXT currentThread<>(SB), NOSPLIT|NOFRAME, $0
	MOVD $SYS_GETTID, R8
	SVC
	RET

// func CurrentThreadRoutine() uintptr
TEXT ·CurrentThreadRoutine(SB), NOSPLIT, $0-8
	MOVD $currentThread<>(SB), R0
	MOVD R0, ret+0(FP)
	RET
