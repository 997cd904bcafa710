// Package tracer follows processes with ptrace, so that they do not notice.
//
// The kernel ties a tracee to one thread, so all calls must come from one
// goroutine that is locked to its thread. A Tracer reaps every child of the
// calling process.
package tracer

import (
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/peak-profiler/peak/internal/procfs"
)

// No PTRACE_O_EXITKILL: tracees outlive the tracer.
const options = unix.PTRACE_O_TRACECLONE | unix.PTRACE_O_TRACEFORK | unix.PTRACE_O_TRACEVFORK |
	unix.PTRACE_O_TRACEVFORKDONE | unix.PTRACE_O_TRACEEXEC | unix.PTRACE_O_TRACEEXIT | unix.PTRACE_O_TRACESYSGOOD

// An EventKind says what a thread did.
type EventKind int

// After Started, Executed and Signaled, the thread stands still until Resume.
const (
	Started   EventKind = iota + 1 // a new thread or process has yet to run
	Executed                       // the thread, now its process's only one, has a new program
	Signaled                       // a signal is about to be delivered
	Suspended                      // job control has stopped the thread
	Exiting                        // the thread will run no more of the program
	Gone                           // the thread has been reaped
)

// An Event is something that a traced thread did.
type Event struct {
	Kind   EventKind
	Thread *Thread

	// Parent started the thread. It is nil if it was killed before it could say so.
	Parent       *Thread
	SharesMemory bool // with Parent

	Signal syscall.Signal
	Code   int // the signal's si_code
	Sender int

	ThreadPointer uint64             // of an Exiting thread
	Status        syscall.WaitStatus // of one that is Gone
}

// A Tracer traces threads, and all that they start.
type Tracer struct {
	threads map[int]*Thread
	queue   []Event
	child   int // the launched process
	// A new thread's first stop and its parent's event come in either order.
	births map[int]*birth
}

type birth struct {
	first              syscall.WaitStatus
	stopped, announced bool
	parent             *Thread
	sharesMemory       bool
}

// New returns a Tracer with no threads.
func New() *Tracer { return &Tracer{threads: map[int]*Thread{}, births: map[int]*birth{}} }

// Poll returns the next event, if there is one. SIGCHLD announces the next.
func (t *Tracer) Poll() (Event, bool) {
	for len(t.queue) == 0 {
		if !t.collect(unix.WNOHANG) {
			return Event{}, false
		}
	}
	event := t.queue[0]
	t.queue = t.queue[1:]
	if event.Kind <= Signaled {
		event.Thread.queued--
	}
	return event, true
}

// collect takes in one change of state. It waits for any child, as waiting for
// one thread can hang while its siblings are not reaped.
func (t *Tracer) collect(flags int) bool {
	var status syscall.WaitStatus
	tid, err := syscall.Wait4(-1, &status, flags|unix.WALL, nil)
	if err == unix.EINTR {
		return true
	}
	if tid <= 0 {
		return false
	}
	th := t.threads[tid]
	switch {
	case !status.Stopped():
		t.reaped(tid, status)
	case th == nil:
		t.firstStop(tid, status)
	default:
		th.stopped(status)
	}
	return true
}

func (t *Tracer) emit(event Event) {
	if event.Kind <= Signaled {
		event.Thread.queued++
	}
	t.queue = append(t.queue, event)
}

func (t *Tracer) add(tid, pid int) *Thread {
	th := &Thread{tracer: t, id: tid, process: pid}
	t.threads[tid] = th
	return th
}

func (t *Tracer) reaped(tid int, status syscall.WaitStatus) {
	delete(t.births, tid)
	th := t.threads[tid]
	if th == nil {
		return
	}
	delete(t.threads, tid)
	killed := th.state != exiting || status.Signaled()
	th.state = exiting
	t.emit(Event{Kind: Gone, Thread: th, Status: status})
	if killed || tid == th.process {
		// It may have died between a fork and its event; the child must not wait for good.
		for child, b := range t.births {
			if b.stopped && t.orphaned(child) {
				t.born(child, b)
			}
		}
	}
}

func (t *Tracer) orphaned(tid int) bool {
	status, _ := procfs.ReadStatus(tid)
	parent := t.threads[status.Int("PPid")]
	return parent == nil || parent.state == exiting
}

func (t *Tracer) birthOf(tid int) *birth {
	if t.births[tid] == nil {
		t.births[tid] = &birth{}
	}
	return t.births[tid]
}

func (t *Tracer) firstStop(tid int, status syscall.WaitStatus) {
	if eventOf(status) == unix.PTRACE_EVENT_EXIT { // killed before it ran
		_ = ptrace(unix.PTRACE_CONT, tid, 0, 0)
		return
	}
	b := t.birthOf(tid)
	b.stopped, b.first = true, status
	if b.announced || !t.isSibling(tid) && t.orphaned(tid) {
		t.born(tid, b)
	}
}

func (t *Tracer) isSibling(tid int) bool {
	status, _ := procfs.ReadStatus(tid)
	return status.Int("Tgid") != tid
}

func (t *Tracer) announce(parent *Thread, tid int, sharesMemory bool) {
	if t.threads[tid] != nil {
		return
	}
	b := t.birthOf(tid)
	b.announced, b.parent, b.sharesMemory = true, parent, sharesMemory
	if b.stopped {
		t.born(tid, b)
	}
}

func (t *Tracer) born(tid int, b *birth) {
	delete(t.births, tid)
	th := t.add(tid, tid)
	if b.parent != nil && b.sharesMemory && unix.Tgkill(b.parent.process, tid, 0) != unix.ESRCH {
		th.process = b.parent.process
	}
	th.state = parked
	if signal := b.first.StopSignal(); signal != unix.SIGTRAP {
		th.suspendedBy = signal
	}
	t.emit(Event{Kind: Started, Thread: th, Parent: b.parent, SharesMemory: b.sharesMemory})
}

// Pending tells whether Poll has an event that no further SIGCHLD will announce.
func (t *Tracer) Pending() bool { return len(t.queue) > 0 }

// Expecting tells whether a new thread is on its way to being Started.
func (t *Tracer) Expecting() bool { return len(t.births) > 0 }

func eventOf(status syscall.WaitStatus) int { return int(status >> 16) }

func ptrace(request, tid int, address, data uintptr) error {
	if _, _, errno := unix.RawSyscall6(unix.SYS_PTRACE, uintptr(request), uintptr(tid), address, data, 0, 0); errno != 0 {
		return errno
	}
	return nil
}
