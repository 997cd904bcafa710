package tracer

import (
	"fmt"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/peak-profiler/peak/internal/procfs"
)

// A call's result replaces its first argument, which only /proc still shows, and only for a while.

// A seenCall is a system call as /proc shows it.
type seenCall struct {
	number    uint64
	arguments [6]uint64
	site      callSite
	writes    int // how many the thread will have made once this one has returned, if that was read
}

func (th *Thread) readCall() (c seenCall, ok bool) {
	text, _ := os.ReadFile(procfs.Path(th.id, "syscall"))
	a := &c.arguments
	_, err := fmt.Sscan(string(text), &c.number, &a[0], &a[1], &a[2], &a[3], &a[4], &a[5], &c.site.sp, &c.site.pc)
	return c, err == nil && a[0] != noDescriptor
}

// writes returns the number of writes that have returned, or -1.
func (th *Thread) writes() int {
	text, _ := os.ReadFile(procfs.Path(th.process, fmt.Sprintf("task/%d/io", th.id)))
	var other, writes int
	if _, err := fmt.Sscanf(string(text), "rchar: %d\nwchar: %d\nsyscr: %d\nsyscw: %d", &other, &other, &other, &writes); err != nil {
		return -1
	}
	return writes
}

// beforeInterrupt looks at the call that a thread is blocked in. It may yet go on to
// one that differs only in its descriptor, so of those that move data, only write is
// kept, for which a count tells.
func (th *Thread) beforeInterrupt() {
	seen, ok := th.readCall()
	if ok && seen.number == unix.SYS_WRITE {
		before := th.writes()
		seen, ok = th.readCall()
		seen.writes, ok = before+1, ok && before >= 0
	}
	if call, waits := unrestartedCall(seen.number); ok && waits && (call.form < receiveOption || seen.writes > 0) {
		th.calls.seen = seen
	}
}

// firstArgument is for a thread that has stopped just after a system call.
func (th *Thread) firstArgument(r *registers) (first uint64, ok bool) {
	number, seen := r.Regs[numberRegister], th.calls.seen
	if seen.number == number && seen.site == (callSite{r.Pc, r.Sp}) && slices.Equal(seen.arguments[1:], r.Regs[1:6]) &&
		(seen.writes == 0 || seen.writes == th.writes()) {
		return seen.arguments[0], true
	}
	// Given its number back, the call shows again. Kernels since 2026 then show the result instead.
	if th.mayComeFromHandler(r) || writeSet(th, unix.NT_ARM_SYSTEM_CALL, int32(number)) != nil {
		return 0, false
	}
	seen, ok = th.readCall()
	_ = writeSet(th, unix.NT_ARM_SYSTEM_CALL, int32(-1))
	return seen.arguments[0], ok && seen.arguments[0] != r.Regs[0]
}

// mayComeFromHandler errs towards yes. A thread that a signal handler has just returned
// to looks like one that leaves the call, but the result is then one that it must see.
// A handler that ran before the tracing began has left its frame below the stack pointer.
func (th *Thread) mayComeFromHandler(r *registers) bool {
	const frameSize = 16 + 4688
	sp, _ := th.peek(r.Sp - frameSize + savedSP)
	pc, _ := th.peek(r.Sp - frameSize + savedPC)
	site := callSite{r.Pc, r.Sp}
	return site == callSite{pc, sp} || slices.Contains(th.calls.spoilt[:], site)
}
