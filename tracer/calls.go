package tracer

import (
	"time"

	"golang.org/x/sys/unix"
)

// This file has the arguments of the system calls that a stop can cut short.

type systemCall struct {
	number    uint64
	arguments [6]uint64
}

func newCall(number uint64, arguments ...uint64) systemCall {
	c := systemCall{number: number}
	copy(c.arguments[:], arguments)
	return c
}

// Flags of io_uring_enter.
const (
	ringWaits            = 1 << 0
	ringExtendedArgument = 1 << 3
	ringAbsoluteTimeout  = 1 << 5
	ringRegisteredWait   = 1 << 6
)

// forever bounds timeouts, in seconds, so that deadlines cannot overflow.
const forever = 1 << 32

func (c systemCall) mayBeCut() bool {
	_, events := c.descriptor()
	return events != 0 || c.isPlainWait() || c.number == unix.SYS_GETRANDOM
}

// isPlainWait picks the calls that fail with EINTR after a stop, other than those on files.
func (c systemCall) isPlainWait() bool {
	return c.timeoutArgument() != 0 || c.number == unix.SYS_SEMOP
}

// timeoutArgument returns the index of the argument that leads to a plain wait's timeout, or 0.
func (c systemCall) timeoutArgument() int {
	switch c.number {
	case unix.SYS_RT_SIGTIMEDWAIT:
		return 2
	case sysEpollWait, unix.SYS_EPOLL_PWAIT, unix.SYS_EPOLL_PWAIT2, unix.SYS_SEMTIMEDOP:
		return 3
	case unix.SYS_IO_GETEVENTS, unix.SYS_IO_PGETEVENTS, unix.SYS_IO_URING_ENTER:
		return 4
	}
	return 0
}

func (c systemCall) countsMilliseconds() bool {
	return c.number == sysEpollWait || c.number == unix.SYS_EPOLL_PWAIT
}

// timeout returns a plain wait's timeout, if it has one that runs from the call's start.
func (c systemCall) timeout(read func(address uint64) uint64) (time.Duration, bool) {
	index := c.timeoutArgument()
	argument := c.arguments[index]
	switch {
	case index == 0:
		return 0, false
	case c.countsMilliseconds():
		return time.Duration(int32(argument)) * time.Millisecond, int32(argument) >= 0
	case c.number == unix.SYS_IO_URING_ENTER:
		if c.arguments[3]&(ringExtendedArgument|ringAbsoluteTimeout|ringRegisteredWait) != ringExtendedArgument {
			return 0, false
		}
		argument = read(argument + 16)
	}
	if argument == 0 {
		return 0, false
	}
	seconds := read(argument)
	return time.Duration(seconds)*time.Second + time.Duration(read(argument+8)), seconds < forever
}

// descriptor returns the index of the argument that a call on a file blocks on, and what poll would wait for.
// There are no events for other calls.
func (c systemCall) descriptor() (index int, events uint64) {
	switch c.number {
	case unix.SYS_READ, unix.SYS_PREAD64, unix.SYS_READV, unix.SYS_PREADV, unix.SYS_PREADV2,
		unix.SYS_RECVFROM, unix.SYS_RECVMSG, unix.SYS_RECVMMSG, unix.SYS_ACCEPT, unix.SYS_ACCEPT4:
		return 0, unix.POLLIN
	case unix.SYS_WRITE, unix.SYS_PWRITE64, unix.SYS_WRITEV, unix.SYS_PWRITEV, unix.SYS_PWRITEV2,
		unix.SYS_SENDTO, unix.SYS_SENDMSG, unix.SYS_SENDMMSG, unix.SYS_CONNECT, unix.SYS_SENDFILE:
		return 0, unix.POLLOUT
	case unix.SYS_SPLICE, unix.SYS_COPY_FILE_RANGE:
		return 2, unix.POLLOUT
	}
	return 0, 0
}

// sizeArgument returns the index of the argument that a whole transfer returns, or 0 if there is none.
func (c systemCall) sizeArgument() int {
	switch c.number {
	case unix.SYS_GETRANDOM:
		return 1
	case unix.SYS_READ, unix.SYS_PREAD64, unix.SYS_RECVFROM, unix.SYS_RECVMMSG, unix.SYS_WRITE, unix.SYS_PWRITE64, unix.SYS_SENDTO:
		return 2
	case unix.SYS_SENDFILE:
		return 3
	case unix.SYS_SPLICE, unix.SYS_COPY_FILE_RANGE:
		return 4
	}
	return 0
}

// flags returns the MSG_ flags that a call has, or acts as if it had.
func (c systemCall) flags() uint64 {
	switch c.number {
	case unix.SYS_SENDMSG, unix.SYS_RECVMSG:
		return c.arguments[2]
	case unix.SYS_SENDTO, unix.SYS_RECVFROM, unix.SYS_SENDMMSG, unix.SYS_RECVMMSG:
		return c.arguments[3]
	case unix.SYS_PWRITEV2, unix.SYS_PREADV2:
		if c.arguments[5]&unix.RWF_NOWAIT != 0 {
			return unix.MSG_DONTWAIT
		}
	}
	return 0
}

// looksCut tells whether a stop can be the reason for a call's result.
func (c systemCall) looksCut(result int64) bool {
	switch {
	case !c.mayBeCut():
		return false
	case result < 0:
		return result == -int64(unix.EINTR) || result == restartNoHandler
	case c.number == unix.SYS_IO_URING_ENTER: // it hides an interruption behind what it has submitted
		return c.arguments[3]&ringWaits != 0 && uint32(c.arguments[2]) > 0 && uint32(result) == uint32(c.arguments[1])
	case c.number == unix.SYS_IO_GETEVENTS, c.number == unix.SYS_IO_PGETEVENTS:
		return result > 0 && result < int64(c.arguments[1])
	case c.isPlainWait(), c.number == unix.SYS_ACCEPT, c.number == unix.SYS_ACCEPT4:
		return false
	}
	size := c.sizeArgument()
	return result > 0 && (size == 0 || uint64(result) < c.arguments[size])
}
