#include "go_asm.h"
#include "textflag.h"

// NUMBER finishes one whose first byte is in n and has its high bit set. The next is at R11.
#define NUMBER(n) \
	MOVBLZX (R11), DX; \
	INCQ    R11;       \
	TESTB   DX, DX;    \
	JMI     done;      \
	SHLL    $7, DX;    \
	LEAL    -0x80(n)(DX*1), n

// func scatter(s *Scattering, to []byte) (runs, packed int)
TEXT ·scatter(SB), NOSPLIT, $0-48
	MOVQ s+0(FP), R15
	MOVQ Scattering_Runs(R15), R8
	MOVQ Scattering_Packed(R15), SI
	MOVQ to_base+8(FP), DI

	// A run is left alone unless it has 4 bytes before R9, and 128 more than its own before R10 and R12.
	MOVQ Scattering_Runs+8(R15), R9
	LEAQ -4(R8)(R9*1), R9
	MOVQ Scattering_Packed+8(R15), R10
	LEAQ -128(SI)(R10*1), R10
	MOVQ to_len+16(FP), R12
	LEAQ -128(DI)(R12*1), R12
	ADDQ Scattering_At(R15), DI
	MOVQ $-1, R13

run:
	CMPQ    R8, R9
	JGE     done
	MOVBLZX (R8), AX
	LEAQ    1(R8), R11
	TESTB   AX, AX
	JPL     length
	NUMBER(AX)

length:
	ADDQ    DI, AX
	MOVBLZX (R11), CX
	INCQ    R11
	TESTB   CX, CX
	JMI     long
	CMPQ    AX, R12
	JGE     done
	CMPQ    SI, R10
	JGE     done

last:
	// Fewer than 128 bytes are left, in CX.
	BZHIQ      CX, R13, DX
	KMOVQ      DX, K1
	XORL       BX, BX
	LEAQ       -64(CX), DX
	CMPQ       CX, $64
	CMOVQCS    BX, DX
	BZHIQ      DX, R13, DX
	KMOVQ      DX, K2
	VMOVDQU8   (SI), Z0
	VMOVDQU8   64(SI), Z1
	VMOVDQU8   Z0, K1, (AX)
	VMOVDQU8   Z1, K2, 64(AX)
	ADDQ       CX, SI
	LEAQ       (AX)(CX*1), DI
	MOVQ       R11, R8
	JMP        run

long:
	NUMBER(CX)
	LEAQ (AX)(CX*1), DX
	CMPQ DX, R12
	JGE  done
	LEAQ (SI)(CX*1), DX
	CMPQ DX, R10
	JGE  done

blocks:
	CMPQ     CX, $128
	JCS      last
	VMOVDQU8 (SI), Z0
	VMOVDQU8 64(SI), Z1
	VMOVDQU8 Z0, (AX)
	VMOVDQU8 Z1, 64(AX)
	ADDQ     $128, SI
	ADDQ     $128, AX
	SUBQ     $128, CX
	JMP      blocks

done:
	VZEROUPPER
	SUBQ to_base+8(FP), DI
	MOVQ DI, Scattering_At(R15)
	SUBQ Scattering_Runs(R15), R8
	SUBQ Scattering_Packed(R15), SI
	MOVQ R8, runs+32(FP)
	MOVQ SI, packed+40(FP)
	RET
