package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"time"

	h "github.com/peak-profiler/peak/test/harness"
)

// BenchmarkAttach reports the longest that a spinning thread stands still, by its
// own clock, while peak attaches to 100 functions of 8 threads.
func BenchmarkAttach(b *testing.B) {
	watched := h.Cmd(h.Compile(b, "gcc", "bench/watched.c"))
	var floors, attaches, detaches []float64
	for range 21 {
		p := watched.Start(b)
		pid := p.Await("~ready ")
		still := func() float64 {
			p.Send("\n")
			seconds, err := strconv.ParseFloat(p.Await("~still "), 64)
			h.Must(b, err)
			return seconds * 1e3
		}
		still()
		time.Sleep(30 * time.Millisecond)
		floors = append(floors, still())
		peak := h.PeakCmd(b, "attach", "-t", "part_*", pid).Start(b)
		peak.AwaitStderr("attached to")
		attaches = append(attaches, still())
		peak.Signal(syscall.SIGINT)
		peak.Wait().Expect(b, h.Ending{})
		detaches = append(detaches, still())
		p.CloseStdin()
		p.Wait().Expect(b, h.Ending{})
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(floors), "ms/undisturbed")
	b.ReportMetric(median(attaches), "ms/attach")
	b.ReportMetric(median(detaches), "ms/detach")
}

func cpuSeconds(b *testing.B, pid int) (seconds float64) {
	b.Helper()
	files, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", pid))
	for _, file := range files {
		text, _ := os.ReadFile(file)
		var nanoseconds float64
		_, _ = fmt.Sscan(string(text), &nanoseconds)
		seconds += nanoseconds / 1e9
	}
	return seconds
}

// BenchmarkIdle reports peak's share of a core while its targets are not called,
// and while they are called at a steady, modest rate.
func BenchmarkIdle(b *testing.B) {
	b.ReportMetric(0, "ns/op")
	for name, targets := range map[string]string{"idle": "qsort", "steady": "part_*"} {
		p := h.Cmd(h.Compile(b, "gcc", "bench/watched.c")).Start(b)
		pid := p.Await("~ready ")
		peak := h.PeakCmd(b, "attach", "-t", targets, pid).Start(b)
		peak.AwaitStderr("attached to")
		time.Sleep(2 * time.Second)
		start, before := time.Now(), cpuSeconds(b, peak.PID)
		time.Sleep(20 * time.Second)
		b.ReportMetric(100*(cpuSeconds(b, peak.PID)-before)/time.Since(start).Seconds(), "%core/"+name)
		p.CloseStdin()
		peak.Wait()
	}
}
