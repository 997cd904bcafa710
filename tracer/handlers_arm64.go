package tracer

import (
	"encoding/binary"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/peak-profiler/peak/internal/procfs"
)

// A thread that a signal handler has just returned to looks like one that leaves a system
// call. But it must see that result, and the kernel's copy of the first argument is then
// rt_sigreturn's. So a thread is followed from call to call while the two could be confused.

// A callSite is the instruction after a system call, at some depth of the stack.
type callSite struct{ pc, sp uint64 }

// handlerMemory is what tells a handler's return from a call's.
type handlerMemory struct {
	handlers  []callSite // to which a handler may yet return
	stopsLeft int        // for following those, as a handler may jump away instead
	settled   callSite   // where the result stands as it is, until the thread's next call
	blocked   callSite   // where the thread was in a call when it was last asked to stop
	following bool       // it stops at calls for no other reason
}

func (m *handlerMemory) expectHandler(site callSite) {
	const mostHandlers, mostStops = 64, 256
	if !slices.Contains(m.handlers, site) {
		m.handlers = append(m.handlers[max(len(m.handlers)-mostHandlers, 0):], site)
	}
	m.stopsLeft = mostStops
}

// forked is for a child with a copy of the stack, which returns from the same handlers.
func (m *handlerMemory) forked() (child callMemory) {
	child.handlers, child.stopsLeft = slices.Clone(m.handlers), m.stopsLeft
	return child
}

func (m *handlerMemory) inDoubt() bool {
	return m.settled != callSite{} || len(m.handlers) > 0 && m.stopsLeft > 0
}

// findHandlers expects those that a seized thread is in, by their frames above its stack pointer.
func (th *Thread) findHandlers(layout *procfs.Maps) {
	const reach = 64 << 10
	if *layout == nil {
		*layout, _ = procfs.ReadMaps(th.id)
	}
	_, sp, _ := th.Position()
	sp &^= 15
	mapping, found := layout.At(sp)
	if !found {
		return
	}
	memory, err := procfs.OpenMemory(th.id)
	if err != nil {
		return
	}
	defer func() { _ = memory.Close() }()
	stack := make([]byte, min(mapping.End-sp, reach))
	n, _ := memory.ReadAt(stack, int64(sp))
	for frame := stack[:n]; len(frame) >= savedRecords+8; frame = frame[16:] {
		if binary.NativeEndian.Uint64(frame[savedRecords:]) != floatHeader {
			continue
		}
		var r registers
		_, _ = binary.Decode(frame[savedX0:], binary.NativeEndian, &r.PtraceRegs) // there is enough of it
		if th.leavesCutCall(&r) {
			th.calls.expectHandler(callSite{r.Pc, r.Sp})
		}
	}
}

// forgetHandler is for a thread that stands at site, so that no handler is left to return there.
// It tells whether there was one. One that ran unseen has left its frame below the stack pointer.
func (th *Thread) forgetHandler(site callSite) bool {
	const frameSize = 16 + 4688
	i := slices.Index(th.calls.handlers, site)
	if i >= 0 {
		th.calls.handlers = slices.Delete(th.calls.handlers, i, i+1)
	}
	frame := site.sp - frameSize
	sp, _ := th.peek(frame + savedSP)
	pc, _ := th.peek(frame + savedPC)
	if site != (callSite{pc, sp}) {
		return i >= 0
	}
	_ = th.poke(frame+savedPC, []uint64{0})
	return true
}

// beforeInterrupt notes the call that a thread is blocked in, to which no handler can be returning.
func (th *Thread) beforeInterrupt() {
	if seen, ok := th.readCall(); ok {
		th.calls.blocked = seen.site
	}
}

// passCall runs on the way into and out of a system call. If the stop
// is of no other use, it lets the thread go on, and returns true.
func (th *Thread) passCall() bool {
	if r, err := th.rawRegisters(); err == nil {
		site := callSite{r.Pc, r.Sp}
		if expected := th.forgetHandler(site); r.Regs[directionRegister] == 0 {
			th.calls.settled = callSite{}
		} else if expected {
			th.calls.settled = site
		}
	}
	th.calls.stopsLeft--
	if !th.calls.following {
		return false
	}
	th.asked = th.asked || th.held
	th.proceed(unix.PTRACE_CONT)
	return true
}
