package report

import (
	"cmp"
	"maps"
	"slices"
)

// maxPairs holds every pair of 1,024 ranks. Their number can grow as the square of a job's size.
const maxPairs = 1 << 20

type mpiSum struct {
	calls    map[string]*mpiCallSum
	ranks    map[int]MPIRank
	pairs    []MPIPair
	unlisted MPITraffic
}

type mpiCallSum struct {
	MPICall
	sizes map[uint64]uint64
	sites map[mpiPlace]*MPISite
}

type mpiPlace struct {
	module  string
	address uint64
}

func (t *MPITally) add(more MPITally) {
	*t = MPITally{addCounts(t.Count, more.Count), t.Total + more.Total, max(t.CallMax, more.CallMax), addCounts(t.Bytes, more.Bytes)}
}

func (t *MPITraffic) add(more MPITraffic) {
	*t = MPITraffic{addCounts(t.Messages, more.Messages), addCounts(t.Bytes, more.Bytes)}
}

func (s *mpiSum) add(m *MPI) {
	if m == nil {
		return
	}
	if s.calls == nil {
		s.calls, s.ranks = map[string]*mpiCallSum{}, map[int]MPIRank{}
	}
	for i := range m.Calls {
		c := &m.Calls[i]
		if s.calls[c.Name] == nil {
			s.calls[c.Name] = &mpiCallSum{MPICall{Name: c.Name, Kind: c.Kind, MaxRank: c.MaxRank}, map[uint64]uint64{}, map[mpiPlace]*MPISite{}}
		}
		s.calls[c.Name].add(c)
	}
	for _, r := range m.Ranks {
		r.add(s.ranks[r.Rank])
		s.ranks[r.Rank] = r
	}
	s.unlisted.add(m.Unlisted)
	if s.pairs = append(s.pairs, m.Pairs...); len(s.pairs) > 2*maxPairs {
		s.settlePairs()
	}
}

func (s *mpiCallSum) add(c *MPICall) {
	s.MPITally.add(c.MPITally)
	// The clock's part of an error is the same in all ranks, so errors add up in full.
	s.Estimated, s.Error, s.Detached = s.Estimated || c.Estimated, s.Error+c.Error, s.Detached || c.Detached
	s.Unfinished, s.Unsized = addCounts(s.Unfinished, c.Unfinished), addCounts(s.Unsized, c.Unsized)
	if c.RankMax > s.RankMax || c.RankMax == s.RankMax && c.MaxRank < s.MaxRank {
		s.RankMax, s.MaxRank = c.RankMax, c.MaxRank
	}
	for _, size := range c.Sizes {
		s.sizes[size.UpTo] = addCounts(s.sizes[size.UpTo], size.Count)
	}
	for i := range c.Sites {
		place := mpiPlace{c.Sites[i].Module, c.Sites[i].Address}
		if known := s.sites[place]; known != nil {
			if known.add(c.Sites[i].MPITally); known.Line == 0 { // a checkpoint has none
				sum := known.MPITally
				*known = c.Sites[i]
				known.MPITally = sum
			}
		} else {
			site := c.Sites[i]
			s.sites[place] = &site
		}
	}
}

func byEnds(a, b MPIPair) int { return cmp.Or(a.From-b.From, a.To-b.To) }

// settlePairs sorts them, adds up those that are there twice, and keeps the heaviest.
func (s *mpiSum) settlePairs() {
	slices.SortFunc(s.pairs, byEnds)
	kept := s.pairs[:0]
	for _, pair := range s.pairs {
		if last := len(kept) - 1; last >= 0 && byEnds(kept[last], pair) == 0 {
			kept[last].add(pair.MPITraffic)
		} else {
			kept = append(kept, pair)
		}
	}
	if s.pairs = kept; len(kept) > maxPairs {
		slices.SortFunc(kept, heaviestFirst)
		for _, pair := range kept[maxPairs:] {
			s.unlisted.add(pair.MPITraffic)
		}
		s.pairs = kept[:maxPairs]
		slices.SortFunc(s.pairs, byEnds)
	}
}

func heaviestFirst(a, b MPIPair) int {
	return cmp.Or(cmp.Compare(b.Bytes, a.Bytes), cmp.Compare(b.Messages, a.Messages), byEnds(a, b))
}

func (s *mpiSum) result() *MPI {
	if s.calls == nil {
		return nil
	}
	s.settlePairs()
	m := &MPI{Pairs: s.pairs, Unlisted: s.unlisted}
	m.Ranks = slices.SortedFunc(maps.Values(s.ranks), func(a, b MPIRank) int { return a.Rank - b.Rank })
	for _, sum := range s.calls {
		c := sum.MPICall
		for _, upTo := range slices.Sorted(maps.Keys(sum.sizes)) {
			c.Sizes = append(c.Sizes, MPISize{upTo, sum.sizes[upTo]})
		}
		for _, site := range sum.sites {
			c.Sites = append(c.Sites, *site)
		}
		slices.SortFunc(c.Sites, func(a, b MPISite) int {
			return cmp.Or(cmp.Compare(b.Total, a.Total), cmp.Compare(a.Module, b.Module), cmp.Compare(a.Address, b.Address))
		})
		m.Calls = append(m.Calls, c)
	}
	slices.SortFunc(m.Calls, func(a, b MPICall) int { return cmp.Or(cmp.Compare(b.Total, a.Total), cmp.Compare(a.Name, b.Name)) })
	return m
}
