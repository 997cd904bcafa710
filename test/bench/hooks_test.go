package bench

import (
	"fmt"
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
	lasting := func(argument string) h.Command {
		with := c
		with.Argv = append(c.Argv[:len(c.Argv):len(c.Argv)], argument)
		return with
	}
	trial := lasting("0.5").Run(b).Expect(b, h.Ending{})
	rate := trial.Fact(b, "rounds") / trial.Fact(b, "seconds")
	measure := func(label string, length float64, options ...string) {
		var share float64
		var report h.Report
		if needsCores {
			loop := lasting(fmt.Sprintf("%.0fx", rate*length))
			alone, run := loop.Run(b).Expect(b, h.Ending{}), h.Profile(b, loop, options...)
			share, report = 1-alone.Fact(b, "seconds")/run.Fact(b, "seconds"), run.Report
		} else {
			contest := sideBySide(b, lasting(fmt.Sprintf("%.0fx", rate*length/2)), options...) // each has half of a core
			share, report = 1-contest.alone/contest.profiled, contest.report
		}
		var whole struct {
			Elapsed float64 `json:"elapsed_s"`
		}
		report.Decode(b, &whole)
		b.ReportMetric(100*(share+(1-share)*report.Cost.Paused/whole.Elapsed), "%/"+label)
		b.ReportMetric(100*report.Cost.Share, "%/"+label+"-said")
	}
	b.ReportMetric(0, "ns/op")
	measure("capped", 10)
	measure("timed", 2, "--overhead", "off", "-t", "main")
}
