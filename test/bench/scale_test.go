package bench

import (
	"fmt"
	"strings"
	"testing"

	h "github.com/peak-profiler/peak/test/harness"
)

// manyFunctions builds a program that calls the first of a library's functions f0, f1, ...
func manyFunctions(b *testing.B, count int) h.Command {
	b.Helper()
	var source strings.Builder
	for i := range count {
		fmt.Fprintf(&source, ".p2align 4\n.globl f%[1]d\n.type f%[1]d, @function\nf%[1]d: .cfi_startproc\nmov $%[1]d, %%eax\nret\n.cfi_endproc\n.size f%[1]d, .-f%[1]d\n", i)
	}
	dir := h.Dir(b)
	library := h.Library(b, "gcc", h.WriteFile(b, dir, "many.s", source.String()), "-Wa,--noexecstack")
	return h.Cmd(h.Compile(b, "gcc", h.WriteFile(b, dir, "main.c", "int f0(void); int main(void) { return f0(); }"), library))
}

// addedMilliseconds is how much longer a whole run takes under peak.
func addedMilliseconds(b *testing.B, c h.Command, options ...string) float64 {
	b.Helper()
	times := seconds(b, 7, c, c.Under(b, options...))
	return (median(times[1]) - median(times[0])) * 1e3
}

// BenchmarkHugeLibrary looks for one target among 500,000 symbols.
func BenchmarkHugeLibrary(b *testing.B) {
	c := manyFunctions(b, 500_000)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(addedMilliseconds(b, c, "-t", "f0"), "ms-added")
	b.ReportMetric(addedMilliseconds(b, c, "-t", "fo"), "ms-added/misspelt")
	b.ReportMetric(residentMiB(b, c.Under(b, "-t", "f0")), "MiB")
}

// BenchmarkTenTimes shows how the cost of a run grows with targets and threads.
func BenchmarkTenTimes(b *testing.B) {
	b.ReportMetric(0, "ns/op")
	for _, targets := range []int{2100, 21_000} {
		c := manyFunctions(b, targets)
		b.ReportMetric(addedMilliseconds(b, c, "-t", "libmany.so!f*"), fmt.Sprintf("ms/%d-targets", targets))
		b.ReportMetric(residentMiB(b, c.Under(b, "-t", "libmany.so!f*")), fmt.Sprintf("MiB/%d-targets", targets))
	}
	for _, threads := range []string{"128", "1280"} {
		c := h.Cmd(h.Compile(b, "gcc", "threads.c"), threads, "1")
		b.ReportMetric(addedMilliseconds(b, c, "-t", "work"), "ms/"+threads+"-threads")
		b.ReportMetric(residentMiB(b, c.Under(b, "-t", "work")), "MiB/"+threads+"-threads")
	}
}
