package supervisor

import (
	"bytes"
	"cmp"
	"os"
	"strconv"

	"github.com/peak-profiler/peak/internal/procfs"
	"github.com/peak-profiler/peak/mpiagg"
)

// spawns accounts for the processes of MPI_Comm_spawn. The launcher starts them, so
// only a supervisor that follows it sees them. Each world's ranks start at 0.
type spawns struct {
	called  bool
	started int            // as far as MPI has told
	firsts  map[string]int // by job, what its rank 0 goes by
	seen    map[int]bool   // ranks
}

// wasSpawned goes by the variables with which Open MPI and Hydra tell a process to look for its parents.
func wasSpawned(pid int) bool {
	text, _ := os.ReadFile(procfs.Path(pid, "environ"))
	for entry := range bytes.SplitSeq(text, []byte{0}) {
		if bytes.HasPrefix(entry, []byte("OMPI_PARENT_PORT=")) || string(entry) == "PMI_SPAWNED=1" {
			return true
		}
	}
	return false
}

// spawnedAncestor returns the process that the launcher started, which may be a script.
func spawnedAncestor(pid int) int {
	status, _ := procfs.ReadStatus(pid)
	if parent := status.Int("PPid"); parent > 1 && wasSpawned(parent) {
		return spawnedAncestor(parent)
	}
	return pid
}

// afterOtherWorlds numbers a spawned process after all ranks that came before its world.
func (s *supervisor) afterOtherWorlds(pid int, rank mpiagg.Rank) mpiagg.Rank {
	if !wasSpawned(pid) || wasSpawned(s.pid) {
		return rank
	}
	if s.spawns.firsts == nil {
		s.spawns.firsts, s.spawns.seen = map[string]int{}, map[int]bool{}
	}
	if rank.Job == "" { // a world of one
		rank.Job = strconv.Itoa(spawnedAncestor(pid))
	}
	first := cmp.Or(s.spawns.firsts[rank.Job], s.ranks.count, 1)
	rank.Index, rank.Count = first+rank.Index, first+rank.Count
	s.spawns.firsts[rank.Job], s.spawns.seen[rank.Index] = first, true
	return rank
}

func (s *supervisor) firstRank(pid int) int {
	for _, p := range []*process{s.arriving, s.byPID[pid]} {
		if p != nil && p.pid == pid {
			return s.spawns.firsts[p.rank.Job]
		}
	}
	return 0
}

func (s *supervisor) spawned(pid, processes int) {
	s.spawns.called, s.spawns.started = true, s.spawns.started+processes
	if s.output.Rank().Count > 1 {
		s.missSpawned()
	} else if p := s.byPID[pid]; p != nil && p.rank.Count <= 1 && s.ranks.count > 1 {
		s.setRank(p, mpiagg.Rank{Count: s.ranks.count}) // alone until now
	}
}

// missSpawned is for when no more of them can turn up.
func (s *supervisor) missSpawned() {
	if s.spawns.called && len(s.spawns.seen) < max(s.spawns.started, 1) {
		s.miss("processes that MPI_Comm_spawn started are missing; peak sees them only on its own node, and only if it has started the launcher")
	}
}
