package report

// maxMergedHits bounds the memory that a large job's samples take. Past it,
// further ranks' threads are added up as one, of rank AnyRank.
const maxMergedHits = 2 << 20

// AnyRank is the Rank of the SampledThread that stands for the rest of a very large job.
const AnyRank = -1

// A samplesSum is the Samples of the profiles merged so far.
type samplesSum struct {
	sum      *Samples
	routines map[functionKey]int
	files    map[string]int
	frames   map[Frame]int
	threads  map[SampledThread]int
	hits     map[[2]int]int
}

func (m *samplesSum) add(s *Samples) {
	if s == nil {
		return
	}
	if m.sum == nil {
		*m = samplesSum{
			sum:      &Samples{Method: s.Method, Counters: true, Files: []string{""}},
			routines: map[functionKey]int{}, files: map[string]int{"": 0}, frames: map[Frame]int{},
			threads: map[SampledThread]int{}, hits: map[[2]int]int{},
		}
	}
	sum := m.sum
	if s.Period > sum.Period {
		sum.Period, sum.Method = s.Period, s.Method
	}
	sum.Counters = sum.Counters && s.Counters // counts from only some ranks would pass for those of all
	sum.Lost = addCounts(sum.Lost, s.Lost)

	frames := make([]int, len(s.Frames))
	for i, f := range s.Frames {
		routine := s.Routines[f.Routine]
		f.Routine = intern(m.routines, functionKey{routine.Name, routine.Module}, &sum.Routines, routine)
		if known := &sum.Routines[f.Routine]; known.Target == "" {
			known.Target = routine.Target
		}
		f.File = intern(m.files, s.Files[f.File], &sum.Files, s.Files[f.File])
		if f.Caller != NoCaller {
			f.Caller = frames[f.Caller]
		}
		frames[i] = intern(m.frames, f, &sum.Frames, f)
	}
	crowded := len(sum.Hits) > maxMergedHits
	for _, h := range s.Hits {
		thread := s.Threads[h.Thread]
		if crowded {
			thread = SampledThread{Rank: AnyRank}
		}
		empty := Hit{Frame: frames[h.Frame], Thread: intern(m.threads, thread, &sum.Threads, thread)}
		at := intern(m.hits, [2]int{empty.Frame, empty.Thread}, &sum.Hits, empty)
		sum.Hits[at].Add(h.Weight)
	}
}

// intern returns the index in list of the item with a key, and appends item if there is none.
func intern[K comparable, T any](index map[K]int, key K, list *[]T, item T) int {
	at, known := index[key]
	if !known {
		at = len(*list)
		index[key], *list = at, append(*list, item)
	}
	return at
}
