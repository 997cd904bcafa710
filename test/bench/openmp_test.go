package bench

import (
	"slices"
	"testing"

	h "github.com/peak-profiler/peak/test/harness"
)

// BenchmarkOpenMPRegion reports what measuring adds to the shortest region that there can be.
func BenchmarkOpenMPRegion(b *testing.B) {
	for _, build := range [][2]string{{"libgomp", "gcc"}, {"libomp", "clang"}} {
		for _, threads := range []string{"1", "2"} {
			b.Run(build[0]+"/threads="+threads, func(b *testing.B) {
				c := h.Cmd(h.Compile(b, build[1], "bench/regions.c", "-fopenmp"), threads)
				var bare, measured []float64
				for range 5 {
					bare = append(bare, c.Run(b).Expect(b, h.Ending{}).Fact(b, "ns"))
					measured = append(measured, c.Under(b, "-t", "main", "--overhead", "off").Run(b).Expect(b, h.Ending{}).Fact(b, "ns"))
				}
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(slices.Min(measured)-slices.Min(bare), "ns/added")
				b.ReportMetric(slices.Min(measured)/slices.Min(bare), "measured/bare")
			})
		}
	}
}
