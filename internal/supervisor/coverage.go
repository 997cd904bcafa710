package supervisor

import (
	"fmt"

	"github.com/peak-profiler/peak/internal/stub"
)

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

// miss names a gap in what peak covers. No count is exact after one.
func (s *supervisor) miss(format string, args ...any) {
	s.missed.some = true
	s.note(format, args...)
}
