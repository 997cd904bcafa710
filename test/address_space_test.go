package test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	h "github.com/peak-profiler/peak/test/harness"
)

func spacious(t *testing.T, commands ...string) h.Command {
	t.Helper()
	return h.Cmd(append([]string{gcc(t, "spacious.c")}, commands...)...)
}

func TestMlockallSucceedsUnderTheUsualLimit(t *testing.T) {
	t.Parallel()
	limited := func(commands ...string) h.Command {
		c := spacious(t, commands...)
		c.Wrapper = []string{"sh", "-c", `ulimit -l 8192 && exec "$@"`, "sh"}
		return c
	}
	c := limited("work=1", "lock", "work=2", "descend=1000")
	if alone := c.Run(t); !strings.Contains(alone.Stdout, "finished") {
		t.Skipf("it cannot lock its memory even alone\n%v", alone)
	}
	h.Profile(t, c)
	h.Profile(t, c, "-t", "main,work,descend").Report.ExpectCounts(t, counts{"main": 1, "work": 4, "descend": 1000})

	s := startSample(t, limited("wait", "work=1", "lock", "work=2"))
	a := attach(t, "work", s.pid)
	s.finish(t)
	a.ends(t).expectCounts(t, counts{"work": 3})
}

func TestAddressSpaceGrowsWithUse(t *testing.T) {
	t.Parallel()
	added := func(c h.Command, options ...string) float64 {
		return h.Profile(t, c, options...).Fact(t, "KiB") - c.Run(t).Fact(t, "KiB")
	}
	const first, perThread = 5120, 400 // KiB
	one, many := spacious(t, "work=1", "size"), spacious(t, "work=1", "crew=100", "size", "dismiss")
	byDefault, withTargets := added(one), added(one, "-t", "main,work")
	threadsByDefault, threadsWithTargets := added(many)-byDefault, added(many, "-t", "main,work")-withTargets
	t.Logf("KiB added: %v by default, %v with targets; for 100 threads, %v and %v more", byDefault, withTargets, threadsByDefault, threadsWithTargets)
	if byDefault > first || withTargets > first || threadsByDefault > perThread || threadsWithTargets > 100*perThread {
		t.Errorf("want at most %d KiB, and %d for each thread that calls a target", first, perThread)
	}
}

// The time of main shows that its frame has moved with the others.
func TestCallsAreTimedToTheGreatestDepth(t *testing.T) {
	t.Parallel()
	c := spacious(t, "descend=109998")
	for _, more := range [][]string{nil, {"--call-paths"}} {
		report := h.Compare(t, c, append(more, "-t", "main,descend,work")...).Report
		report.ExpectCounts(t, counts{"main": 1, "descend": 109998, "work": 1})
		for _, name := range []string{"main", "descend", "work"} {
			if expectTimed(t, report, name); !report.Row(t, name).TimeExact {
				t.Errorf("want an exact time for %s\n%v", name, report)
			}
		}
	}
}

func expectSteps(t *testing.T, report h.Report, calls uint64) {
	t.Helper()
	steps := 0
	for _, f := range report.Functions {
		if strings.HasPrefix(f.Name, "step_") {
			if steps++; f.Count != calls || !f.TimeExact {
				t.Fatalf("want %d calls, all timed, got %+v", calls, f)
			}
		}
	}
	if steps != 4096 {
		t.Errorf("want 4096 functions, got %d\n%v", steps, report)
	}
}

func TestManyTargetsComeAfterThreadsHaveCounters(t *testing.T) {
	t.Parallel()
	c := spacious(t, "crew=3", "load="+h.Library(t, "gcc", "errand.c"), "errand", "fork", "dismiss", "crew=9", "dismiss")
	expectSteps(t, h.Compare(t, c, "-t", "work,step_*").Report, 2*(1+1+3+9))
}

func TestOpenMPComesAfterThreadsHaveCounters(t *testing.T) {
	t.Parallel()
	c := spacious(t, "crew=3", "load="+h.Library(t, "gcc", "errand.c", "-fopenmp"), "errand", "dismiss")
	regions := slices.Collect(maps.Values(parallelRegions(t, h.Compare(t, c, "-t", "work").Report)))
	if len(regions) != 1 || regions[0].Count != 4 {
		t.Errorf("want one region, run 4 times, got %+v", regions)
	}
}

func TestAnIdleStubGrowsForTheNextAttach(t *testing.T) {
	t.Parallel()
	s := startSample(t, spacious(t, "load="+h.Library(t, "gcc", "errand.c"), "wait", "crew=3", "wait", "errand", "dismiss", "wait", "errand"))
	next := func() {
		s.Send("\n")
		awaitReady(t, s.Process)
	}
	a := attach(t, "work", s.pid)
	next()
	a.detach(t).expectCounts(t, counts{"work": 3})

	a = attach(t, "step_*", s.pid, "--call-paths", "--trace", "--memory")
	next()
	expectSteps(t, h.ReadReport(t, a.detach(t).folder), 2*4)

	code := h.CopyCode(t, s.pid)
	attach(t, "step_*", s.pid).kill()
	attach(t, "work", s.pid).detach(t)
	expectOriginalCode(t, code, s.pid)
	s.finish(t)
}
