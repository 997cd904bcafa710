#include "textflag.h"

#define FAULTS $0x800009b0 // the bits of SIGILL, SIGTRAP, SIGBUS, SIGFPE, SIGSEGV and SIGSYS

// The kernel calls this as a C function: R0 is the signal, R1 its siginfo.
TEXT handler<>(SB), NOSPLIT|NOFRAME, $0
	CMPW $17, R0 // SIGCHLD
	BNE  other
	MOVD $·childPending(SB), R3
	MOVD $1, R4

swap:
	LDAXRW (R3), R5
	STLXRW R4, (R3), R6
	CBNZW  R6, swap
	CBZW   R5, report
	RET

other:
	MOVW 8(R1), R3
	CMP  $0, R3
	BLE  report
	CMPW $32, R0
	BHS  report
	MOVD FAULTS, R3
	LSRW R0, R3, R3
	TBZ  $0, R3, report
	MOVD ·goHandler(SB), R3
	JMP  (R3)

report:
	MOVD ·pipe+8(SB), R0
	MOVD $32, R2
	MOVD $64, R8 // write
	SVC
	RET

TEXT ·handlerAddress(SB), NOSPLIT, $0-8
	MOVD $handler<>(SB), R0
	MOVD R0, ret+0(FP)
	RET
