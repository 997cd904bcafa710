package bench

import (
	"testing"

	h "github.com/peak-profiler/peak/test/harness"
)

var (
	churnKinds = []string{"signal", "thread", "fork", "command", "exec", "dlopen"}
	churnWays  = map[string][]string{"default": nil, "target": {"-t", "work"}}
)

func churn(b *testing.B, kind, amount string) h.Command {
	b.Helper()
	return h.Cmd(h.Compile(b, "gcc", "churn.c"), kind, amount, h.Library(b, "gcc", "plugin.c"))
}

// BenchmarkFollowing reports what peak adds to each signal, thread, fork, simple command,
// profiled program and library that comes and goes, with no cap to spare it any.
func BenchmarkFollowing(b *testing.B) {
	for _, kind := range churnKinds {
		b.Run(kind, func(b *testing.B) {
			c, times := churn(b, kind, "0.3s"), map[string][]float64{}
			for range 7 {
				times["alone"] = append(times["alone"], c.Run(b).Expect(b, h.Ending{}).Fact(b, "each"))
				for way, options := range churnWays {
					times[way] = append(times[way], h.Profile(b, c, append(options, "--overhead", "off")...).Fact(b, "each"))
				}
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(median(times["alone"])*1e6, "µs/alone")
			for way := range churnWays {
				b.ReportMetric((median(times[way])-median(times["alone"]))*1e6, "µs-added/"+way)
			}
		})
	}
}

// BenchmarkStorm does nothing else for ten seconds, under the default cap. It reports the
// share of the run that peak has taken, and the share that the report states.
func BenchmarkStorm(b *testing.B) {
	for _, kind := range churnKinds {
		b.Run(kind, func(b *testing.B) {
			alone := func() float64 { return churn(b, kind, "5s").Run(b).Expect(b, h.Ending{}).Fact(b, "each") }
			before := alone()
			b.ReportMetric(0, "ns/op")
			for way, options := range churnWays {
				run := h.Profile(b, churn(b, kind, "10s"), options...)
				after := alone()
				b.ReportMetric(100*(1-(before+after)/2/run.Fact(b, "each")), "%taken/"+way)
				b.ReportMetric(100*run.Report.Cost.Share, "%stated/"+way)
				before = after
			}
		})
	}
}
