package supervisor

import (
	"os"
	"time"

	"github.com/peak-profiler/peak/internal/config"
	"github.com/peak-profiler/peak/internal/mpicalls"
	"github.com/peak-profiler/peak/internal/procfs"
	"github.com/peak-profiler/peak/mpiagg"
)

// abortWait bounds how long MPI_Abort waits for its checkpoint.
const abortWait = 2 * time.Second

func (s *supervisor) newMPI() measurement {
	return mpicalls.New(mpicalls.Options{
		Clock: s.env.Clock, Note: s.note, Resolution: s.meter.resolution,
		LaunchedAs: s.launchedAs, Ranked: s.ranked, Aborting: s.aborting, Finalizing: s.finalizing,
	})
}

func (s *supervisor) launchedAs(pid int) int {
	if own := s.output.Rank(); own.Count > 1 {
		return own.Index
	}
	return mpiagg.Identify(pid).Index
}

// ranked holds what a process's MPI says against what its launcher has said.
func (s *supervisor) ranked(pid, rank, size int) {
	s.tracing.Ranked(pid, rank, size)
	s.owesFinalize = size > 1 && size == s.output.Rank().Count
	switch own := s.output.Rank(); {
	case own.Count > 1 && size != own.Count:
		s.note("the launcher started %d ranks, but MPI_COMM_WORLD has %d, and MPI's figures go by that; under srun, check --mpi", own.Count, size)
	case own.Count > 1 && rank != own.Index:
		s.note("MPI numbers the ranks otherwise than the launcher; MPI's figures go by MPI's numbers, and all others by the launcher's")
	case own.Count > 1 || size == 1:
	case isOwnChild(pid):
		s.note("this is rank %d of %d, but peak does not know the launcher, so each rank reports alone; "+
			"set PMI_RANK, PMI_SIZE and PMI_JOBID for each to have them merged", rank, size)
	default:
		for _, p := range s.processes {
			if p.pid == pid && p.rank.Count <= 1 {
				s.setRank(p, mpiagg.Rank{Index: rank, Count: size})
			}
		}
	}
}

func isOwnChild(pid int) bool {
	status, _ := procfs.ReadStatus(pid)
	return status.Int("PPid") == os.Getpid()
}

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
