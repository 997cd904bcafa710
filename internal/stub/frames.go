package stub

import (
	"bytes"

	"github.com/peak-profiler/peak/internal/symbols/ehframe"
)

// Frames returns the stub's unwind tables, by offset from its base.
func (s *Stub) Frames() *ehframe.Index {
	image := []byte(builtImage)
	locate(image, s.base)
	return ehframe.FromHeader(bytes.NewReader(image), image[atUnwindTable:], atUnwindTable)
}

// CodeOffset returns the offset of an address, and whether it is in the stub's code.
func (s *Stub) CodeOffset(address uint64) (uint64, bool) {
	return address - s.base, address-s.base < atCodeEnd
}

// Fixed tells whether the word at an address is one that unwinding a thunk reads.
// Once set, those never change.
func (s *Stub) Fixed(address uint64) bool {
	return address-s.base < atCodeEnd || address-s.base-atOriginals < 8<<thunkBits
}
