package test

import (
	"os"
	"strings"
	"testing"

	h "github.com/peak-profiler/peak/test/harness"
)

func TestChildrenAndNewImagesAreCountedOnce(t *testing.T) {
	ways := []string{"fork", "vfork", "exec", "exec-from-thread", "failed-exec", "posix_spawn", "system"}
	each(t, ways, func(t *testing.T, how string) {
		h.Check(t, h.Cmd(gcc(t, "family.c"), how))
		h.Check(t, h.Cmd(gcc(t, "family.c", "-static"), how))
	})
}

func TestTrapsFollowForks(t *testing.T) {
	each(t, []string{"vfork", "system"}, func(t *testing.T, how string) {
		h.Check(t, h.Cmd(gcc(t, "family.c"), how), "--breakpoint", "trap")
	})
}

func TestWrapperScripts(t *testing.T) {
	t.Parallel()
	const body = `"$1" | cat; env -i "$1"; timeout 600 "$1"; exec "$1"` + "\n"
	program, dir := gcc(t, "basic.c"), h.Dir(t)
	targets := []string{"-t", "basic!main,work,set_up,tear_down"}
	h.Check(t, h.Cmd(h.WriteFile(t, dir, "wrapper", "#!/bin/sh\n"+body), program), targets...)

	// With no "#!" it goes to sh, as from a shell or from execvp.
	bare := h.Cmd(h.WriteFile(t, dir, "bare", body), program)
	bare.Wrapper = []string{"env"}
	h.Check(t, bare, targets...)
}

func TestTheCostOfAScriptAddsUpItsPrograms(t *testing.T) {
	t.Parallel()
	report := h.Profile(t, h.Cmd("sh", "-c", `for i in 1 2 3 4 5 6 7 8; do "$0"; done`, gcc(t, "basic.c")), "-t", "work").Report
	var run struct {
		Elapsed float64 `json:"elapsed_s"`
	}
	if report.Decode(t, &run); report.Cost.Share*run.Elapsed < report.Cost.Paused*0.999 {
		t.Errorf("the share leaves pauses out\n%v", report)
	}
}

func TestASetuidProgramKeepsItsPrivilege(t *testing.T) {
	requireRoot(t)
	each(t, []string{"named", "descendant"}, func(t *testing.T, how string) {
		const owner = h.Nobody - 1 // any other user shows it, and is safer than root
		program := h.Copy(t, gcc(t, "privileged.c"), h.Dir(t), "launcher")
		h.Must(t, os.Chown(program, owner, owner))
		h.Must(t, os.Chmod(program, 0o755|os.ModeSetuid))
		c := h.Cmd(program, "kept")
		if how == "descendant" {
			c = h.Cmd("sh", "-c", `"$0" kept; "$1"; exit`, program, gcc(t, "basic.c"))
		}
		if !strings.HasPrefix(c.Output(t), "uid 65534 euid 65533 ") {
			t.Skip("setuid has no effect here, as under nosuid or no_new_privs")
		}
		run := h.Compare(t, c, "-t", "work")
		run.Says(t, "set-?uid|set-user")
		if how == "descendant" {
			expectGap(t, run.Report, "work", run.Calls()["work"], "setuid")
		}
	})
}

func TestADescendantThatOutlivesTheProgramIsLeftRunning(t *testing.T) {
	each(t, []string{"jump", "trap"}, func(t *testing.T, kind string) {
		folder := h.Folder(t)
		s := startSample(t, h.Cmd(gcc(t, "family.c"), "outlive").Under(t, "-o", folder, "-t", "work", "--overhead", "off", "--breakpoint", kind))
		s.WaitEnding()
		if tracer := h.Status(t, s.pid, "TracerPid"); tracer != "0" {
			t.Errorf("it is still traced, by %s", tracer)
		}
		s.Send("\n")
		s.Await("outlived")
		s.Wait().Expect(t, h.Ending{})
		expectGap(t, h.ReadReport(t, folder), "work", 1007, "outlived the program")
	})
}

func TestThousandsOfShortThreads(t *testing.T) {
	t.Parallel()
	run := h.Check(t, h.Cmd(gcc(t, "short_threads.c"), h.Scale("4000", "100000")))
	// A page kept for each ended thread would come to 14 MiB.
	if growth := run.Fact(t, "growth-kib"); growth > 4096 {
		t.Errorf("the program grew by %g KiB", growth)
	}
}

func TestTheMainThreadExitsFirst(t *testing.T) {
	t.Parallel()
	c := h.Cmd(gcc(t, "main_exits.c"), plugin(t))
	c.Ends.Status = 3
	h.Check(t, c)
}
