package supervisor

import (
	"github.com/peak-profiler/peak/internal/config"
	"github.com/peak-profiler/peak/internal/governor"
	"github.com/peak-profiler/peak/internal/instrument"
	"github.com/peak-profiler/peak/internal/sample"
	"github.com/peak-profiler/peak/internal/symbols"
)

// withDefaults has a run in which nothing is named time all known groups. It takes
// no trap, which would put a program at risk for a function that nobody asked about.
func withDefaults(c *config.Config) *config.Config {
	if !c.NamesNothing() {
		return c
	}
	chosen := *c
	if chosen.Groups = symbols.Groups(); c.Breakpoint == "auto" {
		chosen.Breakpoint = "jump"
	}
	return &chosen
}

func (s *supervisor) newSampler() (measurement, error) {
	if !s.config.Samples() {
		return nil, nil
	}
	return sample.New(s.env, s.rankOf, s.config.JIT.MapPath, governor.Divide(s.config).Sampling), nil
}

func (s *supervisor) rankOf(space *instrument.Space) int {
	for _, p := range s.processes {
		if p.space == space && p.rank.Count > 1 {
			return p.rank.Index
		}
	}
	return s.output.Rank().Index
}
