package bench

import (
	"slices"
	"testing"

	h "github.com/peak-profiler/peak/test/harness"
)

// BenchmarkHookLoops runs programs that do nothing but call MPI or OpenMP. It reports the share of
// the run that peak has taken and the share that its cost line gives: under the default cap for
// ten seconds, and with every call timed for two.
func BenchmarkHookLoops(b *testing.B) {
	for _, mpi := range []string{"openmpi", "mpich"} {
		for _, kind := range []string{"polls", "tests", "ranks", "collectives", "messages", "persistent"} {
			b.Run(mpi+"/"+kind, func(b *testing.B) {
				hookLoop(b, h.Cmd(h.NewLauncher(b, mpi).Compile(b, "mpi/hot.c"), kind).With(h.LoneRank...), false)
			})
		}
	}
	for _, build := range [][2]string{{"libgomp", "gcc"}, {"libomp", "clang"}} {
		for _, kind := range []string{"regions", "barriers", "tasks"} {
			for _, threads := range []string{"1", "2"} {
				b.Run(build[0]+"/"+kind+threads, func(b *testing.B) {
					hookLoop(b, h.Cmd(h.Compile(b, build[1], "hot_regions.c", "-fopenmp"), kind, threads), threads != "1")
				})
			}
		}
	}
}

func hookLoop(b *testing.B, c h.Command, needsCores bool) {
	measure := func(label, seconds string, options ...string) {
		loop, clock := c, "processor"
		loop.Argv = append(slices.Clone(c.Argv), seconds)
		var alone h.Result
		var run h.Run
		if needsCores { // and so a machine that is quiet
			alone, run, clock = loop.Run(b).Expect(b, h.Ending{}), h.Profile(b, loop, options...), "seconds"
		} else {
			contest := sideBySide(b, loop, options...)
			alone, run = contest.results[0], h.Run{Result: contest.results[1], Report: contest.report}
		}
		pace := func(r h.Result) float64 { return r.Fact(b, "rounds") / r.Fact(b, clock) }
		running := 1 - run.Report.Cost.Paused/run.Fact(b, "seconds")
		b.ReportMetric(100*(1-running*pace(run.Result)/pace(alone)), "%/"+label)
		b.ReportMetric(100*run.Report.Cost.Share, "%/"+label+"-said")
	}
	b.ReportMetric(0, "ns/op")
	measure("capped", "10")
	measure("timed", "2", "--overhead", "off", "-t", "main")
}
