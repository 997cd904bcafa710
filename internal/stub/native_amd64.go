package stub

const (
	cycleClockSource = "tsc"
	// VDSOClock is the name of clock_gettime in the vDSO.
	VDSOClock = "__vdso_clock_gettime"
)

func cycleCounter() uint64

// callC calls a C function of two arguments on the given stack.
func callC(function, stack, first, second uint64)

// probeFunction is an empty function with room for a jump, and the jump that would replace its start.
func probeFunction(address, trampoline uint64) (plain, patched, displaced []byte) {
	const nop5, ret, jump = "\x0f\x1f\x44\x00\x00", "\xc3", "\xe9\x00\x00\x00\x00"
	patched = []byte(jump + ret)
	put32(patched, len(jump), trampoline-(address+uint64(len(jump))))
	return []byte(nop5 + ret), patched, []byte(nop5 + jump)
}

// linkBack points the jump that ends code, which will be at address, at what follows the patch.
func linkBack(code []byte, address, function uint64) {
	put32(code, len(code), function+5-(address+uint64(len(code))))
}
