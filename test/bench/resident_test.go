package bench

import (
	"regexp"
	"strconv"
	"testing"

	h "github.com/peak-profiler/peak/test/harness"
)

// BenchmarkRankMemory reports peak's own largest resident set in a job of LAMMPS: on
// rank 0, which merges, and on the worst of the others.
func BenchmarkRankMemory(b *testing.B) {
	bePatient(b)
	const ranks = 4
	l, melt := h.NewLauncher(b, "openmpi"), h.Cmd(longMelt(b, 2000).Argv...)
	measure := func(name string, options ...string) {
		b.Run(name, func(b *testing.B) {
			rank := melt.Under(b, options...).In(h.Dir(b))
			rank.Wrapper = []string{h.Compile(b, "gcc", "bench/resident.c")}
			output := l.Launch(b, ranks, rank).Output(b)
			figures := regexp.MustCompile(`~resident (\d+) (\d+)`).FindAllStringSubmatch(output, -1)
			if len(figures) != ranks {
				b.Fatalf("not every rank has a figure:\n%s", output)
			}
			largest := map[bool]float64{} // by whether it is rank 0
			for _, f := range figures {
				kib, _ := strconv.ParseFloat(f[2], 64)
				largest[f[1] == "0"] = max(largest[f[1] == "0"], kib/1024)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(largest[true], "MiB/rank-0")
			b.ReportMetric(largest[false], "MiB/other-ranks")
		})
	}
	measure("no options")
	measure("one target", "-t", "PairLJCut::compute")
}
