#include "textflag.h"

#define SPREAD(bytes, x) MOVL $bytes, AX; MOVD AX, x; PSHUFD $0, x, x

// In SIXTEEN, X0 holds first bytes and X1 the bytes after them.
#define SIXTEEN(at) \
	MOVOU at(SI), X0; MOVOU (at+1)(SI), X1; \
	MOVO X0, X2; PAND X7, X2; PCMPEQB X8, X2; \
	MOVO X0, X3; PCMPEQB X9, X3; MOVO X1, X4; PAND X10, X4; PCMPEQB X11, X4; PAND X4, X3; \
	PCMPEQB X12, X0; PAND X13, X1; PCMPEQB X14, X1; PAND X1, X0; \
	POR X2, X0; POR X3, X0; PMOVMSKB X0, AX; SHLQ $at, AX; ORQ AX, DX

// func patternStarts(block *[65]byte) uint64
TEXT ·patternStarts(SB), NOSPLIT, $0-16
	MOVQ block+0(FP), SI
	SPREAD(0xfefefefe, X7)
	SPREAD(0xe8e8e8e8, X8)
	SPREAD(0x0f0f0f0f, X9)
	SPREAD(0xf0f0f0f0, X10)
	SPREAD(0x80808080, X11)
	SPREAD(0xffffffff, X12)
	SPREAD(0x38383838, X13)
	SPREAD(0x20202020, X14)
	XORL DX, DX
	SIXTEEN(0)
	SIXTEEN(16)
	SIXTEEN(32)
	SIXTEEN(48)
	MOVQ DX, ret+8(FP)
	RET
