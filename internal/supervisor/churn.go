package supervisor

import (
	"fmt"
	"time"

	"github.com/peak-profiler/peak/internal/governor"
	"github.com/peak-profiler/peak/internal/stub"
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

// missed is what is known of the processes whose calls were not all counted.
type missed struct {
	programs uint64 // that were started unseen
	children bool   // forked ones have called targets with no counters
	some     bool   // others, of which a note tells
}

func (m *missed) add(c *stub.Channel) {
	programs, children := c.Missed()
	m.programs, m.children = m.programs+programs, m.children || children
}

// missedSoFar returns the notes on them, and whether any count may be too low.
func (s *supervisor) missedSoFar() (notes []string, any bool) {
	m := s.missed
	for _, c := range s.channels {
		m.add(c)
	}
	if m.programs > 0 {
		notes = append(notes, fmt.Sprintf("programs that were started without peak following: %d; their calls are missing, or their first ones if they lived on", m.programs))
	}
	if m.children {
		notes = append(notes, "some forked children ran without counters, so their calls are missing")
	}
	return notes, m.some || len(notes) > 0
}
