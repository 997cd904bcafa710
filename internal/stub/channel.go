package stub

import (
	"os"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	futexWait = 0
	futexWake = 1
)

// A Channel carries the requests of one program image, and of all its forks.
type Channel struct {
	file *os.File
	page *channel
	base uint64 // of the stub
	// The first process keeps its counters in the same file.
	shared, closed bool

	closing, rung atomic.Bool
	listening     chan struct{} // closed when the listener has ended
}

// supervised is the robust list of the supervisor's thread: when that dies,
// however it does, the kernel clears Supervisor in each channel.
var supervised struct {
	head struct {
		next, offset, pending uintptr
	}
	pages map[*channel]bool
}

func linkSupervised() {
	head := uintptr(unsafe.Pointer(&supervised.head))
	next := head
	for c := range supervised.pages {
		c.RobustLink, next = uint64(next), uintptr(unsafe.Pointer(&c.RobustLink))
	}
	supervised.head.next, supervised.head.offset = next, unsafe.Offsetof(channel{}.Supervisor)
	_, _, _ = unix.RawSyscall(unix.SYS_SET_ROBUST_LIST, head, unsafe.Sizeof(supervised.head), 0)
}

func futex(word *uint32, operation int, value uint32, timeout *unix.Timespec) {
	_, _, _ = unix.Syscall6(unix.SYS_FUTEX, uintptr(unsafe.Pointer(word)), uintptr(operation), uintptr(value), uintptr(unsafe.Pointer(timeout)), 0, 0)
}

func channelSize() uint64 { return wholePages(sizeOf[channel]()) }

func newChannel(file *os.File, base uint64) (*Channel, error) {
	view, err := unix.Mmap(int(file.Fd()), 0, int(channelSize()), readWrite, unix.MAP_SHARED)
	if err != nil {
		return nil, err
	}
	c := &Channel{file: file, page: (*channel)(unsafe.Pointer(&view[0])), base: base, shared: true}
	c.page.Image = base
	return c, nil
}

// Listen has the stubs wait for answers to their requests, for as long as the
// calling thread lives. Another goroutine calls wake when there is one.
func (c *Channel) Listen(wake func()) {
	if supervised.pages == nil {
		supervised.pages = map[*channel]bool{}
	}
	page := c.page
	supervised.pages[page], c.listening = true, make(chan struct{})
	linkSupervised()
	atomic.StoreUint32(&page.Supervisor, uint32(unix.Gettid()))
	go func() {
		defer close(c.listening)
		for heard := uint32(0); !c.closing.Load(); futex(&page.Bell, futexWait, heard, nil) {
			if now := atomic.LoadUint32(&page.Bell); now != heard {
				if heard = now; c.closing.Load() {
					return
				}
				c.rung.Store(true)
				wake()
			}
		}
	}()
}

// StopListening releases the threads that wait, and keeps others from waiting.
func (c *Channel) StopListening() {
	if c.listening == nil || c.closing.Swap(true) {
		return
	}
	atomic.StoreUint32(&c.page.Supervisor, 0)
	for i := range c.page.Requests {
		if state := &c.page.Requests[i].State; atomic.LoadUint32(state) != 0 {
			futex(state, futexWake, 1<<30, nil)
		}
	}
	atomic.AddUint32(&c.page.Bell, 1)
	futex(&c.page.Bell, futexWake, 1, nil)
	<-c.listening
	delete(supervised.pages, c.page)
	linkSupervised()
}

// Close frees the channel.
func (c *Channel) Close() {
	if c.closed {
		return
	}
	c.StopListening()
	_ = unix.Munmap(unsafe.Slice((*byte)(unsafe.Pointer(c.page)), channelSize()))
	if c.page, c.closed = &(channel{}), true; !c.shared {
		_ = c.file.Close()
	}
}

// InUse tells whether some process still has it mapped. The first one has locked
// the file, and that lock lasts as long as any mapping that comes of its descriptor.
func (c *Channel) InUse() bool {
	return unix.Flock(int(c.file.Fd()), unix.LOCK_EX|unix.LOCK_NB) != nil
}

// Rung tells whether the bell has rung since the last call.
func (c *Channel) Rung() bool { return c.rung.Swap(false) }

// RingAgain is for requests that must wait for the next round.
func (c *Channel) RingAgain() { c.rung.Store(true) }

// GaveUp tells whether threads have gone on without answers. From now on they wait again.
func (c *Channel) GaveUp() bool {
	return atomic.LoadUint32(&c.page.Unanswered) != 0 && atomic.SwapUint32(&c.page.Unanswered, 0) != 0
}

// Skip says which of these go on without the supervisor: forks and execs, and the ends of threads.
func (c *Channel) Skip(processes, threads bool) {
	var skip uint32
	if processes {
		skip |= skipProcesses
	}
	if threads {
		skip |= skipThreads
	}
	atomic.StoreUint32(&c.page.Skip, skip)
}

// Missed returns how many programs were started unseen, and whether a child without counters has called a target.
func (c *Channel) Missed() (programs uint64, calls bool) {
	if atomic.LoadUint64(&c.page.Image) != c.base { // written over
		return 0, false
	}
	return atomic.LoadUint64(&c.page.Unfollowed), atomic.LoadUint32(&c.page.Uncounted) != 0
}
