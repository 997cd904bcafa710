package stub

import (
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	futexWait = 0
	futexWake = 1
)

// A bell waits for the stub's requests on behalf of a supervisor.
type bell struct {
	closing atomic.Bool
	rung    atomic.Bool
	closed  chan struct{}
}

// supervised is the robust list of the supervisor's thread: when that dies,
// however it does, the kernel clears Supervisor in each control page.
var supervised struct {
	head struct {
		next, offset, pending uintptr
	}
	controls map[*control]bool
}

func linkSupervised() {
	head := uintptr(unsafe.Pointer(&supervised.head))
	next := head
	for c := range supervised.controls {
		c.RobustLink, next = uint64(next), uintptr(unsafe.Pointer(&c.RobustLink))
	}
	supervised.head.next, supervised.head.offset = next, unsafe.Offsetof(control{}.Supervisor)
	_, _, _ = unix.RawSyscall(unix.SYS_SET_ROBUST_LIST, head, unsafe.Sizeof(supervised.head), 0)
}

func futex(word *uint32, operation int, value uint32) {
	_, _, _ = unix.Syscall6(unix.SYS_FUTEX, uintptr(unsafe.Pointer(word)), uintptr(operation), uintptr(value), 0, 0, 0)
}

// Listen has the stub wait for answers to its requests, for as long as the
// calling thread lives. Another goroutine calls wake when there is one.
func (s *Stub) Listen(wake func()) {
	if supervised.controls == nil {
		supervised.controls = map[*control]bool{}
	}
	c, b := s.control, &bell{closed: make(chan struct{})}
	supervised.controls[c], s.bell = true, b
	linkSupervised()
	atomic.StoreUint32(&c.Supervisor, uint32(unix.Gettid()))
	go func() {
		defer close(b.closed)
		for heard := uint32(0); !b.closing.Load(); futex(&c.Bell, futexWait, heard) {
			if now := atomic.LoadUint32(&c.Bell); now != heard {
				heard = now
				b.rung.Store(true)
				wake()
				if b.closing.Load() {
					return
				}
			}
		}
	}()
}

// StopListening releases the threads that wait, and keeps others from waiting.
func (s *Stub) StopListening() {
	if s.bell == nil {
		return
	}
	c := s.control
	atomic.StoreUint32(&c.Supervisor, 0)
	for i := range c.Requests {
		Request{slot: &c.Requests[i]}.Answer()
	}
	s.bell.closing.Store(true)
	atomic.AddUint32(&c.Bell, 1)
	futex(&c.Bell, futexWake, 1)
	<-s.bell.closed
	delete(supervised.controls, c)
	linkSupervised()
	s.bell = nil
}

// A Request is a thread waiting for the supervisor. The program could have
// written any of it.
type Request struct {
	Kind   RequestKind
	Source Source // of a SourceAsks
	// For ResolverReturned, the resolver's Trampoline.Word and what it returned.
	Subject, Result uint64
	slot            *request
}

// A RequestKind says why a thread waits.
type RequestKind uint32

// The kinds.
const (
	LibrariesChanged RequestKind = requestLoader
	ResolverReturned RequestKind = requestIfunc
	RingFull         RequestKind = requestEvents
	SourceAsks       RequestKind = requestSource
)

// Requests returns those that have come since the last call, and whether the bell
// has rung at all, as it does when there are events to take.
func (s *Stub) Requests() (waiting []Request, rung bool) {
	if s.bell == nil || !s.bell.rung.Swap(false) {
		return nil, false
	}
	for i := range s.control.Requests {
		r := &s.control.Requests[i]
		if atomic.LoadUint32(&r.State) != requestWaiting {
			continue
		}
		found := Request{Kind: RequestKind(r.Kind), Subject: r.Subject, Result: r.Result, slot: r}
		if found.Kind >= SourceAsks {
			found.Kind, found.Source = SourceAsks, Source(r.Kind-requestSource)
		}
		waiting = append(waiting, found)
	}
	return waiting, true
}

// GaveUp tells whether threads have gone on without answers. From now on they wait again.
func (s *Stub) GaveUp() bool {
	return atomic.LoadUint64(&s.control.Unanswered) != 0 && atomic.SwapUint64(&s.control.Unanswered, 0) != 0
}

// Answer lets the thread go on.
func (r Request) Answer() {
	if atomic.CompareAndSwapUint32(&r.slot.State, requestWaiting, requestServed) {
		futex(&r.slot.State, futexWake, 1<<30)
	}
}
