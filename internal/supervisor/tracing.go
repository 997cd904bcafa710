package supervisor

import (
	"github.com/peak-profiler/peak/internal/governor"
	"github.com/peak-profiler/peak/internal/tracing"
)

// newTracing comes before the measurements, some of which add to the trace.
func (s *supervisor) newTracing() {
	if !s.config.Trace.On {
		return
	}
	s.meter.traces = true
	s.tracing = tracing.New(tracing.Options{
		Env: s.env, Dir: s.output.RunDir(), Limit: s.config.Trace.Limit, Budget: governor.Divide(s.config).Trace,
		// Such a call sends three times as much as a target's, and is timed anyway.
		CallCost: func() float64 { return s.meter.costs().Timed },
		Job:      s.output.Rank(), GPUs: s.config.GPU.On,
	})
}
