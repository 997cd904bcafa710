package instrument

import (
	"cmp"
	"maps"
	"slices"

	"github.com/peak-profiler/peak/internal/catalog"
	"github.com/peak-profiler/peak/internal/stub"
)

// A Watcher is told what happens in one space, as one of the types below.
type Watcher func(notice any)

// A Module is a library as loaded. Bias turns its addresses into the process's.
type Module struct {
	*catalog.Library
	Bias uint64
}

// The notices.
type (
	// Connected comes first, while the space is paused. A forked child then has its parent's Modules.
	Connected struct{}
	// Loaded comes before the module's breakpoints go in, and maybe before it is relocated.
	Loaded   struct{ Module }
	Unloaded struct{ Module }
	// ThreadStarted comes before the thread runs on, also for those that were there at first.
	ThreadStarted struct{ TID int }
	ThreadEnded   struct{ TID int }
	// Retiring holds the tables of a thread that has ended, just before they are cleared.
	Retiring struct{ stub.Tables }
	// Emitted holds a thread's events.
	Emitted struct {
		TID int
		*stub.Events
	}
	// Drained follows each round of Emitted: all that was sent before this reading of the clock has now come.
	Drained struct{ Before stub.Reading }
	// Asked means that a thread waits until the watchers have returned. All events up to then have been Emitted.
	Asked struct {
		Source          stub.Source
		Subject, Result uint64
	}
	// Tick comes now and then, after all events have been Emitted, and before each profile.
	Tick struct{}
	// Ending comes last, after a Tick. The process may be dead, or paused to be let go.
	Ending struct{}
)

// Watch adds a watcher, before the space is instrumented.
func (s *Space) Watch(w Watcher) { s.watchers = append(s.watchers, w) }

// StopWatching gives the watchers their Ending early. Events are discarded from then on.
func (s *Space) StopWatching() {
	if s.measures {
		s.Notify(Ending{})
	}
	s.watchers = []Watcher{func(any) {}}
}

// Notify tells the watchers.
func (s *Space) Notify(notice any) {
	for _, w := range s.watchers {
		w(notice)
	}
}

// TakeEvents has all threads' events Emitted.
func (s *Space) TakeEvents() {
	if s.measures && s.stub.GaveUp() {
		s.stale = true
		s.env.Note("peak was stopped or held up, and the program went on without it; events, and calls in libraries loaded meanwhile, may be missing")
	}
	if len(s.watchers) == 0 || !s.measures {
		return
	}
	defer s.Notify(Drained{s.env.Clock.Read(0)})
	var tids map[uint64]int
	s.stub.TakeEvents(func(e *stub.Events) {
		if tids == nil {
			tids = s.tids()
		}
		s.Notify(Emitted{cmp.Or(tids[e.Pointer], s.pid), e})
	})
}

// Modules returns what is loaded, by address.
func (s *Space) Modules() []Module {
	var modules []Module
	for _, m := range slices.SortedFunc(maps.Values(s.modules), func(a, b *module) int { return cmp.Compare(a.key.base, b.key.base) }) {
		modules = append(modules, m.public())
	}
	return modules
}

func (m *module) public() Module { return Module{m.library, m.bias} }
