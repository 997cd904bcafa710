package test

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	h "github.com/peak-profiler/peak/test/harness"
)

// peak restarts the calls that its own stops have interrupted, and must not restart these.
func TestBlockingCallsEndAsTheyWouldAlone(t *testing.T) {
	each(t, []string{"epoll_wait", "read", "pause", "nanosleep"}, func(t *testing.T, call string) {
		s := startSample(t, h.Cmd(gcc(t, "interrupted.c"), call))
		blocked := func() string {
			var number string
			h.Eventually(t, "it blocks", func() bool {
				number, _, _ = strings.Cut(h.ReadFile(t, fmt.Sprintf("/proc/%d/syscall", s.pid)), " ")
				return strings.Contains(h.Status(t, s.pid, "State"), "sleeping") && strings.TrimSpace(number) != "running"
			})
			return number
		}
		block := func() { s.Send("\n"); s.Await("blocking"); blocked() }
		interrupt := func() { s.Signal(syscall.SIGUSR1); s.Await("interrupted") }

		block()
		a := attach(t, "work", s.pid)
		if number := blocked(); call == "nanosleep" && number != fmt.Sprint(syscall.SYS_RESTART_SYSCALL) {
			t.Errorf("the sleep has begun anew, as system call %s", number)
		}
		interrupt()
		block()
		interrupt()
		a.detach(t)
		s.finish(t)
	})
}
