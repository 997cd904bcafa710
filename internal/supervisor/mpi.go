package supervisor

import (
	"time"

	"github.com/peak-profiler/peak/internal/mpicalls"
)

// abortWait bounds how long MPI_Abort waits for its checkpoint.
const abortWait = 2 * time.Second

func (s *supervisor) startMPI() (measurement, error) {
	if s.config.NoMPI {
		return nil, nil
	}
	return mpicalls.New(mpicalls.Options{
		Clock: s.env.Clock, Note: s.note,
		// A hook reads the clock as a timed call does, and then sends an event.
		CallCost:   func() float64 { return 2 * s.meter.costs().Timed },
		LaunchedAs: func(int) int { return 0 },
		Ranked:     func(_, _, _ int) {},
		Aborting:   s.aborting,
		Finalizing: func(mpicalls.Rank) {},
	}), nil
}

// aborting saves the profile, as the launcher is about to kill peak too.
func (s *supervisor) aborting(rank int) {
	s.note("rank %d called MPI_Abort", rank)
	s.writeCheckpoint()
	s.output.AwaitCheckpoint(abortWait)
}
