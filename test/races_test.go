package test

import (
	"fmt"
	"syscall"
	"testing"

	h "github.com/peak-profiler/peak/test/harness"
)

func TestAttachWhileChildrenAreSpawned(t *testing.T) {
	each(t, []string{"vfork", "system"}, func(t *testing.T, how string) {
		s := startSample(t, h.Cmd(gcc(t, "spawner.c"), how))
		code := h.CopyCode(t, s.pid)
		for range h.Scale(15, 500) {
			attach(t, "work", s.pid, "--duration", "10ms").ends(t)
			expectOriginalCode(t, code, s.pid)
		}
		s.finish(t)
	})
}

func TestBirthsAmidEndingsAreCountedExactly(t *testing.T) {
	rounds := map[string]int{"threads-beside-children": 1000, "system-after-main": 20, "fork-then-exec": 30}
	each(t, []string{"threads-beside-children", "system-after-main", "fork-then-exec"}, func(t *testing.T, how string) {
		h.Check(t, h.Cmd(gcc(t, "births.c"), how, fmt.Sprint(rounds[how]*h.Scale(1, 20))))
	})
}

func TestAWorkerExecsAfterTheMainThreadHasExited(t *testing.T) {
	t.Parallel()
	s := startSample(t, h.Cmd(gcc(t, "late_exec.c"), gcc(t, "puppet.c")))
	a := attach(t, "work", s.pid)
	s.Send("\n")
	awaitReady(t, s.Process)
	s.do("work 7")
	s.finish(t)
	a.ends(t).expectCounts(t, counts{"work": 507})
}

// Each tick interrupts the loader's wait for the breakpoints.
func TestDlopenUnderAFastTimer(t *testing.T) {
	t.Parallel()
	library := h.Library(t, "gcc", "plugin.c", h.Testdata("many_functions.S"))
	h.Check(t, h.Cmd(gcc(t, "ticking_loader.c"), library), "-t", "plugin_work,filler_*")
}

func TestSIGTERMIsPassedOnDuringAForkStorm(t *testing.T) {
	t.Parallel()
	folder := h.Folder(t)
	p := h.Cmd(gcc(t, "fork_storm.c")).Under(t, "-o", folder, "-t", "work").Start(t)
	p.Await("~ready ")
	p.Signal(syscall.SIGTERM)
	want := p.Wait().Expect(t, h.Ending{}).Calls()
	h.ReadReport(t, folder).ExpectCounts(t, want)
}

func TestNoSignalIsLostWhenPeakIsKilled(t *testing.T) {
	t.Parallel()
	for range h.Scale(15, 500) {
		s := startSample(t, h.Cmd(gcc(t, "raiser.c")).Under(t, "-t", "work"))
		s.Signal(syscall.SIGKILL)
		s.WaitEnding()
		s.CloseStdin()
		s.Await("finished")
		s.Wait().Expect(t, h.Ending{Signal: syscall.SIGKILL})
	}
}

func TestAttachAbortsARestartableSequence(t *testing.T) {
	t.Parallel()
	for range h.Scale(3, 100) { // only the first attach to a process has it make system calls for sure
		s := startSample(t, h.Cmd(gcc(t, "restartable.c")))
		if s.SoFar().Fact(t, "registered") == 0 {
			t.Skip("this C library or kernel has no restartable sequences")
		}
		attach(t, "work", s.pid).detach(t)
		s.finish(t)
	}
}

func TestCancellingAnInterruptedWriteRunsDestructors(t *testing.T) {
	eachBuild(t, "cancelled_write.cc", []string{"g++", "g++ -static"}, checkCounts)
}
