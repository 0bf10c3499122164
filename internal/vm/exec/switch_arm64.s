// The ways between the goroutine's stack and the guest's.
//
// None of this is guest code, so a signal here goes to Go's handler, which copes: it never preempts
// assembly, and does not unwind through a function that writes RSP. In return nothing here may
// loop, or touch the guest's stack except where Run has made sure of the room, and in hostEntry.
//
// Guests leave g and R18 alone, so nothing here saves or restores them. Go keeps a function's saved frame
// pointer just below RSP, so nothing here writes there.

#include "textflag.h"
#include "funcdata.h"
#include "go_asm.h"

#define GUEST(field) (machine_guest+field)(R0)
#define GENERAL(n) (8*n)(R0)

// LEAVE_GO records where the goroutine's stack is now, widens its bounds, and points the guest's oldest frame record
// there. It takes the machine in R0 and Go's return address in R30, and leaves the link in R1.
#define LEAVE_GO(fp) \
	LDP  (g), (R1, R2);              \
	MOVD R1, machine_goBounds(R0);   \
	MOVD R2, machine_goBounds+8(R0); \
	MOVD $-1, R1;                    \
	STP  (ZR, R1), (g);              \
	MOVD RSP, R1;                    \
	MOVD R1, const_goSP(R0);         \
	MOVD fp, const_goFP(R0);         \
	MOVD R30, const_goReturn(R0);    \
	MOVD GUEST(guestState_link), R1; \
	STP  (fp, R30), (R1)

// NOTE_CARRIER brings the Thread's carrier up to date. It takes the Thread in R2, and keeps R30. The barrier
// drops what the processor has fetched ahead, which may be older than the code that the thread has by now.
#define NOTE_CARRIER \
	MOVD  const_goroutineCarrier(g), R0;        \
	MOVD  (Thread_carrier+carrier_key)(R2), R1; \
	CMP   R0, R1;                               \
	BEQ   noted;                                \
	MOVD  R0, (Thread_carrier+carrier_key)(R2); \
	MOVD  R30, R3;                              \
	MOVD  ·currentThread(SB), R0;               \
	CALL  (R0);                                 \
	MOVD  R3, R30;                              \
	ADD   $(Thread_carrier+carrier_id), R2;     \
	STLRW R0, (R2);                             \
	ISB   $15;                                  \
noted:

// RESTORE_BOUNDS changes R1 and R2.
#define RESTORE_BOUNDS \
	MOVD machine_goBounds(R0), R1;   \
	MOVD machine_goBounds+8(R0), R2; \
	STP  (R1, R2), (g)

// BACK_TO_GO undoes LEAVE_GO.
#define BACK_TO_GO \
	MOVD const_goSP(R0), R1;      \
	MOVD R1, RSP;                 \
	MOVD const_goFP(R0), R29;     \
	MOVD const_goReturn(R0), R30; \
	RESTORE_BOUNDS

// func enter(t *Thread, m *machine)
TEXT ·enter(SB), NOSPLIT|NOFRAME, $0-16
	MOVD t+0(FP), R2
	MOVD g, (Thread_lock+lock_holder)(R2)
	NOTE_CARRIER
	MOVD m+8(FP), R0
	LEAVE_GO(R29)
	MOVD GUEST(guestState_ref), R8
	MOVD const_funcRefContext(R8), R26
	MOVD const_funcRefEntry(R8), R16
	MOVD R1, R29
	MOVD R1, RSP
	CALL (R16)

	// After a park this returns from resume, whose frame is the same.
	MOVD const_contextStore(R26), R0
	BACK_TO_GO
	RET

// hostEntry is called by the guest, by the public convention. Going on by jumps keeps calls and
// returns paired, as the processor's return predictor needs.
//
// The return address goes where a frame record would have it. That must be the first instruction, since
// it can overflow the stack: see sys.Landing.
TEXT ·hostEntry(SB), NOSPLIT|NOFRAME, $0-0
	STP.W (R29, R30), -16(RSP)
	MOVD  const_contextStore(R26), R0
	ADD   $8, RSP, R1
	MOVD  R1, GUEST(guestState_sp)
	MOVD  R29, GUEST(guestState_fp)
	MOVD  R26, GUEST(guestState_context)
	MOVD  R8, GUEST(guestState_ref)
	BACK_TO_GO
	JMP   ·hostCall(SB)

// func hostCall(t *Thread, m *machine)
//
// Go may unwind through this function, grow the stack under it and panic across it, since it is an
// ordinary one that never writes RSP.
TEXT ·hostCall(SB), NOSPLIT, $8-16
	NO_LOCAL_POINTERS
	MOVD t+0(FP), R0
	MOVD R0, 8(RSP)
	CALL ·dispatch(SB)
	MOVD t+0(FP), R2
	NOTE_CARRIER
	MOVD m+8(FP), R0
	MOVD machine_exit(R0), R1
	CMP  $const_exitReturned, R1
	BNE  stop
	RET  hostReturn<>(SB)

stop:
	RET

// hostReturn returns to the guest from hostEntry. It takes the machine in R0.
TEXT hostReturn<>(SB), NOSPLIT|NOFRAME, $0
	LEAVE_GO(R29)
	MOVD GUEST(guestState_context), R26
	MOVD GUEST(guestState_fp), R29
	MOVD GUEST(guestState_sp), R1
	MOVD (R1), R30
	ADD  $8, R1, RSP
	RET

// runningGuest is where the signal handler sends a guest, with the machine in R0 and the registers of a
// function that Run has just called. It saves what the handler has not. Go's profiles and goroutine
// dumps show it in place of the guest.
TEXT ·runningGuest(SB), NOSPLIT|NOFRAME, $0-0
	RESTORE_BOUNDS
	ADD    $const_savedVectors, R0, R1
	VST1.P [V0.B16, V1.B16, V2.B16, V3.B16], 64(R1)
	VST1.P [V4.B16, V5.B16, V6.B16, V7.B16], 64(R1)
	VST1.P [V8.B16, V9.B16, V10.B16, V11.B16], 64(R1)
	VST1.P [V12.B16, V13.B16, V14.B16, V15.B16], 64(R1)
	VST1.P [V16.B16, V17.B16, V18.B16, V19.B16], 64(R1)
	VST1.P [V20.B16, V21.B16, V22.B16, V23.B16], 64(R1)
	VST1.P [V24.B16, V25.B16, V26.B16, V27.B16], 64(R1)
	VST1.P [V28.B16, V29.B16, V30.B16, V31.B16], 64(R1)
	MOVD   $const_exitInterrupted, R1
	MOVD   R1, machine_exit(R0)
	RET

// func resume(t *Thread, m *machine)
TEXT ·resume(SB), NOSPLIT|NOFRAME, $0-16
	MOVD t+0(FP), R2
	NOTE_CARRIER
	MOVD m+8(FP), R0
	LEAVE_GO(R29)

	ADD    $const_savedVectors, R0, R1
	VLD1.P 64(R1), [V0.B16, V1.B16, V2.B16, V3.B16]
	VLD1.P 64(R1), [V4.B16, V5.B16, V6.B16, V7.B16]
	VLD1.P 64(R1), [V8.B16, V9.B16, V10.B16, V11.B16]
	VLD1.P 64(R1), [V12.B16, V13.B16, V14.B16, V15.B16]
	VLD1.P 64(R1), [V16.B16, V17.B16, V18.B16, V19.B16]
	VLD1.P 64(R1), [V20.B16, V21.B16, V22.B16, V23.B16]
	VLD1.P 64(R1), [V24.B16, V25.B16, V26.B16, V27.B16]
	VLD1.P 64(R1), [V28.B16, V29.B16, V30.B16, V31.B16]

	// The guest may be between an exclusive load and its store, which must not pair with a load of Go's.
	CLREX

	MOVD const_savedFlags(R0), R1
	MSR  R1, NZCV
	MOVD const_savedAddress(R0), R1
	ADD  $const_savedGeneral, R0

	// No guest uses R27, so it can hold the address. The assembler takes it for large offsets, and
	// from here on there are none.
	MOVD R1, R27
	MOVD GENERAL(31), R1
	MOVD R1, RSP
	LDP  GENERAL(2), (R2, R3)
	LDP  GENERAL(4), (R4, R5)
	LDP  GENERAL(6), (R6, R7)
	LDP  GENERAL(8), (R8, R9)
	LDP  GENERAL(10), (R10, R11)
	LDP  GENERAL(12), (R12, R13)
	LDP  GENERAL(14), (R14, R15)
	LDP  GENERAL(16), (R16, R17)
	LDP  GENERAL(19), (R19, R20)
	LDP  GENERAL(21), (R21, R22)
	LDP  GENERAL(23), (R23, R24)
	LDP  GENERAL(25), (R25, R26)
	LDP  GENERAL(29), (R29, R30)
	LDP  GENERAL(0), (R0, R1)
	JMP  (R27)

// func hostEntryAddress() uint64
TEXT ·hostEntryAddress(SB), NOSPLIT, $0-8
	MOVD $·hostEntry(SB), R0
	MOVD R0, ret+0(FP)
	RET

// func goroutine() uintptr
TEXT ·goroutine(SB), NOSPLIT, $0-8
	MOVD g, ret+0(FP)
	RET

// func landingAddress() uintptr
TEXT ·landingAddress(SB), NOSPLIT, $0-8
	MOVD $·runningGuest(SB), R0
	MOVD R0, ret+0(FP)
	RET

// func ticks() uint64
//
// Without the barrier, the counter could be read ahead of what comes before.
TEXT ·ticks(SB), NOSPLIT, $0-8
	ISB  $15
	MRS  CNTVCT_EL0, R0
	MOVD R0, ret+0(FP)
	RET
