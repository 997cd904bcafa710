package jit

import "golang.org/x/arch/x86/x86asm"

// plainEntry returns the length of the instructions that a jump displaces, or 0 if V8
// may track any of them: it reads and rewrites the addresses in its code where they stand.
func plainEntry(code []byte) (length int) {
	const jumpSize, longest = 5, 8 // a 64-bit constant needs more
	for length < jumpSize {
		instruction, err := x86asm.Decode(code[length:], 64)
		if err != nil || instruction.PCRel != 0 || instruction.Len > longest {
			return 0
		}
		switch instruction.Op {
		case x86asm.MOV, x86asm.LEA, x86asm.PUSH, x86asm.TEST, x86asm.CMP, x86asm.ADD, x86asm.SUB:
			length += instruction.Len
		default:
			return 0
		}
	}
	return length
}
