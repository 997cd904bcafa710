package test

import (
	"fmt"
	"strings"
	"testing"

	h "github.com/peak-profiler/peak/test/harness"
)

func TestAttachAfterTheCodeHasMoved(t *testing.T) {
	// Without separate code the header moves too.
	builds := []string{"gcc -Wl,-z,separate-code", "gcc -Wl,-z,noseparate-code", "gcc -static -Wl,-z,noseparate-code"}
	eachBuild(t, "puppet.c", builds, func(t *testing.T, program string) {
		for _, to := range []string{"anonymous", "file"} {
			s := startSample(t, h.Cmd(program))
			s.do("move " + to)
			for range 2 {
				a := attach(t, "work", s.pid)
				s.do("work 1000", "fork 3")
				a.detach(t).expectCounts(t, counts{"work": 1003})
			}
			s.do("work 1")
			s.finish(t)
		}
	})
}

func TestMovedCodeStaysMeasuredWhenALibraryComes(t *testing.T) {
	eachBuild(t, "puppet.c", []string{"gcc -Wl,-z,separate-code", "gcc -Wl,-z,noseparate-code"}, func(t *testing.T, program string) {
		s := startSample(t, h.Cmd(program))
		a := attach(t, "work", s.pid)
		s.do("work 10", "move file", "dlopen "+plugin(t), "work 100")
		a.detach(t).expectCounts(t, counts{"work": 110})
		s.do("work 1")
		s.finish(t)
	})
}

func TestMovedCodeIsSampledByName(t *testing.T) {
	t.Parallel()
	s, folder := startSample(t, puppet(t)), h.Folder(t)
	s.do("move anonymous")
	p := h.PeakCmd(t, "attach", "-o", folder, fmt.Sprint(s.pid)).Start(t)
	p.AwaitStderr("attached to")
	h.Eventually(t, "a sample falls in brief", func() bool {
		s.do("brief 300000")
		report, _ := h.TryReport(t, folder)
		return strings.Contains(report.String(), `"brief"`)
	})
	attachment{p, folder}.detach(t)
	s.finish(t)
}

func TestCodeInSharedMemoryIsLeftAlone(t *testing.T) {
	t.Parallel()
	s := startSample(t, puppet(t))
	s.do("move shared")
	a := attach(t, "work", s.pid)
	s.do("work 10")
	if report := h.ReadReport(t, a.detach(t).folder); !strings.Contains(fmt.Sprint(report.Notes), "no function of puppet is measured") {
		t.Errorf("want a note\n%v", report)
	}
	s.finish(t)
}
