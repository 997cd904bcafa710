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
	if !th.Native() || unix.PtraceGetRegs(th.ID(), &r) != nil {
		return registers, false
	}
	for number, value := range append(r.Regs[:], r.Sp, r.Pc) {
		registers.Set(number, value)
	}
	return registers, true
}

// signalRow recognises the code that ends a signal handler. address may be just before it.
func signalRow(file *symbols.File, address uint64) (ehframe.Row, bool) {
	const sigreturn = "\x68\x11\x80\xd2\x01\x00\x00\xd4" // mov x8, 139; svc 0
	var code [12]byte
	n, _ := file.ReadAt(code[:], int64((address-1)&^3))
	if !bytes.Contains(code[:n], []byte(sigreturn)) {
		return ehframe.Row{}, false
	}
	return ehframe.SignalRow(), true
}
