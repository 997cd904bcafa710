package instrument

import (
	"encoding/binary"
	"io"

	"github.com/peak-profiler/peak/internal/procfs"
)

// The size of the instruction that a trap breakpoint is, and leaves the program counter after.
const trapSize = 1

// A signalFrame is where a signal handler will return to.
type signalFrame struct {
	pc   uint64
	slot uint64 // the address at which pc is kept
}

// signalFrames searches the stack above sp, and any other stack that a handler
// has interrupted. It may also find frames of handlers that have returned.
func signalFrames(memory io.ReaderAt, layout procfs.Maps, sp uint64) []signalFrame {
	const (
		// How much stack a handler may have used, and still be noticed.
		reach     = 256 << 10
		maxStacks = 4
		// The saved segment registers mark a frame. The flags, the program counter
		// and the stack pointer lie before them.
		segmentMask, segments = 0xffff00000000ffff, 0x002b000000000033
	)
	var frames []signalFrame
	stacks := []uint64{sp &^ 7}
	for n := 0; n < len(stacks) && n < maxStacks; n++ {
		start := stacks[n]
		m, ok := layout.At(start)
		if !ok {
			continue
		}
		stack := make([]byte, min(m.End-start, reach))
		read, _ := memory.ReadAt(stack, int64(start))
		word := func(at int) uint64 { return binary.LittleEndian.Uint64(stack[at:]) }
		for at := 24; at+8 <= read; at += 8 {
			if word(at)&segmentMask != segments {
				continue
			}
			frames = append(frames, signalFrame{word(at - 16), start + uint64(at) - 16})
			if interrupted := word(at - 24); interrupted-start >= uint64(read) {
				stacks = append(stacks, interrupted&^7)
			}
		}
	}
	return frames
}

// goChecksStack tells whether Go code starts with its stack check, in which the runtime never preempts.
func goChecksStack(code []byte) bool {
	for _, start := range []string{"\x49\x3b\x66\x10", "\x4c\x8d\x64\x24", "\x4c\x8d\xa4\x24", "\x49\x89\xe4"} {
		if len(code) >= len(start) && string(code[:len(start)]) == start {
			return true
		}
	}
	return false
}
