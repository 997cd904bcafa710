package tracer

import (
	"fmt"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Start is Launch without tracing; the caller waits for the process. prepare is
// called when that exists and has yet to execute the program, and can call it off.
func Start(c Command, prepare func(pid int, program string) error) (pid int, err error) {
	path, err := findProgram(c.Args[0])
	if err != nil {
		return 0, err
	}
	ch, err := newChild(path, c)
	if err != nil {
		return 0, err
	}
	pid, errno := ch.fork()
	_, _ = unix.Close(ch.start[0]), unix.Close(ch.failure[1])
	defer func() { _, _ = unix.Close(ch.start[1]), unix.Close(ch.failure[0]) }()
	if errno != 0 {
		return 0, fmt.Errorf("cannot start a process: %w", errno)
	}
	if err = prepare(pid, path); err != nil {
		_ = unix.Kill(pid, unix.SIGKILL)
	} else {
		_, _ = unix.Write(ch.start[1], []byte{1})
		err = ch.execFailure(path)
	}
	if err != nil {
		_, _ = unix.Wait4(pid, nil, 0, nil)
	}
	return pid, err
}

// execFailure waits for the child to execute its program, or to end.
func (ch *child) execFailure(path string) error {
	var errno syscall.Errno
	if n, _ := unix.Read(ch.failure[0], unsafe.Slice((*byte)(unsafe.Pointer(&errno)), 8)); n <= 0 {
		return nil
	}
	if errno == unix.ENOENT {
		return fmt.Errorf("%s: its interpreter or loader was %w; check its first line, or run it on the system it was built for", path, ErrNotFound)
	}
	return fmt.Errorf("%s: %w: %w", path, ErrNotExecutable, errno)
}
