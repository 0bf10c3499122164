// The ways between the goroutine's stack and the guest's.
//
// None of this is guest code, so a signal here goes to Go's handler, which copes: it never preempts
// assembly, and does not unwind through a function that writes SP. In return nothing here may
// loop, or touch the guest's stack except where Run has made sure of the room.

#include "textflag.h"
#include "funcdata.h"
#include "go_asm.h"

#define GUEST(field) (machine_guest+field)(AX)
#define GENERAL(n) (const_savedGeneral+8*n)(AX)
#define VECTOR(n) (const_savedVectors+32*n)(AX)

#define EACH_VECTOR(do) \
	do(0, X0, Y0); do(1, X1, Y1); do(2, X2, Y2); do(3, X3, Y3); \
	do(4, X4, Y4); do(5, X5, Y5); do(6, X6, Y6); do(7, X7, Y7); \
	do(8, X8, Y8); do(9, X9, Y9); do(10, X10, Y10); do(11, X11, Y11); \
	do(12, X12, Y12); do(13, X13, Y13); do(14, X14, Y14); do(15, X15, Y15)

#define SAVE_XMM(n, x, y) MOVUPS x, VECTOR(n)
#define SAVE_YMM(n, x, y) VMOVDQU y, VECTOR(n)
#define LOAD_XMM(n, x, y) MOVUPS VECTOR(n), x
#define LOAD_YMM(n, x, y) VMOVDQU VECTOR(n), y
#define JOIN_UPPER_HALF(n, x, y) VPOR (const_savedVectors+32*n+16)(AX), X0, X0

#define GOROUTINE(r) MOVQ TLS, r; MOVQ 0(r)(TLS*1), r

// LEAVE_GO records where the goroutine's stack is now, widens its bounds, and points the guest's oldest frame record
// there. It takes the machine in AX and Go's return address at SP, and leaves the link in CX.
#define LEAVE_GO(fp) \
	GOROUTINE(CX);                    \
	MOVQ 0(CX), DX;                   \
	MOVQ DX, machine_goBounds(AX);    \
	MOVQ 8(CX), DX;                   \
	MOVQ DX, machine_goBounds+8(AX);  \
	MOVQ $0, 0(CX);                   \
	MOVQ $-1, 8(CX);                  \
	MOVQ SP, const_goSP(AX);          \
	MOVQ fp, const_goFP(AX);          \
	MOVQ GUEST(guestState_link), CX;  \
	MOVQ 0(SP), DX;                   \
	MOVQ fp, 0(CX);                   \
	MOVQ DX, 8(CX)

// NOTE_CARRIER brings the Thread's carrier up to date. It takes the Thread in BX and the goroutine in CX,
// and keeps no register.
#define NOTE_CARRIER \
	MOVQ const_goroutineCarrier(CX), CX;       \
	CMPQ CX, (Thread_carrier+carrier_key)(BX); \
	JEQ  noted;                                \
	MOVQ CX, (Thread_carrier+carrier_key)(BX); \
	MOVQ ·currentThread(SB), AX;               \
	CALL AX;                                   \
	MOVL AX, (Thread_carrier+carrier_id)(BX);  \
noted:

// RESTORE_BOUNDS changes CX and DX.
#define RESTORE_BOUNDS \
	GOROUTINE(CX);                   \
	MOVQ machine_goBounds(AX), DX;   \
	MOVQ DX, 0(CX);                  \
	MOVQ machine_goBounds+8(AX), DX; \
	MOVQ DX, 8(CX)

// BACK_TO_GO undoes LEAVE_GO.
#define BACK_TO_GO \
	MOVQ const_goSP(AX), SP; \
	MOVQ const_goFP(AX), BP; \
	RESTORE_BOUNDS

// func enter(t *Thread, m *machine)
TEXT ·enter(SB), NOSPLIT|NOFRAME, $0-16
	MOVQ t+0(FP), BX
	GOROUTINE(CX)
	MOVQ CX, (Thread_lock+lock_holder)(BX)
	NOTE_CARRIER
	MOVQ m+8(FP), AX
	LEAVE_GO(BP)
	MOVQ GUEST(guestState_ref), R11
	MOVQ const_funcRefContext(R11), R15
	MOVQ const_funcRefEntry(R11), DX
	MOVQ CX, BP
	MOVQ CX, SP
	CALL DX

	// After a park this returns from resume, whose frame is the same.
	MOVQ const_contextStore(R15), AX
	BACK_TO_GO
	RET

// hostEntry is called by the guest, by the public convention. Going on by jumps keeps calls and
// returns paired, as the processor's return predictor needs.
TEXT ·hostEntry(SB), NOSPLIT|NOFRAME, $0-0
	MOVQ const_contextStore(R15), AX
	MOVQ SP, GUEST(guestState_sp)
	MOVQ BP, GUEST(guestState_fp)
	MOVQ R15, GUEST(guestState_context)
	MOVQ R11, GUEST(guestState_ref)
	BACK_TO_GO
	JMP  ·hostCall(SB)

// func hostCall(t *Thread, m *machine)
//
// Go may unwind through this function, grow the stack under it and panic across it, since it is an
// ordinary one that never writes SP.
TEXT ·hostCall(SB), NOSPLIT, $8-16
	NO_LOCAL_POINTERS
	MOVQ t+0(FP), AX
	MOVQ AX, 0(SP)
	CALL ·dispatch(SB)
	MOVQ t+0(FP), BX
	GOROUTINE(CX)
	NOTE_CARRIER
	MOVQ m+8(FP), AX
	CMPQ machine_exit(AX), $const_exitReturned
	JNE  stop
	RET  hostReturn<>(SB)

stop:
	RET

// hostReturn returns to the guest from hostEntry. It takes the machine in AX.
TEXT hostReturn<>(SB), NOSPLIT|NOFRAME, $0
	LEAVE_GO(BP)
	MOVQ GUEST(guestState_context), R15
	MOVQ GUEST(guestState_fp), BP
	MOVQ GUEST(guestState_sp), SP
	RET

// runningGuest is where the signal handler sends a guest, with the machine in AX and the stack of a
// function that Run has just called. It saves what the handler has not. Go's profiles and goroutine
// dumps show it in place of the guest.
TEXT ·runningGuest(SB), NOSPLIT|NOFRAME, $0-0
	RESTORE_BOUNDS
	MOVQ      $const_exitInterrupted, machine_exit(AX)
	RDGSBASEQ CX
	MOVQ      CX, const_savedGSBase(AX)
	CMPB      ·hasAVX(SB), $0
	JEQ       narrow
	EACH_VECTOR(SAVE_YMM)
	VZEROUPPER
	RET

narrow:
	EACH_VECTOR(SAVE_XMM)
	RET

// func resume(t *Thread, m *machine)
TEXT ·resume(SB), NOSPLIT|NOFRAME, $0-16
	MOVQ t+0(FP), BX
	GOROUTINE(CX)
	NOTE_CARRIER
	MOVQ m+8(FP), AX
	LEAVE_GO(BP)

	// IRETQ loads rip, rsp and the flags together from this stack, so it takes neither a free
	// register nor a write to the guest's stack.
	MOVW  SS, CX
	PUSHQ CX
	PUSHQ GENERAL(4)
	PUSHQ const_savedFlags(AX)
	MOVW  CS, CX
	PUSHQ CX
	PUSHQ const_savedRIP(AX)

	// SSE instructions, which Go and x86-64-v2 use, are slow while the upper vector halves are in use. Only
	// the stubs that copy and fill use those, and they clear them as they return. So no other guest gets them back.
	CMPB   ·hasAVX(SB), $0
	JEQ    narrow
	VZEROUPPER
	VPXOR  X0, X0, X0
	EACH_VECTOR(JOIN_UPPER_HALF)
	VPTEST X0, X0
	JEQ    narrow
	EACH_VECTOR(LOAD_YMM)
	JMP    general

narrow:
	EACH_VECTOR(LOAD_XMM)

general:
	MOVQ      const_savedGSBase(AX), CX
	WRGSBASEQ CX
	MOVQ      GENERAL(8), R8
	MOVQ      GENERAL(9), R9
	MOVQ      GENERAL(10), R10
	MOVQ      GENERAL(11), R11
	MOVQ      GENERAL(12), R12
	MOVQ      GENERAL(13), R13
	MOVQ      GENERAL(14), R14
	MOVQ      GENERAL(15), R15
	MOVQ      GENERAL(7), DI
	MOVQ      GENERAL(6), SI
	MOVQ      GENERAL(5), BP
	MOVQ      GENERAL(3), BX
	MOVQ      GENERAL(2), DX
	MOVQ      GENERAL(1), CX
	MOVQ      GENERAL(0), AX
	IRETQ

// func hostEntryAddress() uint64
TEXT ·hostEntryAddress(SB), NOSPLIT, $0-8
	LEAQ ·hostEntry(SB), AX
	MOVQ AX, ret+0(FP)
	RET

// func goroutine() uintptr
TEXT ·goroutine(SB), NOSPLIT, $0-8
	GOROUTINE(AX)
	MOVQ AX, ret+0(FP)
	RET

// func landingAddress() uintptr
TEXT ·landingAddress(SB), NOSPLIT, $0-8
	LEAQ ·runningGuest(SB), AX
	MOVQ AX, ret+0(FP)
	RET

// func ticks() uint64
TEXT ·ticks(SB), NOSPLIT, $0-8
	RDTSC
	SHLQ $32, DX
	ORQ  DX, AX
	MOVQ AX, ret+0(FP)
	RET
