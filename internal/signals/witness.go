package signals

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/peak-profiler/peak/internal/procfs"
)

// A Witness is an idle child that tells which signals it gets. Nobody signals it by
// its id, so those were sent to a whole group or job. It ends with its parent.
type Witness struct {
	pid         uintptr
	parent      uintptr
	pipe        [2]int
	all, before uint64
	info        [128]byte
	name        [16]byte
	arguments   []byte // the command line, where the kernel reads it
}

// NewWitness must be called on a thread that lasts as long as the process.
func NewWitness() (*Witness, error) {
	w := &Witness{all: ^uint64(0), parent: uintptr(unix.Getpid())}
	// It takes another name and command line, or pkill peak would pass for a signal to the job.
	copy(w.name[:], "signal-witness")
	w.arguments = unsafe.Slice(unsafe.StringData(os.Args[0]), len(strings.Join(os.Args, " ")))
	if err := unix.Pipe2(w.pipe[:], unix.O_CLOEXEC|unix.O_NONBLOCK); err != nil {
		return nil, fmt.Errorf("creating a pipe: %w", err)
	}
	errno := w.fork()
	if _ = unix.Close(w.pipe[1]); errno != 0 {
		_ = unix.Close(w.pipe[0])
		return nil, fmt.Errorf("cannot start a process: %w", errno)
	}
	return w, nil
}

// fork must not enter the Go runtime, whose other threads the child lacks.
//
//go:nosplit
//go:norace
func (w *Witness) fork() (errno syscall.Errno) {
	_, _, _ = syscall.RawSyscall6(unix.SYS_RT_SIGPROCMASK, unix.SIG_SETMASK, uintptr(unsafe.Pointer(&w.all)), uintptr(unsafe.Pointer(&w.before)), 8, 0, 0)
	if w.pid, _, errno = syscall.RawSyscall6(unix.SYS_CLONE, uintptr(unix.SIGCHLD), 0, 0, 0, 0, 0); w.pid != 0 || errno != 0 {
		_, _, _ = syscall.RawSyscall6(unix.SYS_RT_SIGPROCMASK, unix.SIG_SETMASK, uintptr(unsafe.Pointer(&w.before)), 0, 8, 0, 0)
		return errno
	}
	_, _, _ = syscall.RawSyscall(unix.SYS_PRCTL, unix.PR_SET_PDEATHSIG, uintptr(unix.SIGKILL), 0)
	_, _, _ = syscall.RawSyscall(unix.SYS_PRCTL, unix.PR_SET_NAME, uintptr(unsafe.Pointer(&w.name)), 0)
	for i := range w.arguments {
		w.arguments[i] = w.name[min(i, len(w.name)-1)]
	}
	_, _, _ = syscall.RawSyscall(unix.SYS_DUP3, uintptr(w.pipe[1]), 0, 0)
	_, _, _ = syscall.RawSyscall(unix.SYS_CLOSE_RANGE, 1, 1<<32-1, 0)
	for {
		if parent, _, _ := syscall.RawSyscall(unix.SYS_GETPPID, 0, 0, 0); parent != w.parent {
			_, _, _ = syscall.RawSyscall(unix.SYS_EXIT_GROUP, 0, 0, 0)
		}
		_, _, errno = syscall.RawSyscall6(unix.SYS_RT_SIGTIMEDWAIT, uintptr(unsafe.Pointer(&w.all)), uintptr(unsafe.Pointer(&w.info)), 0, 8, 0, 0)
		if errno == 0 {
			_, _, _ = syscall.RawSyscall(unix.SYS_WRITE, 0, uintptr(unsafe.Pointer(&w.info)), unsafe.Sizeof(Signal{}))
		}
	}
}

// Pending tells whether the witness has a signal that it has had no time to tell of.
func (w *Witness) Pending() bool {
	status, err := procfs.ReadStatus(int(w.pid))
	return err == nil && strings.HasPrefix(status.Field("State"), "R")
}

// Take returns the signals that it has had since the last call.
func (w *Witness) Take() []Signal {
	var buffer [128]Signal
	size, _ := unix.Read(w.pipe[0], unsafe.Slice((*byte)(unsafe.Pointer(&buffer)), unsafe.Sizeof(buffer)))
	return buffer[:max(size, 0)/int(unsafe.Sizeof(Signal{}))]
}

// Close ends it.
func (w *Witness) Close() {
	_, _ = unix.Kill(int(w.pid), unix.SIGKILL), unix.Close(w.pipe[0])
	_, _ = unix.Wait4(int(w.pid), nil, 0, nil)
}
