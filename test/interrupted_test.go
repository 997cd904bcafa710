package test

import (
	"fmt"
	"runtime"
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

// interruptionNote is how the report owns up to a call that it may have cut short.
const interruptionNote = "cut a blocking system call short"

func TestAHandlerEndsAWaitThatIgnoredSignalsDoNot(t *testing.T) {
	each(t, []string{"returns", "signal_stack", "forks", "jumps", "lingers"}, func(t *testing.T, how string) {
		run := h.Check(t, h.Cmd(gcc(t, "handled_wait.c"), how))
		// On arm64 peak gives up following a long handler, and is then in doubt.
		if doubts := how == "lingers" && runtime.GOARCH == "arm64"; strings.Contains(run.Stderr, interruptionNote) != doubts {
			t.Errorf("want the note: %t\n%v", doubts, run.Result)
		}
	})
}

func TestAHandlerFromBeforeTheAttachEndsAWait(t *testing.T) {
	t.Parallel()
	s := startSample(t, h.Cmd(gcc(t, "waiting_handler.c")))
	a := attach(t, "work", s.pid)
	s.Send("\n")
	s.Await("interrupted")
	a.detach(t)
	s.finish(t)
}

// Without perf events, sampling adds stops of peak's own.
func TestOnlyHandlersCutCallsShortInAStorm(t *testing.T) {
	t.Parallel()
	c := h.Cmd(gcc(t, "storm.c"), fmt.Sprint(h.Emulated(h.Scale(200, 5000), h.Scale(60, 500))))
	c.Wrapper = []string{gcc(t, "sampled/no_perf.c")}
	if run := h.Check(t, c, "--sample"); strings.Contains(run.Stderr, interruptionNote) {
		t.Errorf("peak was in doubt\n%v", run.Result)
	}
}

func TestOnlyHandlersCutCallsShortUnderIncessantStops(t *testing.T) {
	t.Parallel()
	rounds := fmt.Sprint(h.Emulated(h.Scale(1000, 10000), h.Scale(60, 500)))
	result := h.Cmd(h.BuildGo(t, "./test/testdata/stopper"), gcc(t, "storm.c"), rounds).Run(t)
	if result.Stdout != "calls work "+rounds+"\n" || result.Stderr != "" {
		t.Errorf("want all rounds, and no doubt\n%v", result)
	}
}

func TestACallAboutToBeRestartedIsNotTakenForAShortOne(t *testing.T) {
	each(t, []string{"write", "send", "recv"}, func(t *testing.T, call string) {
		h.Check(t, h.Cmd(gcc(t, "pestered.c"), call, fmt.Sprint(h.Emulated(h.Scale(30000, 300000), h.Scale(3000, 30000)))))
	})
}

func TestACallThatWasWokenStillEndsForItsOwnReasons(t *testing.T) {
	each(t, []string{"restarting_handler", "closed_pipe", "closed_socket", "file_limit", "timeout", "stolen_signal"}, func(t *testing.T, how string) {
		h.Check(t, h.Cmd(gcc(t, "woken.c"), how))
	})
}

// On arm64, a new kernel that is denied its newer requests leaves no way to restart a call.
func TestAnInterruptionIsHiddenOrNoted(t *testing.T) {
	t.Parallel()
	c := h.Cmd(gcc(t, "blocking.c"), "epoll_wait", "150", "signals").Under(t, "-t", "work")
	c.Stdin, c.Wrapper = "\n", []string{gcc(t, "old_kernel.c")}
	result := c.Run(t)
	if hidden := strings.Contains(result.Stdout, "expired"); hidden == strings.Contains(result.Stderr, interruptionNote) {
		t.Errorf("want the note just if the wait failed\n%v", result)
	}
}
