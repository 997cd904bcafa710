package harness

import (
	"fmt"
	"os"
	"testing"

	"golang.org/x/sys/unix"
)

// StartOnTerminal starts c in a new session on a pseudo-terminal. Send then
// types, and Await reads the screen.
func (c Command) StartOnTerminal(t testing.TB) *Process {
	t.Helper()
	fd, err := unix.Open("/dev/ptmx", unix.O_RDWR|unix.O_NOCTTY|unix.O_CLOEXEC|unix.O_NONBLOCK, 0)
	Must(t, err)
	master := os.NewFile(uintptr(fd), "/dev/ptmx")
	Must(t, unix.IoctlSetPointerInt(fd, unix.TIOCSPTLCK, 0))
	Must(t, unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, &unix.Winsize{Row: 50, Col: 200}))
	number, err := unix.IoctlGetInt(fd, unix.TIOCGPTN)
	Must(t, err)
	terminal, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	Must(t, err)
	defer closeAll(terminal)

	cmd := c.prepare(t)
	cmd.SysProcAttr.Setsid, cmd.SysProcAttr.Setctty = true, true
	cmd.Stdin, cmd.Stdout, cmd.Stderr = terminal, terminal, terminal
	screen := follow(master)
	return start(t, cmd, master, screen, screen)
}
