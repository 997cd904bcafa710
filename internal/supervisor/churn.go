package supervisor

import (
	"time"

	"github.com/peak-profiler/peak/internal/governor"
)

// spend enters what following something has cost, and steps down if that is too much.
func (s *supervisor) spend(kind governor.Kind, cost, life time.Duration) {
	if s.churn.Spend(kind, cost, life); !s.skipping[kind] {
		s.steerChurn()
	}
}

// steerChurn tells the stubs what is to go unfollowed.
func (s *supervisor) steerChurn() {
	before, elapsed := s.skipping, time.Since(s.started)
	for kind := range s.skipping {
		s.skipping[kind] = s.churn.Skips(governor.Kind(kind), elapsed) && !s.env.Traps // a trap that peak does not know of would kill
	}
	if s.skipping == before {
		return
	}
	if s.skipping[governor.Processes] {
		s.note("short processes came too fast to follow within the cap, so for a while only those that lived on were taken up; --overhead off follows all")
	}
	for _, c := range s.channels {
		c.Skip(s.skipping[governor.Processes], s.skipping[governor.Threads])
	}
	for _, p := range s.processes {
		p.space.SkipLibraries(s.skipping[governor.Libraries])
		p.nextLook = earlier(p.nextLook, time.Now().Add(searchInterval))
	}
}
