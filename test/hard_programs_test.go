package test

import (
	"path"
	"strings"
	"testing"

	h "github.com/peak-profiler/peak/test/harness"
)

// The samples that are hard on breakpoints are as hard on sampling and on the allocator's hooks.
func TestHardProgramsRunAsTheyDoAlone(t *testing.T) {
	t.Parallel()
	cxx := func(source string, flags ...string) string { return h.Compile(t, "g++", source, flags...) }
	noPerf := gcc(t, "sampled/no_perf.c")
	for _, c := range []h.Command{
		h.Cmd(cxx("exceptions.cc")), h.Cmd(cxx("thread_exit.cc", "-static")), h.Cmd(cxx("cancelled_write.cc")),
		h.Cmd(gcc(t, "backtrace.c")), h.Cmd(gcc(t, "longjmp.c")), h.Cmd(gcc(t, "coroutines.c"), "thread"),
		h.Cmd(gcc(t, "deep.c")), h.Cmd(gcc(t, "sigtrap.c")), h.Cmd(gcc(t, "handlers.c"), "timer", "high"),
		h.Cmd(gcc(t, "blocking.c"), "epoll_wait", "150", "signals"), h.Cmd(gcc(t, "short_threads.c"), "200"),
		h.Cmd(gcc(t, "family.c"), "system"), h.Cmd(gcc(t, "family.c"), "exec-from-thread"), h.Cmd(gcc(t, "births.c"), "fork-then-exec", "20"),
		h.Cmd(gcc(t, "daemonic.c"), plugin(t)), h.Cmd(gcc(t, "loader.c"), "reload", plugin(t)),
	} {
		t.Run(path.Base(c.Argv[0]), func(t *testing.T) {
			t.Parallel()
			alone := c.Run(t).Expect(t, h.Ending{})
			stopped := c
			stopped.Wrapper = []string{noPerf}
			for way, run := range map[string]h.Run{"by default": h.Profile(t, c), "with timers": h.Profile(t, stopped), "with --memory": h.Profile(t, c, "--memory")} {
				if run.Stable() != alone.Stable() || strings.Contains(run.Stderr, "not profiled") {
					t.Errorf("%s\n%v\n=== alone\n%s", way, run.Result, alone.Stdout)
				}
			}
		})
	}
}
