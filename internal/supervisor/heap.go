package supervisor

import "github.com/peak-profiler/peak/internal/heap"

func (s *supervisor) startHeap() (measurement, error) {
	if !s.config.Memory.On {
		return nil, nil
	}
	return heap.New(heap.Options{
		All: s.config.Memory.All, Clock: s.env.Clock, CreateLog: s.output.CreateMemoryLog, Trace: s.tracing,
		// Both read the clock and save the registers; BenchmarkMemory holds this against the truth.
		EventCost: func() float64 { return s.meter.costs().Timed },
	}), nil
}
