package supervisor

import "github.com/peak-profiler/peak/internal/callpath"

func (s *supervisor) newCallPaths() (measurement, error) {
	if !s.config.CallPaths {
		return nil, nil
	}
	s.meter.paths = true
	return callpath.New(s.env), nil
}
