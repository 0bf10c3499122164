// The entry of the services that throw. shortcut.go explains it.
//
// It keeps the rules of switch_amd64.s, but for loops that are short. Until it has all that it needs, it
// changes nothing that hostEntry takes.

#include "textflag.h"
#include "go_asm.h"

#define SLOT(n) (machine_slots+8*n)
#define HEAD(field) (shortcut_tags+knownTag_ExceptionHead+field)(R14)(CX*1)

// COPY_VALUES copies R9 slots, through CX. The guest may just have written half of one, and reading the whole would
// wait for that to reach the cache.
#define COPY_VALUES(from, to, loop, test) \
	LEAL (R9)(R9*1), R13; \
	JMP  test;            \
loop:                     \
	MOVL from(R13*4), CX; \
	MOVL CX, to(R13*4);   \
test:                     \
	SUBL $1, R13;         \
	JCC  loop

TEXT throwEntry<>(SB), NOSPLIT|NOFRAME, $0
	MOVQ  const_contextStore(R15), AX
	MOVQ  machine_thread(AX), BX
	MOVQ  Thread_shortcut(BX), R14
	TESTQ R14, R14
	JEQ   toGo
	CMPL  Thread_attention(BX), $0
	JNE   toGo

	// Find the frame record, in SI, whose return address has a pad, in R12. The one that leads to Go is never known.
	MOVQ BP, SI
	MOVL $const_maxSearched, DI
	JMP  search

outwards:
	MOVQ 0(SI), SI
	DECL DI
	JEQ  toGo

search:
	MOVQ  8(SI), DX
	MOVQ  $const_callHash, CX
	IMULQ DX, CX
	SHRQ  $(64-const_knownCallBits), CX

probe:
	MOVQ  shortcut_returns(R14)(CX*8), R9
	MOVQ  shortcut_pads(R14)(CX*8), R12
	CMPQ  R9, DX
	JEQ   known
	INCL  CX
	ANDL  $(const_knownCalls-1), CX
	TESTQ R9, R9
	JNE   probe

toGo:
	JMP ·hostEntry(SB)

known:
	TESTQ R12, R12
	JEQ   outwards

	MOVQ  shortcut_heap(R14), R10
	MOVL  SLOT(0)(AX), DX
	CMPQ  const_funcRefTarget(R11), $const_serviceThrow
	JEQ   make
	TESTL DX, DX
	JEQ   toGo
	LEAQ  (R10)(DX*1), DI
	MOVL  const_ExceptionSlots(DI), R9
	JMP   deliver

make:
	CMPQ (Thread_outer+8)(BX), $0
	JNE  toGo
	MOVQ R15, CX
	SHRQ $4, CX
	ADDL DX, CX
	ANDL $(const_knownTags-1), CX
	SHLL $5, CX
	CMPQ R15, (shortcut_tags+knownTag_context)(R14)(CX*1)
	JNE  toGo
	CMPQ DX, (shortcut_tags+knownTag_index)(R14)(CX*1)
	JNE  toGo

	// The exception is at DX and its array at R8. R13 is the end of that, which must stay within the limit.
	MOVQ HEAD(ExceptionHead_Slots), R9
	MOVL const_heapNext(R10), DX
	LEAL const_ExceptionValues(DX)(R9*8), R8
	LEAL const_arrayElements(R8), R13
	CMPL R13, const_heapLimit(R10)
	JHI  toGo
	MOVQ HEAD(ExceptionHead_Type), CX // with the tag
	MOVQ CX, (R10)(DX*1)
	MOVQ BP, DI

save:
	ADDL $8, R13
	CMPL R13, const_heapLimit(R10)
	JHI  full
	MOVQ 8(DI), CX
	MOVQ CX, -8(R10)(R13*1)
	MOVQ 0(DI), DI
	MOVQ 0(DI), CX
	CMPQ CX, (machine_guest+guestState_link)(AX)
	JNE  save

	MOVL R13, const_heapNext(R10)
	SUBL R8, R13
	SHRL $3, R13
	DECL R13
	MOVL R13, const_arrayLength(R10)(R8*1)
	MOVL shortcut_addresses(R14), CX
	MOVL CX, (R10)(R8*1)

	LEAQ (R10)(DX*1), DI
	MOVQ Thread_Exceptions(BX), CX
	INCQ CX
	MOVQ CX, Thread_Exceptions(BX)
	MOVQ CX, const_ExceptionSerial(DI)
	MOVL R8, const_ExceptionCalls(DI)
	MOVL R9, const_ExceptionSlots(DI)
	COPY_VALUES(SLOT(1)(AX), const_ExceptionValues(DI), keep, keepMore)

	// The exception is DX, at DI, and has R9 slots.
deliver:
	COPY_VALUES(const_ExceptionValues(DI), SLOT(const_caughtValues)(AX), pass, passMore)
	MOVQ DX, SLOT(const_caughtRef)(AX)
	MOVL const_ExceptionTag(DI), CX
	MOVQ CX, SLOT(const_caughtTag)(AX)
	MOVQ 0(SI), BP
	LEAQ 16(SI), SP
	JMP  R12

	// The room must be zero, so what has been written to it becomes garbage.
full:
	SUBL $8, R13
	MOVL R13, const_heapNext(R10)
	JMP  toGo

// func throwEntryAddress() uint64
TEXT ·throwEntryAddress(SB), NOSPLIT, $0-8
	LEAQ throwEntry<>(SB), AX
	MOVQ AX, ret+0(FP)
	RET
