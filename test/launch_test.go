package test

import (
	"fmt"
	"path/filepath"
	"testing"

	h "github.com/peak-profiler/peak/test/harness"
)

var linkings = []string{
	"gcc -fPIE -pie", "gcc -fno-PIE -no-pie", "gcc -static", "gcc -fPIE -static-pie", "gcc -O0",
	"clang", "clang -static", "musl-gcc", "musl-gcc -static",
}

func TestEveryLinkingIsTimedFromTheFirstConstructor(t *testing.T) {
	eachBuild(t, "basic.c", linkings, func(t *testing.T, program string) {
		run := h.Check(t, h.Cmd(program))
		for name := range run.Calls() {
			expectTimed(t, run.Report, name)
			if f := run.Report.Row(t, name); !f.TimeExact || f.Unfinished != 0 || f.Module != "basic" {
				t.Errorf("%s: want exact times, no unfinished call, and the module basic\n%v", name, run.Report)
			}
		}
	})
}

func TestBreakpointKinds(t *testing.T) {
	each(t, []string{"jump", "trap"}, func(t *testing.T, kind string) {
		run := h.Check(t, h.Cmd(gcc(t, "threads.c"), "4", "100"), "--breakpoint", kind)
		expectTimed(t, run.Report, "work")
		if got := run.Report.Row(t, "work").Breakpoint; got != kind {
			t.Errorf("breakpoint %q, want %q", got, kind)
		}
	})
}

func TestEachThreadHasItsOwnCount(t *testing.T) {
	each(t, []string{"2", "100"}, func(t *testing.T, threads string) {
		run := h.Check(t, h.Cmd(gcc(t, "threads.c"), threads, "500"))
		shares := run.Report.Row(t, "work").Threads
		if fmt.Sprint(len(shares)) != threads {
			t.Errorf("detail for %d threads, want %s", len(shares), threads)
		}
		for _, share := range shares {
			if want := run.Fact(t, fmt.Sprint("thread-", share.TID)); float64(share.Count) != want {
				t.Errorf("thread %d: %d calls, want %g", share.TID, share.Count, want)
			}
		}
	})
}

func TestInclusiveAndExclusiveTime(t *testing.T) {
	each(t, []string{"default clock", "system clock", "trap"}, func(t *testing.T, variant string) {
		options := map[string][]string{"system clock": {"--clock", "system"}, "trap": {"--breakpoint", "trap"}}
		run := h.Check(t, h.Cmd(gcc(t, "nesting.c")), options[variant]...)
		inner, outer, recurse := run.Report.Row(t, "inner"), run.Report.Row(t, "outer"), run.Report.Row(t, "recurse")
		expectBetween(t, run, "inner", inner.Total)
		expectBetween(t, run, "inner", inner.Exclusive)
		expectBetween(t, run, "outer", outer.Total)
		expectBetween(t, run, "outer", outer.CallMax)
		expectBetween(t, run, "outer-own", outer.Exclusive)
		expectBetween(t, run, "recurse", recurse.Total) // not ten times that
		expectBetween(t, run, "recurse", recurse.Exclusive)
		expectBetween(t, run, "recurse", recurse.CallMin)
	})
}

func TestACallNeedsNoSystemCallAndNoStop(t *testing.T) {
	t.Parallel()
	run := h.Check(t, h.Cmd(gcc(t, "no_kernel.c")))
	expectTimed(t, run.Report, "work")
}

func TestExitStatusIsTheProgramsOwn(t *testing.T) {
	each(t, []string{"1", "42", "125", "255"}, func(t *testing.T, status string) {
		c := h.Cmd(gcc(t, "basic.c"), status)
		_, err := fmt.Sscan(status, &c.Ends.Status)
		h.Must(t, err)
		h.Check(t, c)
	})
}

func TestFailuresBeforeTheStart(t *testing.T) {
	t.Parallel()
	program, dir := gcc(t, "basic.c"), h.Dir(t)
	absent := filepath.Join(dir, "absent")
	for name, test := range map[string]struct {
		args   []string
		status int
		says   string
	}{
		"unknown flag":      {[]string{"--no-such-flag", "--", program}, 125, "no-such-flag"},
		"bad overhead":      {[]string{"--overhead", "lots", "--", program}, 125, "overhead"},
		"bad breakpoint":    {[]string{"--breakpoint", "hop", "--", program}, 125, "breakpoint"},
		"unknown group":     {[]string{"-g", "BLASS", "--", program}, 125, "BLASS"},
		"no target file":    {[]string{"--target-file", absent, "--", program}, 125, "absent"},
		"no program":        {[]string{"-t", "work"}, 125, "program"},
		"a directory":       {[]string{"-t", "work", "--", dir}, 126, filepath.Base(dir)},
		"not executable":    {[]string{"-t", "work", "--", "/etc/passwd"}, 126, "passwd"},
		"no such file":      {[]string{"-t", "work", "--", absent}, 127, "absent"},
		"not found in PATH": {[]string{"-t", "work", "--", "no-such-program"}, 127, "no-such-program"},
	} {
		t.Run(name, func(t *testing.T) {
			result := h.PeakCmd(t, append([]string{"run"}, test.args...)...).Run(t).Expect(t, h.Ending{Status: test.status})
			result.Says(t, test.says)
			if result.Stdout != "" {
				t.Errorf("want nothing on stdout\n%v", result)
			}
		})
	}
}
