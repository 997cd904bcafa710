package tracer

import (
	"fmt"
	"os"
	"runtime"

	"golang.org/x/sys/unix"

	"github.com/peak-profiler/peak/internal/procfs"
)

func blockedIn(tid int) (number int64, first uint64, ok bool) {
	text, _ := os.ReadFile(procfs.Path(tid, "syscall"))
	_, err := fmt.Sscan(string(text), &number, &first)
	return number, first, err == nil && number >= 0
}

// Disturbs tells whether a stop could be noticed.
func Disturbs(tid int) bool {
	number, _, ok := blockedIn(tid)
	switch number {
	case unix.SYS_FUTEX, unix.SYS_NANOSLEEP, unix.SYS_CLOCK_NANOSLEEP, unix.SYS_READ, unix.SYS_WAIT4, unix.SYS_PPOLL, unix.SYS_RESTART_SYSCALL, 7, 34:
		return false
	}
	return ok
}

// InVfork tells whether the thread waits for a vfork child.
func InVfork(tid int) bool {
	number, first, ok := blockedIn(tid)
	return ok && (runtime.GOARCH == "amd64" && number == 58 || number == unix.SYS_CLONE3 || number == unix.SYS_CLONE && first&unix.CLONE_VFORK != 0)
}
