package sample

import (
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

// The C library has a table for the code that ends a signal handler.
func signalRow(*symbols.File, uint64) (ehframe.Row, bool) { return ehframe.Row{}, false }
