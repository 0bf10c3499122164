// The entry of the services that throw. shortcut.go explains it.
//
// It keeps the rules of switch_arm64.s, but for loops that are short. Until it has all that it needs, it
// changes nothing that hostEntry takes.

#include "textflag.h"
#include "go_asm.h"

#define SLOT(n) (machine_slots+8*n)
#define HEAD(field) (shortcut_tags+knownTag_ExceptionHead+field)(R11)

// COPY_VALUES copies R9 slots, from R10 to R11. The guest may just have written half of one, and reading the whole
// would wait for that to reach the cache.
#define COPY_VALUES(loop, done) \
	LSL     $1, R9, R13;  \
	CBZ     R13, done;    \
loop:                     \
	MOVWU.P 4(R10), R14;  \
	MOVW.P  R14, 4(R11);  \
	SUB     $1, R13;      \
	CBNZ    R13, loop;    \
done:

TEXT throwEntry<>(SB), NOSPLIT|NOFRAME, $0
	MOVD  const_contextStore(R26), R0
	MOVD  machine_thread(R0), R1
	MOVD  Thread_shortcut(R1), R2
	CBZ   R2, toGo
	MOVWU Thread_attention(R1), R9
	CBNZ  R9, toGo

	// Find the frame record, in R3, whose return address has a pad, in R4. The one that leads to Go is never known.
	MOVD R29, R3
	MOVD $const_maxSearched, R5
	MOVD $const_callHash, R6
	ADD  $shortcut_returns, R2, R7
	ADD  $shortcut_pads, R2, R12
	JMP  search

outwards:
	MOVD (R3), R3
	SUB  $1, R5
	CBZ  R5, toGo

search:
	MOVD 8(R3), R10
	MUL  R6, R10, R11
	LSR  $(64-const_knownCallBits), R11

probe:
	MOVD (R7)(R11<<3), R9
	MOVD (R12)(R11<<3), R4
	CMP  R9, R10
	BEQ  known
	ADD  $1, R11
	AND  $(const_knownCalls-1), R11
	CBNZ R9, probe

toGo:
	JMP ·hostEntry(SB)

known:
	CBZ R4, outwards

	MOVD  shortcut_heap(R2), R5
	MOVWU SLOT(0)(R0), R6
	MOVD  const_funcRefTarget(R8), R9
	CMP   $const_serviceThrow, R9
	BEQ   make
	CBZ   R6, toGo
	ADD   R5, R6, R7
	MOVWU const_ExceptionSlots(R7), R9
	JMP   deliver

make:
	MOVD (Thread_outer+8)(R1), R9
	CBNZ R9, toGo
	ADD  R26>>4, R6, R11
	AND  $(const_knownTags-1), R11
	ADD  R11<<5, R2, R11
	MOVD (shortcut_tags+knownTag_context)(R11), R9
	CMP  R9, R26
	BNE  toGo
	MOVD (shortcut_tags+knownTag_index)(R11), R9
	CMP  R9, R6
	BNE  toGo

	// The exception is at R6 and its array at R12. R13 is the end of that, which must stay within the limit, in R14.
	MOVD  HEAD(ExceptionHead_Slots), R9
	ADD   $const_heapNext, R5, R15
	MOVWU (R15), R6
	MOVWU (const_heapLimit-const_heapNext)(R15), R14
	ADD   R9<<3, R6, R12
	ADD   $const_ExceptionValues, R12
	ADD   $const_arrayElements, R12, R13
	CMP   R14, R13
	BHI   toGo
	MOVD  (machine_guest+guestState_link)(R0), R16
	MOVD  R29, R7

save:
	ADD  $8, R13, R17
	CMP  R14, R17
	BHI  full
	LDP  (R7), (R7, R10)
	MOVD R10, (R5)(R13)
	MOVD R17, R13
	MOVD (R7), R10
	CMP  R10, R16
	BNE  save

	MOVW  R13, (R15)
	SUB   R12, R13
	LSR   $3, R13
	SUB   $1, R13
	ADD   R5, R12, R7
	MOVW  R13, const_arrayLength(R7)
	MOVWU shortcut_addresses(R2), R10
	MOVW  R10, (R7)

	ADD  R5, R6, R7
	MOVD HEAD(ExceptionHead_Type), R10 // with the tag
	MOVD R10, (R7)
	MOVD Thread_Exceptions(R1), R10
	ADD  $1, R10
	MOVD R10, Thread_Exceptions(R1)
	MOVD R10, const_ExceptionSerial(R7)
	MOVW R12, const_ExceptionCalls(R7)
	MOVW R9, const_ExceptionSlots(R7)
	ADD  $SLOT(1), R0, R10
	ADD  $const_ExceptionValues, R7, R11
	COPY_VALUES(keep, kept)

	// The exception is R6, at R7, and has R9 slots.
deliver:
	ADD   $const_ExceptionValues, R7, R10
	ADD   $SLOT(const_caughtValues), R0, R11
	COPY_VALUES(pass, passed)
	MOVD  R6, SLOT(const_caughtRef)(R0)
	MOVWU const_ExceptionTag(R7), R10
	MOVD  R10, SLOT(const_caughtTag)(R0)
	MOVD  (R3), R29
	ADD   $16, R3, RSP
	JMP   (R4)

	// The room must be zero, so what has been written to it becomes garbage.
full:
	MOVW R13, (R15)
	JMP  toGo

// func throwEntryAddress() uint64
TEXT ·throwEntryAddress(SB), NOSPLIT, $0-8
	MOVD $throwEntry<>(SB), R0
	MOVD R0, ret+0(FP)
	RET
