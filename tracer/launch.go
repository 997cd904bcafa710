package tracer

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// Why a program could not be started.
var (
	ErrNotFound      = errors.New("not found")
	ErrNotExecutable = errors.New("not executable")
)

// A Command is a program to launch. It gets the caller's descriptors, limits and affinity.
type Command struct {
	Args, Env []string
	// The signals that the program starts with ignored and blocked, as bit masks.
	Ignored, Blocked uint64
}

// Launch starts a program, found as a shell would. Its first event is Executed.
func (t *Tracer) Launch(c Command) (*Thread, error) {
	path, err := findProgram(c.Args[0])
	if err != nil {
		return nil, err
	}
	ch, err := newChild(path, c)
	if err != nil {
		return nil, err
	}
	pid, errno := ch.fork()
	_, _ = unix.Close(ch.start[0]), unix.Close(ch.failure[1])
	defer func() { _, _ = unix.Close(ch.start[1]), unix.Close(ch.failure[0]) }()
	if errno != 0 {
		return nil, fmt.Errorf("cannot start a process: %w", errno)
	}
	if err := ptrace(unix.PTRACE_SEIZE, pid, 0, options); err != nil {
		err = explainDenial(pid, err, true)
		_ = unix.Kill(pid, unix.SIGKILL)
		_, _ = unix.Wait4(pid, nil, 0, nil)
		return nil, err
	}
	th := t.add(pid, pid)
	t.child = pid
	_, _ = unix.Write(ch.start[1], []byte{1})
	for th.state != exiting && t.collect(0) {
		if len(t.queue) == 0 || th.state == exiting {
			continue
		}
		if t.queue[len(t.queue)-1].Kind == Executed {
			return th, nil
		}
		_, _ = t.Poll() // a signal that came before the exec
		th.Resume()
	}
	if err := ch.execFailure(path); err != nil {
		return nil, err
	}
	return th, nil // killed; the events say how
}

func findProgram(name string) (string, error) {
	candidates := []string{name}
	if !strings.Contains(name, "/") && name != "" {
		search, set := os.LookupEnv("PATH")
		if !set {
			search = "/bin:/usr/bin"
		}
		candidates = nil
		for _, dir := range strings.Split(search, string(filepath.ListSeparator)) {
			candidates = append(candidates, cmp.Or(dir, ".")+"/"+name)
		}
	}
	failure := fmt.Errorf("%s: %w; check the name and PATH", name, ErrNotFound)
	if _, err := os.Stat(name); err == nil && !strings.Contains(name, "/") {
		failure = fmt.Errorf("%s: %w in PATH; for the file in this folder, write ./%[1]s", name, ErrNotFound)
	}
	for _, path := range candidates {
		info, err := os.Stat(path)
		switch {
		case err != nil && (len(candidates) > 1 || !errors.Is(err, os.ErrPermission)):
		case err != nil:
			failure = fmt.Errorf("%w: %w", ErrNotExecutable, err)
		case info.IsDir():
			failure = fmt.Errorf("%s: %w: it is a folder", path, ErrNotExecutable)
		case unix.Access(path, unix.X_OK) != nil:
			failure = fmt.Errorf("%s: %w: permission denied; try chmod +x", path, ErrNotExecutable)
		default:
			return path, nil
		}
	}
	return "", failure
}
