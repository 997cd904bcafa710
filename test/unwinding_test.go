package test

import (
	"testing"

	h "github.com/peak-profiler/peak/test/harness"
)

var gnuUnwinders = []string{"g++", "g++ -static-libgcc -static-libstdc++", "g++ -static", "g++ -fPIE -static-pie", "clang++"}

func TestExceptionsPassThroughTargets(t *testing.T) {
	llvm := []string{"clang++ -stdlib=libc++", "clang++ -stdlib=libc++ -nostdlib++ -l:libc++.a -l:libc++abi.a -l:libunwind.a"}
	eachBuild(t, "exceptions.cc", append(llvm, gnuUnwinders...), checkCounts)
}

func TestThreadExitAndCancelRunDestructors(t *testing.T) {
	eachBuild(t, "thread_exit.cc", []string{"g++", "g++ -static", "clang++"}, checkCounts)
}

func TestTheUnwinderItselfMayBeATarget(t *testing.T) {
	t.Parallel()
	run := h.Check(t, h.Cmd(h.Compile(t, "g++", "exceptions.cc")),
		"-t", "thrower,passer,rethrower,catcher,libgcc_s*!*,libstdc++*!*,_dl_find_object")
	run.Report.ExpectCounts(t, counts{"__cxa_throw": 500, "__cxa_rethrow": 500}) // every other of 1000 rounds
}

func TestBacktraceSeesTheSameFrames(t *testing.T) {
	eachBuild(t, "backtrace.c", []string{"gcc", "gcc -static", "clang"}, checkCounts)
}

func TestLongjmp(t *testing.T) {
	eachBuild(t, "longjmp.c", []string{"gcc", "gcc -D_FORTIFY_SOURCE=2", "clang"}, func(t *testing.T, program string) {
		run := h.Check(t, h.Cmd(program))
		expectTimed(t, run.Report, "work") // the abandoned calls have used nothing up
		if f := run.Report.Row(t, "lander"); f.Unfinished != 0 || f.CallMax == nil {
			t.Errorf("lander returned, but is not finished\n%v", run.Report)
		}
	})
}

func TestTimeUpToANonLocalExitIsAttributed(t *testing.T) {
	each(t, []string{"throw", "longjmp", "pthread_exit"}, func(t *testing.T, route string) {
		run := h.Check(t, h.Cmd(h.Compile(t, "g++", "left_early.cc"), route))
		expectBetween(t, run, "leaver", run.Report.Row(t, "leaver").Total)
	})
}

func TestCoroutinesFinishOutOfOrder(t *testing.T) {
	eachBuild(t, "coroutines.c", bothCompilers, func(t *testing.T, program string) {
		h.Check(t, h.Cmd(program, "same"))
		h.Check(t, h.Cmd(program, "thread"))
	})
}
