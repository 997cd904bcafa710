package supervisor

import (
	"github.com/peak-profiler/peak/internal/jit"
	"github.com/peak-profiler/peak/internal/output"
)

func (s *supervisor) startJIT() (measurement, error) {
	if c := s.config.JIT; c.On {
		if tracker := jit.NewTracker(c, s.config.Overhead.GlobalRatio, s.env.Catalog, output.OpenTrace(c.TracePath, s.log)); tracker != nil {
			return tracker, nil
		}
	}
	return nil, nil
}
