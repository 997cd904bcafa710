package supervisor

import (
	"time"

	"github.com/peak-profiler/peak/internal/config"
	"github.com/peak-profiler/peak/internal/mpicalls"
)

// abortWait bounds how long MPI_Abort waits for its checkpoint.
const abortWait = 2 * time.Second

// aborting saves the profile, as the launcher is about to kill peak too.
func (s *supervisor) aborting(rank int) {
	s.note("rank %d called MPI_Abort", rank)
	s.writeCheckpoint()
	s.output.AwaitCheckpoint(abortWait)
}

// hurryIfUnfinalized shortens the merge. The other ranks may be waiting for this one,
// as after Fortran's STOP, and the launcher ends them only once peak has ended.
func (s *supervisor) hurryIfUnfinalized() {
	const patience = 2 * time.Second
	if s.owesFinalize && !s.programFailed {
		s.note("a rank ended without calling MPI_Finalize")
		s.config.Merging.Timeout = min(s.config.Merging.Timeout, patience)
	}
}

// finalizing ends measuring, and starts the merge, in a rank of a job.
func (s *supervisor) finalizing(r mpicalls.Rank) {
	s.owesFinalize = false
	ranks, policy := s.output.Rank().Count, s.config.Merging
	if ranks == 1 || policy.DeferFinalize || s.last != nil {
		return
	}
	decline := func(why string) {
		if policy.Mode == config.MergeByMPI {
			s.output.DeclineMPI(why)
		}
	}
	if r.Space.PID() != s.pid || r.Size != 0 && r.Size != ranks {
		decline("is a script that may go on, or has an MPI world of another size than the job's")
		return
	}
	s.leaving = true
	for _, p := range s.processes {
		p.tick()
		p.space.StopWatching()
	}
	last := s.conclude("reached MPI_Finalize", time.Since(s.started).Seconds())
	s.output.Checkpoint(last)
	if s.last, s.measurements, s.sampler = last, nil, nil; r.Size == 0 {
		decline("has an MPI that peak cannot call")
	} else if policy.Mode == config.MergeByMPI {
		if line, err := r.Space.Stub().OpenMPILine(r.Rank, r.Size, s.output.LineTime()); err == nil {
			s.awaitMerge = s.output.MergeThroughMPI(line, last)
		}
	}
}
