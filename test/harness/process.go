package harness

import (
	"errors"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A Process is a started Command. Its process group is killed when the test ends.
type Process struct {
	PID int

	t              testing.TB
	argv           []string
	stdin          *os.File
	stdout, stderr *stream
	ended          chan struct{}
	ending         Ending
}

// Start starts c with pipes for stdin, stdout and stderr.
func (c Command) Start(t testing.TB) *Process {
	t.Helper()
	cmd := c.prepare(t)
	cmd.SysProcAttr.Setpgid = true
	childIn, stdin := pipe(t)
	stdout, childOut := pipe(t)
	stderr, childErr := pipe(t)
	defer closeAll(childIn, childOut, childErr)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = childIn, childOut, childErr
	return start(t, cmd, stdin, follow(stdout), follow(stderr))
}

func start(t testing.TB, cmd *exec.Cmd, stdin *os.File, stdout, stderr *stream) *Process {
	t.Helper()
	Must(t, cmd.Start())
	p := &Process{
		PID: cmd.Process.Pid, t: t, argv: cmd.Args,
		stdin: stdin, stdout: stdout, stderr: stderr, ended: make(chan struct{}),
	}
	go func() {
		p.ending = peekEnding(p.PID)
		close(p.ended)
	}()
	t.Cleanup(func() {
		// The leader is not reaped yet, so the group's id is still ours.
		_ = syscall.Kill(-p.PID, syscall.SIGKILL)
		p.CloseStdin()
		select {
		case <-p.ended:
			_ = cmd.Wait()
		case <-time.After(Patience()):
			t.Errorf("%q outlived SIGKILL", p.argv)
		}
	})
	return p
}

// peekEnding waits for a child to end, and leaves it a zombie.
func peekEnding(pid int) Ending {
	const cldExited, statusOffset = 1, 24 // of siginfo_t on 64-bit Linux
	var info unix.Siginfo
	var err error = unix.EINTR
	for errors.Is(err, unix.EINTR) {
		err = unix.Waitid(unix.P_PID, pid, &info, unix.WEXITED|unix.WNOWAIT, nil)
	}
	if err != nil {
		return Ending{Status: -1}
	}
	status := int(*(*int32)(unsafe.Add(unsafe.Pointer(&info), statusOffset)))
	if info.Code == cldExited {
		return Ending{Status: status}
	}
	return Ending{Signal: syscall.Signal(status)}
}

func pipe(t testing.TB) (r, w *os.File) {
	t.Helper()
	r, w, err := os.Pipe()
	Must(t, err)
	return r, w
}

func closeAll(files ...*os.File) {
	for _, f := range files {
		_ = f.Close()
	}
}

// Send writes to the process's stdin.
func (p *Process) Send(text string) {
	p.t.Helper()
	_ = p.stdin.SetWriteDeadline(time.Now().Add(Patience()))
	if _, err := p.stdin.WriteString(text); err != nil {
		p.t.Fatalf("sending %q: %v\n%v", text, err, p.SoFar())
	}
}

// CloseStdin gives the process an end of file.
func (p *Process) CloseStdin() {
	closeAll(p.stdin)
}

// Await reads stdout up to the next line that holds text, and returns what
// follows text on that line.
func (p *Process) Await(text string) string {
	p.t.Helper()
	return p.await(p.stdout, text)
}

// AwaitStderr is Await for stderr.
func (p *Process) AwaitStderr(text string) string {
	p.t.Helper()
	return p.await(p.stderr, text)
}

func (p *Process) await(s *stream, text string) string {
	p.t.Helper()
	rest, err := s.next(text)
	if err != nil {
		p.t.Fatalf("waiting for %q: %v\n%v", text, err, p.SoFar())
	}
	return strings.TrimSpace(rest)
}

// Signal sends a signal to the process alone.
func (p *Process) Signal(signal syscall.Signal) {
	p.t.Helper()
	Must(p.t, syscall.Kill(p.PID, signal))
}

// SignalGroup sends a signal to the process and its descendants, as a batch system does.
func (p *Process) SignalGroup(signal syscall.Signal) {
	p.t.Helper()
	Must(p.t, syscall.Kill(-p.PID, signal))
}

// Ended reports whether the process has ended.
func (p *Process) Ended() bool {
	select {
	case <-p.ended:
		return true
	default:
		return false
	}
}

// WaitEnding waits for the process, but not for descendants that hold its pipes.
func (p *Process) WaitEnding() Ending {
	p.t.Helper()
	select {
	case <-p.ended:
	case <-time.After(Patience()):
		p.t.Fatalf("still running after %v\n%v", Patience(), p.SoFar())
	}
	return p.ending
}

// Wait waits for the process, and for the end of its output.
func (p *Process) Wait() Result {
	p.t.Helper()
	p.WaitEnding()
	if err := errors.Join(p.stdout.drain(), p.stderr.drain()); err != nil {
		p.t.Fatalf("it ended, but its output stays open: %v\n%v", err, p.SoFar())
	}
	p.CloseStdin()
	return p.SoFar()
}

// SoFar returns the output so far, and the ending if there is one yet.
func (p *Process) SoFar() Result {
	r := Result{Argv: p.argv, Stdout: p.stdout.String(), Stderr: p.stderr.String(), running: !p.Ended()}
	if !r.running {
		r.Ending = p.ending
	}
	return r
}
