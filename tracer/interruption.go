package tracer

import (
	"path"
	"strings"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/peak-profiler/peak/internal/procfs"
)

// A traced thread is woken by stops, and by signals that it ignores. The kernel
// restarts most system calls after that. This file deals with those that
// would fail with EINTR.

// Results with which the kernel asks itself to restart a system call.
const (
	restartAlways    = -513
	restartSys       = -512
	restartNoHandler = -514
	restartBlock     = -516
)

const (
	noSystemCall = ^uint64(0)
	redZone      = 128 // bytes below the stack pointer that a signal frame leaves alone
)

type timeoutForm int

const (
	noTimeout     timeoutForm = iota
	milliseconds              // an int
	timespec                  // a pointer
	receiveOption             // SO_RCVTIMEO of the socket in the first argument
	sendOption                // SO_SNDTIMEO
)

type waitingCall struct {
	form     timeoutForm
	argument int
}

func unrestartedCall(number uint64) (waitingCall, bool) {
	switch number {
	case sysEpollWait, unix.SYS_EPOLL_PWAIT:
		return waitingCall{milliseconds, 3}, true
	case unix.SYS_EPOLL_PWAIT2, unix.SYS_SEMTIMEDOP:
		return waitingCall{timespec, 3}, true
	case unix.SYS_RT_SIGTIMEDWAIT:
		return waitingCall{timespec, 2}, true
	case unix.SYS_IO_GETEVENTS, unix.SYS_IO_PGETEVENTS:
		return waitingCall{timespec, 4}, true
	case unix.SYS_READ, unix.SYS_READV, unix.SYS_RECVFROM, unix.SYS_RECVMSG, unix.SYS_RECVMMSG, unix.SYS_ACCEPT, unix.SYS_ACCEPT4:
		return waitingCall{form: receiveOption}, true
	case unix.SYS_WRITE, unix.SYS_WRITEV, unix.SYS_SENDTO, unix.SYS_SENDMSG, unix.SYS_SENDMMSG:
		return waitingCall{form: sendOption}, true
	case unix.SYS_SEMOP, unix.SYS_CONNECT, unix.SYS_IO_URING_ENTER:
		return waitingCall{}, true
	}
	return waitingCall{}, false
}

// An interruptedWait is followed until it ends, so that being restarted over
// and over does not keep it from timing out. When it first began is not known,
// so the timeout runs from the first interruption.
type interruptedWait struct {
	waitingCall
	number, pc uint64
	timeout    uint64 // the argument as the program gave it
	deadline   time.Time
	inside     bool
}

// hideInterruption has the kernel restart a call that failed with EINTR. If a
// signal handler runs, the kernel still makes that an EINTR.
func (th *Thread) hideInterruption() {
	r, err := th.registers()
	if err != nil || r.result() != -int64(unix.EINTR) {
		return
	}
	call, ok := unrestartedCall(r.call())
	if !ok {
		return
	}
	r.setResult(restartNoHandler)
	// The kernel restarts a call only by way of a stop or a signal, and another thread may have taken that.
	th.asked = th.asked || th.atCall
	if th.wait == nil {
		if timeout, ok := th.timeoutOf(&r, call); ok {
			th.wait = &interruptedWait{call, r.call(), r.pc(), *r.argument(call.argument), time.Now().Add(timeout), false}
		}
	} else if call.form >= receiveOption && time.Now().After(th.wait.deadline) {
		r.setResult(-int64(unix.EAGAIN))
		th.wait = nil
	}
	_ = th.setRegisters(&r)
}

func (th *Thread) timeoutOf(r *registers, call waitingCall) (time.Duration, bool) {
	const forever = 1 << 32 // seconds
	argument := *r.argument(call.argument)
	switch call.form {
	case milliseconds:
		return time.Duration(int32(argument)) * time.Millisecond, int32(argument) > 0
	case timespec:
		seconds, err := th.peek(argument)
		nanoseconds, _ := th.peek(argument + 8)
		return time.Duration(seconds)*time.Second + time.Duration(nanoseconds), err == nil && seconds < forever
	case receiveOption:
		return th.socketTimeout(int(argument), unix.SO_RCVTIMEO)
	case sendOption:
		return th.socketTimeout(int(argument), unix.SO_SNDTIMEO)
	}
	return 0, false
}

func (th *Thread) socketTimeout(descriptor, option int) (time.Duration, bool) {
	var timeout time.Duration
	th.withDescriptor(descriptor, func(socket int) {
		if value, err := unix.GetsockoptTimeval(socket, unix.SOL_SOCKET, option); err == nil {
			timeout = time.Duration(value.Nano())
		}
	})
	return timeout, timeout > 0
}

func (th *Thread) isStream(descriptor int) bool {
	var kind int
	th.withDescriptor(descriptor, func(socket int) { kind, _ = unix.GetsockoptInt(socket, unix.SOL_SOCKET, unix.SO_TYPE) })
	return kind == unix.SOCK_STREAM
}

// withDescriptor calls use with a copy of one of the thread's descriptors, from Linux 5.6 on.
func (th *Thread) withDescriptor(descriptor int, use func(int)) {
	process, err := unix.PidfdOpen(th.process, 0)
	if err != nil {
		return
	}
	if copied, err := unix.PidfdGetfd(process, descriptor, 0); err == nil {
		use(copied)
		_ = unix.Close(copied)
	}
	_ = unix.Close(process)
}

// followWait runs on the way into and out of a system call.
func (th *Thread) followWait() {
	w := th.wait
	r, err := th.registers()
	if w == nil || err != nil {
		return
	}
	switch {
	case w.inside:
		w.inside = false
		*r.argument(w.argument) = w.timeout
		_ = th.setRegisters(&r)
		if r.result() == -int64(unix.EINTR) {
			th.hideInterruption()
		} else {
			th.wait = nil
		}
	case r.call() == w.number && r.pc() == w.pc && *r.argument(w.argument) == w.timeout:
		w.inside = true
		th.shortenWait(&r)
	default: // a signal handler has run
		th.wait = nil
	}
}

func (th *Thread) shortenWait(r *registers) {
	left := max(time.Until(th.wait.deadline), 0)
	argument := r.argument(th.wait.argument)
	switch th.wait.form {
	case milliseconds:
		*argument = uint64((left + time.Millisecond - 1) / time.Millisecond)
	case timespec:
		value := unix.NsecToTimespec(left.Nanoseconds())
		place := r.sp() - redZone - uint64(unsafe.Sizeof(value))
		if !th.wait.inside {
			place = r.sp() - redZone // safe from a signal; the C library's wrappers do not reach this far
		}
		if th.poke(place, []uint64{uint64(value.Sec), uint64(value.Nsec)}) == nil {
			*argument = place
		}
	}
	_ = th.setRegisters(r)
}

// handOverWait leaves the thread with what remains of its timeout, where the
// changed register is known not to matter: in the C library's wrappers.
func (th *Thread) handOverWait() {
	r, err := th.registers()
	if th.wait == nil || err != nil || r.call() != th.wait.number || r.pc() != th.wait.pc {
		return
	}
	maps, _ := procfs.ReadMaps(th.id)
	m, _ := maps.At(r.pc())
	name := path.Base(m.Path)
	if strings.HasPrefix(name, "libc.so") || strings.HasPrefix(name, "libc-2.") || strings.HasPrefix(name, "ld-musl") {
		th.shortenWait(&r)
	} else {
		*r.argument(th.wait.argument) = th.wait.timeout
		_ = th.setRegisters(&r)
	}
}
