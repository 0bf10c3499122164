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

// Moving a block on by its own 512 bits multiplies the halves of each of its lanes by x to the powers of 576 and 512. These
// are 33 less, modulo Castagnoli's polynomial: 32 since they are the low halves of words, and 1 since the bits are reversed.
DATA  foldBy<>+0(SB)/8, $0x740eef02
DATA  foldBy<>+8(SB)/8, $0x9e4addf8
GLOBL foldBy<>(SB), RODATA|NOPTR, $16

// FOLD moves a block on to the next, and adds that.
#define FOLD(next, block) \
	VPCLMULQDQ $0x00, Z3, block, Z4;    \
	VPCLMULQDQ $0x11, Z3, block, block; \
	VPTERNLOGD $0x96, next, Z4, block

// func foldThirds(folded *[3][64]byte, b []byte, third int)
TEXT ·foldThirds(SB), NOSPLIT, $0-40
	MOVQ            b_base+8(FP), SI
	MOVQ            third+32(FP), CX
	LEAQ            (SI)(CX*1), DI
	VBROADCASTI32X4 foldBy<>(SB), Z3
	MOVL            $-1, AX
	VMOVD           AX, X4
	VPXORD          (SI), Z4, Z0
	VPXORD          (SI)(CX*1), Z4, Z1
	VPXORD          (SI)(CX*2), Z4, Z2
	JMP             test

blocks:
	FOLD((SI), Z0)
	FOLD((SI)(CX*1), Z1)
	FOLD((SI)(CX*2), Z2)

test:
	ADDQ      $64, SI
	CMPQ      SI, DI
	JCS       blocks
	MOVQ      folded+0(FP), DI
	VMOVDQU32 Z0, 0(DI)
	VMOVDQU32 Z1, 64(DI)
	VMOVDQU32 Z2, 128(DI)
	VZEROUPPER
	RET
