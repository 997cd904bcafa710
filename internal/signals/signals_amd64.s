#include "textflag.h"

#define FAULTS $0x800009b0 // the bits of SIGILL, SIGTRAP, SIGBUS, SIGFPE, SIGSEGV and SIGSYS

// The kernel calls this as a C function: DI is the signal, SI its siginfo.
TEXT handler<>(SB), NOSPLIT|NOFRAME, $0
	CMPL 8(SI), $0
	JLE  report
	CMPL DI, $32
	JAE  report
	MOVL FAULTS, AX
	BTL  DI, AX
	JCC  report
	MOVQ ·goHandler(SB), AX
	JMP  AX

report:
	MOVQ ·pipe+8(SB), DI
	MOVL $32, DX
	MOVL $1, AX // write
	SYSCALL
	RET

TEXT ·handlerAddress(SB), NOSPLIT, $0-8
	LEAQ handler<>(SB), AX
	MOVQ AX, ret+0(FP)
	RET

// The runtime replaces the inherited state before any Go code runs, and these
// two variables of its own are the only record.
TEXT ·inheritedHandlers(SB), NOSPLIT, $0-8
	LEAQ runtime·fwdSig(SB), AX
	MOVQ AX, ret+0(FP)
	RET

TEXT ·inheritedMask(SB), NOSPLIT, $0-8
	MOVQ runtime·initSigmask(SB), AX
	MOVQ AX, ret+0(FP)
	RET
