package tracer

import (
	"fmt"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/peak-profiler/peak/internal/procfs"
)

// A call's result replaces its first argument. The kernel keeps a copy until the
// thread's next call, but does not show it among the registers.

// A seenCall is a system call as /proc shows it, which is only until the thread has left it.
type seenCall struct {
	number, first uint64
	site          callSite
}

func (th *Thread) readCall() (c seenCall, ok bool) {
	text, _ := os.ReadFile(procfs.Path(th.id, "syscall"))
	var other uint64
	_, err := fmt.Sscan(string(text), &c.number, &c.first, &other, &other, &other, &other, &other, &c.site.sp, &c.site.pc)
	return c, err == nil
}

// firstArgument is for a thread that has stopped just after a call that looks cut short.
// It fails unless the program is to be spared that result.
func (th *Thread) firstArgument(r *registers) (first uint64, ok bool) {
	site := callSite{r.Pc, r.Sp}
	if site == th.calls.settled || th.catchesSignal() {
		return 0, false
	}
	if !th.forgetHandler(site) || site == th.calls.blocked {
		if first, ok = th.argumentByCallInfo(); !ok {
			first, ok = th.argumentByProc(r)
		}
	}
	if !ok {
		th.calls.settled = site
		if number := r.Regs[numberRegister]; r.result() < 0 || number == unix.SYS_WRITE || number == unix.SYS_SENDTO {
			th.tracer.emit(Event{Kind: Interrupted, Thread: th})
		}
	}
	return first, ok && first != noDescriptor
}

// argumentByCallInfo works from Linux 5.3 on. PTRACE_GET_SYSCALL_INFO gives the arguments
// only at some kinds of stop, and tells the kind by its siginfo, which a tracer may set.
// Should the tracer die before it has put that back, no handler is there to see it.
func (th *Thread) argumentByCallInfo() (first uint64, ok bool) {
	var actual signalInfo
	if ptraceData(unix.PTRACE_GETSIGINFO, th.id, 0, unsafe.Pointer(&actual)) != nil {
		return 0, false
	}
	seccomp := signalInfo{signal: actual.signal, code: int32(unix.SIGTRAP) | unix.PTRACE_EVENT_SECCOMP<<8}
	if ptraceData(unix.PTRACE_SETSIGINFO, th.id, 0, unsafe.Pointer(&seccomp)) != nil {
		return 0, false
	}
	var call struct {
		kind  uint8
		_     [3]uint64 // the program counter, the stack pointer and the number
		first uint64
	}
	err := ptraceData(unix.PTRACE_GET_SYSCALL_INFO, th.id, unsafe.Sizeof(call), unsafe.Pointer(&call))
	_ = ptraceData(unix.PTRACE_SETSIGINFO, th.id, 0, unsafe.Pointer(&actual))
	return call.first, err == nil && call.kind == unix.PTRACE_SYSCALL_INFO_SECCOMP
}

// argumentByProc gives the call its number back, so that /proc shows it again.
// Kernels since 2026 then overwrite their copy with the result.
func (th *Thread) argumentByProc(r *registers) (first uint64, ok bool) {
	if writeSet(th, unix.NT_ARM_SYSTEM_CALL, int32(r.Regs[numberRegister])) != nil {
		return 0, false
	}
	seen, ok := th.readCall()
	_ = writeSet(th, unix.NT_ARM_SYSTEM_CALL, int32(-1))
	return seen.first, ok && seen.first != r.Regs[0]
}
