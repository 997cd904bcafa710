#include "textflag.h"

#define FAULTS $0x800009b0 // the bits of SIGILL, SIGTRAP, SIGBUS, SIGFPE, SIGSEGV and SIGSYS

// The kernel calls this as a C function: DI is the signal, SI its siginfo.
TEXT handler<>(SB), NOSPLIT|NOFRAME, $0
	CMPL DI, $17 // SIGCHLD
	JNE  other
	MOVL $1, AX
	XCHGL AX, ·childPending(SB)
	TESTL AX, AX
	JZ   report
	RET

other:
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
