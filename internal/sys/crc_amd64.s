#include "textflag.h"

// func crcBytes(sum uint32, b []byte) uint32
TEXT ·crcBytes(SB), NOSPLIT, $0-36
	MOVL sum+0(FP), AX
	MOVQ b_base+8(FP), SI
	MOVQ b_len+16(FP), CX

words:
	CMPQ   CX, $8
	JCS    bytes
	CRC32Q (SI), AX
	ADDQ   $8, SI
	SUBQ   $8, CX
	JMP    words

bytes:
	SUBQ   $1, CX
	JCS    done
	CRC32B (SI), AX
	INCQ   SI
	JMP    bytes

done:
	MOVL AX, ret+32(FP)
	RET

// func crcThirds(sums *[3]uint32, b []byte, third int)
TEXT ·crcThirds(SB), NOSPLIT, $0-40
	MOVQ b_base+8(FP), SI
	MOVQ third+32(FP), CX
	LEAQ (SI)(CX*1), DI
	MOVL $-1, AX
	MOVL AX, BX
	MOVL AX, DX
	JMP  test

words:
	CRC32Q (SI), AX
	CRC32Q (SI)(CX*1), BX
	CRC32Q (SI)(CX*2), DX
	ADDQ   $8, SI

test:
	CMPQ SI, DI
	JCS  words
	MOVQ sums+0(FP), DI
	NOTL AX
	NOTL BX
	NOTL DX
	MOVL AX, 0(DI)
	MOVL BX, 4(DI)
	MOVL DX, 8(DI)
	RET
