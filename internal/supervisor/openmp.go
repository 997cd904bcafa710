package supervisor

import "github.com/peak-profiler/peak/internal/openmp"

func (s *supervisor) newOpenMP() (measurement, error) {
	if s.config.NoOpenMP {
		return nil, nil
	}
	return openmp.New(s.env), nil
}
