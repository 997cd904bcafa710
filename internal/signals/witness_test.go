package signals

import (
	"os"
	"runtime"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/peak-profiler/peak/internal/procfs"
)

func TestAWitnessTellsOfSignalsAndIsNotTakenForItsParent(t *testing.T) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	w, err := NewWitness()
	if err != nil {
		t.Fatal(err)
	}
	defer w.Close()
	if err := unix.Kill(int(w.pid), unix.SIGTERM); err != nil {
		t.Fatal(err)
	}
	for err = unix.EINTR; err == unix.EINTR; {
		_, err = unix.Poll([]unix.PollFd{{Fd: int32(w.pipe[0]), Events: unix.POLLIN}}, -1)
	}
	if got := w.Take(); len(got) != 1 || got[0].Number != int32(unix.SIGTERM) || int(got[0].Sender) != os.Getpid() {
		t.Errorf("got %+v", got)
	}
	for _, file := range []string{"comm", "cmdline"} {
		text, _ := os.ReadFile(procfs.Path(int(w.pid), file))
		if got := strings.TrimRight(string(text), "\x00\n"); got != "signal-witness" {
			t.Errorf("its %s is %q", file, got)
		}
	}
}
