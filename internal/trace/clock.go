package trace

import (
	"cmp"
	"slices"
	"time"
)

// A clock turns a host's monotonic time into aligned time.
type clock struct {
	epoch int64
	syncs []ClockSync // sorted; if there are none, the host's wall clock is trusted
}

// align interpolates between comparisons, and keeps the nearest offset outside them.
func (c *clock) align(local int64) int64 {
	if len(c.syncs) == 0 {
		return min(max(local+c.epoch, 0), maxTime)
	}
	i := 0
	for i+1 < len(c.syncs) && c.syncs[i+1].Local <= local {
		i++
	}
	from := &c.syncs[i]
	aligned := from.Reference + (local - from.Local)
	if i+1 < len(c.syncs) && local > from.Local {
		to := &c.syncs[i+1]
		drift := (to.Reference - to.Local) - (from.Reference - from.Local)
		aligned += int64(float64(drift) * float64(local-from.Local) / float64(to.Local-from.Local))
	}
	return min(max(aligned, 0), maxTime)
}

// shareClocks gives the processes of a host one clock, so that their order is
// exact. files are sorted by rank. It returns the distinct clocks, rank 0's first.
func shareClocks(files []*file) (clocks []*clock) {
	byHost := map[string][]*clock{}
	for _, f := range files {
		p := f.Process
		// Epochs far apart mean that the name is shared by two machines, boots or time namespaces.
		i := slices.IndexFunc(byHost[p.Host], func(c *clock) bool { return time.Duration(c.epoch-p.Epoch).Abs() < time.Second })
		if i < 0 {
			i = len(byHost[p.Host])
			clocks = append(clocks, &clock{epoch: p.Epoch})
			byHost[p.Host] = append(byHost[p.Host], clocks[len(clocks)-1])
		}
		f.clock = byHost[p.Host][i]
		f.clock.syncs = append(f.clock.syncs, f.Clocks...)
	}
	for _, c := range clocks {
		c.tidy()
	}
	return clocks
}

// tidy keeps the best of comparisons that are too close to tell a drift from their errors.
func (c *clock) tidy() {
	slices.SortFunc(c.syncs, func(a, b ClockSync) int { return cmp.Compare(a.Local, b.Local) })
	kept := c.syncs[:0]
	for _, s := range c.syncs {
		if min(s.Local, s.Reference, s.Error) < 0 || max(s.Local, s.Reference, s.Error) > maxTime {
			continue
		}
		last := len(kept) - 1
		if last < 0 || (s.Local-kept[last].Local)/100 > s.Error+kept[last].Error && s.Reference > kept[last].Reference {
			kept = append(kept, s)
		} else if s.Error < kept[last].Error {
			kept[last] = s
		}
	}
	c.syncs = kept
}
