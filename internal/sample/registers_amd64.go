package sample

import (
	"bytes"

	"golang.org/x/sys/unix"

	"github.com/peak-profiler/peak/internal/symbols"
	"github.com/peak-profiler/peak/internal/symbols/ehframe"
	"github.com/peak-profiler/peak/tracer"
)

func registersOf(th *tracer.Thread) (registers ehframe.Registers, ok bool) {
	var r unix.PtraceRegs
	if unix.PtraceGetRegs(th.ID(), &r) != nil {
		return registers, false
	}
	for number, value := range [...]uint64{
		r.Rax, r.Rdx, r.Rcx, r.Rbx, r.Rsi, r.Rdi, r.Rbp, r.Rsp, r.R8, r.R9, r.R10, r.R11, r.R12, r.R13, r.R14, r.R15, r.Rip,
	} {
		registers.Set(number, value)
	}
	return registers, true
}

// hasFramePointer tells whether the function at start has set one up by the time that it reaches address.
func hasFramePointer(file *symbols.File, start, address uint64) bool {
	const endbr64, pushAndMove = "\xf3\x0f\x1e\xfa", "\x55\x48\x89\xe5"
	code := make([]byte, min(address-start, 8))
	n, _ := file.ReadAt(code, int64(start))
	return bytes.HasPrefix(bytes.TrimPrefix(code[:n], []byte(endbr64)), []byte(pushAndMove))
}
