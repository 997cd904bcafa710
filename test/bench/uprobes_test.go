package bench

import (
	"os"
	"testing"

	h "github.com/peak-profiler/peak/test/harness"
)

// BenchmarkUprobe reports what timing a call adds with uprobes, beside a jump and beside what peak says it adds.
func BenchmarkUprobe(b *testing.B) {
	if os.Geteuid() != 0 {
		b.Skip("uprobes need root")
	}
	program := h.Compile(b, "gcc", "bench/calls.c")
	c := h.Cmd(program, "1", "2000", "plain")
	c.Root = true
	bare := c.Run(b).Expect(b, h.Ending{}).Fact(b, "ns")
	jump := h.Profile(b, c, "-t", "small", "--overhead", "off").Fact(b, "ns") - bare
	run := h.Profile(b, c, "-t", "small", "--overhead", "off", "--breakpoint", "uprobe")
	probed := run.Fact(b, "ns") - bare
	stated := run.Report.Cost.Calls * 1e9 / float64(run.Report.Count("small"))

	b.ReportMetric(0, "ns/op")
	b.ReportMetric(probed, "ns/timed")
	b.ReportMetric(probed/jump, "uprobe/jump")
	b.ReportMetric(stated/probed, "stated/measured")
}
