package trace

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
)

// Limits on what is read.
const (
	MaxRanks   = 1 << 22
	maxMembers = 1 << 26 // in all distinct groups together
)

// A Trace is the files of one run. It holds no open file, and may be read many times.
type Trace struct {
	Processes []Process // by rank, host and PID
	Tracks    []Track   // by process; only those with events
	Regions   []Region  // the first stands for NoRegion
	Comms     []Comm    // the first stands for NoComm
	Ranks     int       // in the job; some may have no file

	Begin, End int64  // the times of the first and last events
	Events     uint64 // as written

	// Notes are those of the writers, and say which files could not be read.
	Notes []string
	// ClockError bounds the error between hosts whose clocks were compared.
	// Unaligned counts the hosts, beside the first, that have only their wall clock.
	ClockError int64
	Unaligned  int

	stored []*storedTrack // as Tracks
}

// Open reads the definitions of a run. A path is as for FindRun, or one file;
// several are parts of one run, as from the disks of its nodes. The run may
// still be going on. Files that cannot be read are named in Notes.
func Open(path string, more ...string) (*Trace, error) {
	t := &Trace{Regions: make([]Region, 1), Comms: make([]Comm, 1)}
	var paths []string
	for _, path := range append([]string{path}, more...) {
		dir, note, err := FindRun(path)
		if err != nil {
			return nil, err
		}
		found, err := filesOf(dir)
		if err != nil {
			return nil, err
		}
		t.note(note)
		paths = append(paths, found...)
	}
	var files []*file
	var failures []error
	for _, path := range paths {
		if f, err := scanFile(path); err != nil {
			failures = append(failures, err)
		} else {
			files = append(files, f)
		}
	}
	if len(files) == 0 {
		return nil, failures[0]
	}
	if len(failures) > 0 {
		t.note(fmt.Sprintf("%d of the trace's %d files are left out: %v.", len(failures), len(paths), failures[0]))
	}
	return t, t.join(files)
}

func (t *Trace) note(sentence string) {
	const mostNotes = 50
	if sentence != "" && len(t.Notes) < mostNotes && !slices.Contains(t.Notes, sentence) {
		t.Notes = append(t.Notes, sentence)
	}
}

func (t *Trace) join(files []*file) error {
	slices.SortStableFunc(files, func(a, b *file) int {
		p, q := a.Process, b.Process
		return cmp.Or(cmp.Compare(p.Rank, q.Rank), cmp.Compare(p.Host, q.Host), cmp.Compare(p.PID, q.PID))
	})
	for i, c := range shareClocks(files) {
		if i > 0 && len(c.syncs) == 0 {
			t.Unaligned++
		}
		for _, s := range c.syncs {
			t.ClockError = max(t.ClockError, s.Error)
		}
	}
	names := names{regions: map[Region]RegionID{}, comms: map[commKey]CommID{}, groups: map[string][]int32{}}
	for i, f := range files {
		if err := names.add(t, f); err != nil {
			return fmt.Errorf("%s: %w", f.path, err)
		}
		for _, note := range f.Notes {
			t.note(note)
		}
		if f.damaged {
			t.note(f.path + " is damaged; it is read as far as it makes sense.")
		}
		if last := files[max(i-1, 0)]; slices.Equal(f.regions, last.regions) && slices.Equal(f.comms, last.comms) {
			f.regions, f.comms = last.regions, last.comms
		}
		t.addTracks(f)
		t.Processes = append(t.Processes, *f.Process)
		t.Ranks = max(t.Ranks, f.Process.Ranks, f.Process.Rank+1)
		f.definitions = definitions{}
	}
	return nil
}

func (t *Trace) addTracks(f *file) {
	for i, track := range f.Tracks {
		s := &f.tracks[i]
		if len(s.blocks) == 0 {
			continue
		}
		track.Process = len(t.Processes)
		track.Begin, track.End = f.clock.align(s.blocks[0].first), f.clock.align(s.blocks[len(s.blocks)-1].last)
		if len(t.Tracks) == 0 || track.Begin < t.Begin {
			t.Begin = track.Begin
		}
		t.End, t.Events = max(t.End, track.End), t.Events+s.events
		t.Tracks, t.stored = append(t.Tracks, track), append(t.stored, s)
	}
}

// names finds what the files' regions and communicators have in common.
type names struct {
	regions map[Region]RegionID
	comms   map[commKey]CommID
	groups  map[string][]int32
	members int
}

type commKey struct {
	groups  [2]string
	ordinal int
}

func (n *names) add(t *Trace, f *file) error {
	f.regions, f.comms = make([]RegionID, 1), make([]CommID, 1)
	for _, r := range f.Regions {
		if n.regions[r] == NoRegion {
			n.regions[r] = RegionID(len(t.Regions))
			t.Regions = append(t.Regions, r)
		}
		f.regions = append(f.regions, n.regions[r])
	}
	seen := map[[2]string]int{}
	for _, c := range f.Comms {
		if len(c.Remote) > 0 && len(c.Members) > 0 && c.Remote[0][0] < c.Members[0][0] {
			c.Members, c.Remote = c.Remote, c.Members
		}
		groups := [2]string{n.group(c.Members), n.group(c.Remote)}
		if n.members > maxMembers {
			return errors.New("its communicators have over 67 million members in all, the limit")
		}
		seen[groups]++
		key := commKey{groups, seen[groups]}
		if n.comms[key] == NoComm {
			n.comms[key] = CommID(len(t.Comms))
			t.Comms = append(t.Comms, Comm{c.Name, n.groups[groups[0]], n.groups[groups[1]]})
		}
		f.comms = append(f.comms, n.comms[key])
	}
	return nil
}

// group expands runs once, and returns their key in groups.
func (n *names) group(runs []run) string {
	key := fmt.Sprint(runs)
	if _, known := n.groups[key]; !known {
		var ranks []int32
		for _, r := range runs {
			if n.members += int(max(r[1], 0)); n.members > maxMembers {
				break
			}
			for i := range r[1] {
				ranks = append(ranks, r[0]+i*r[2])
			}
		}
		n.groups[key] = ranks
	}
	return key
}
