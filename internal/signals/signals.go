// Package signals receives signals with their senders, which os/signal does not
// tell, and recovers the signal state that the process inherited.
package signals

import (
	"fmt"
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A Signal is the start of the kernel's siginfo.
type Signal struct {
	Number int32
	_      int32
	Code   int32
	_      int32
	Sender int32 // a process id, unless the kernel sent it
	_      [3]int32
}

// FromKernel is the Code of a signal that a terminal raised.
const FromKernel = 0x80

type action struct {
	handler, flags, restorer, mask uint64
}

const (
	defaultAction = 0
	ignoreAction  = 1
	lastSignal    = 64
)

// The handler, in assembly, writes each Signal to pipe. It passes faults on to goHandler.
var (
	pipe         [2]int
	goHandler    uint64 //nolint:unused // the handler reads it
	childPending uint32 // one SIGCHLD is enough, and many would fill the pipe
)

func handlerAddress() uint64

func sigaction(signal syscall.Signal, set, old *action) {
	_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(signal),
		uintptr(unsafe.Pointer(set)), uintptr(unsafe.Pointer(old)), 8, 0, 0)
}

// Catch takes over every signal that the Go runtime can do without, for Wait.
// It unblocks them on the calling thread.
func Catch() error {
	if err := unix.Pipe2(pipe[:], unix.O_CLOEXEC|unix.O_NONBLOCK); err != nil {
		return fmt.Errorf("creating a pipe: %w", err)
	}
	var ours action
	sigaction(unix.SIGSEGV, nil, &ours)
	goHandler, ours.handler = ours.handler, handlerAddress()
	for signal := syscall.Signal(1); signal <= lastSignal; signal++ {
		if reserved := signal == unix.SIGURG || signal == 32 || signal == 33; !reserved {
			sigaction(signal, &ours, nil)
		}
	}
	return unix.PthreadSigmask(unix.SIG_SETMASK, &unix.Sigset_t{}, nil)
}

// Wake makes Wait return. Any goroutine may call it.
func Wake() {
	var none [unsafe.Sizeof(Signal{})]byte
	_, _ = unix.Write(pipe[1], none[:]) // a full pipe wakes it too
}

// WakeOn makes Wait return whenever a descriptor is readable. It replaces any earlier one.
func WakeOn(descriptor int) { waker = int32(descriptor) }

var waker int32 = -1

// Wait returns the signals that have come, waiting at most timeout for one.
// SIGCHLD and Wake end the wait, but are left out.
func Wait(timeout time.Duration) []Signal {
	limit := unix.NsecToTimespec(max(timeout, 0).Nanoseconds())
	_, _ = unix.Ppoll([]unix.PollFd{{Fd: int32(pipe[0]), Events: unix.POLLIN}, {Fd: waker, Events: unix.POLLIN}}, &limit, nil)
	var signals []Signal
	var buffer [128]Signal
	// The caller looks at its children next, so only later changes need another record.
	defer atomic.StoreUint32(&childPending, 0)
	for n := len(buffer); n == len(buffer); {
		size, _ := unix.Read(pipe[0], unsafe.Slice((*byte)(unsafe.Pointer(&buffer)), unsafe.Sizeof(buffer)))
		n = max(size, 0) / int(unsafe.Sizeof(Signal{}))
		for _, signal := range buffer[:n] {
			if signal.Number != 0 && signal.Number != int32(unix.SIGCHLD) {
				signals = append(signals, signal)
			}
		}
	}
	return signals
}

// Ignore drops a signal from now on.
func Ignore(signal syscall.Signal) { sigaction(signal, &action{handler: ignoreAction}, nil) }

// Suffer has the process take a signal's default action: it ends, or it stops
// and Suffer returns once it is continued. The caller must be locked to its thread.
func Suffer(signal syscall.Signal) {
	var before action
	sigaction(signal, &action{handler: defaultAction}, &before)
	_ = unix.Tgkill(unix.Getpid(), unix.Gettid(), signal)
	sigaction(signal, &before, nil)
}
