#include "textflag.h"

// Fields of CTR_EL0. Two give the least size of a line in each kind of cache, as the log of its words, and
// two say that a kind needs no maintenance for this purpose.
#define INSTRUCTION_LINE 0
#define DATA_LINE 16
#define IDC 28
#define DIC 29

#define LINE_SIZE(field) UBFX $field, R2, $4, R3; MOVD $4, R4; LSL R3, R4
#define INNER_SHAREABLE 11

// func cacheType() uint64
TEXT ·cacheType(SB), NOSPLIT, $0-8
	MRS  CTR_EL0, R0
	MOVD R0, ret+0(FP)
	RET

// func syncLines(start, end, cacheType uint64)
TEXT ·syncLines(SB), NOSPLIT, $0-24
	MOVD end+8(FP), R1
	MOVD cacheType+16(FP), R2
	TBNZ $IDC, R2, cleaned
	LINE_SIZE(DATA_LINE)
	MOVD start+0(FP), R0

clean:
	DC  CVAU, R0
	ADD R4, R0
	CMP R1, R0
	BLO clean

cleaned:
	DSB  $INNER_SHAREABLE
	TBNZ $DIC, R2, done
	LINE_SIZE(INSTRUCTION_LINE)
	MOVD start+0(FP), R0

invalidate:
	WORD $0xd50b7520 // IC IVAU, R0, which the assembler lacks
	ADD  R4, R0
	CMP  R1, R0
	BLO  invalidate
	DSB  $INNER_SHAREABLE

done:
	RET
