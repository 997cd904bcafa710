#include "textflag.h"

TEXT ·cycleCounter(SB), NOSPLIT, $0-8
	RDTSC
	SHLQ $32, DX
	ORQ  DX, AX
	MOVQ AX, ret+0(FP)
	RET

TEXT ·callC(SB), NOSPLIT, $0-32
	MOVQ function+0(FP), AX
	MOVQ stack+8(FP), CX
	MOVQ first+16(FP), DI
	MOVQ second+24(FP), SI
	MOVQ SP, BX
	MOVQ CX, SP
	CALL AX
	MOVQ BX, SP
	RET
