// Package instrument puts the stub and breakpoints into an address space, keeps
// them in step with the libraries that come and go, and takes them out again.
package instrument

import (
	"os"
	"time"

	"github.com/peak-profiler/peak/internal/catalog"
	"github.com/peak-profiler/peak/internal/procfs"
	"github.com/peak-profiler/peak/internal/stub"
	"github.com/peak-profiler/peak/tracer"
)

// Env is what all spaces of a run share.
type Env struct {
	Tracer       *tracer.Tracer
	Catalog      *catalog.Catalog
	Clock        *stub.Clock
	AllowSeccomp bool

	Wake  func()                           // from any goroutine: some space has a request to Serve
	Drain func()                           // handles the tracer's events
	Note  func(format string, args ...any) // for the report
}

// A Space is an address space: a process, with any vfork children that it has.
type Space struct {
	env     *Env
	pid     int
	memory  *os.File
	stub    *stub.Stub
	threads map[*tracer.Thread]uint64 // to thread pointers, where known
	vdso    procfs.Mapping

	watchers  []Watcher
	heldClock *stub.Reading
	unhooked  []unhooked // until they are noted

	modules  map[moduleKey]*module
	prepared []*module // during Attach: those opened before its pauses
	targets  []Target
	indices  map[*catalog.Function]int
	arenas   []arena
	traps    map[uint64]uint64 // to their trampolines

	loaderRecord uint64   // the address of r_debug, once known
	links        []uint64 // those of the loader's list, when it was last read

	generations     []generation // by address
	generationsMade int

	leaving  bool // nothing more may be patched
	started  bool // the program's code may have run
	listed   bool // the modules are just those that the loader listed at its last notice
	stale    bool // a sync is owed
	polls    bool // the loader gives no notice
	polled   time.Time
	untimed  string // why nothing may be timed
	pauses   int    // nested
	Paused   time.Duration
	Loads    LoadCounts
	closed   bool
	measures bool
}

// A Target is a function with counters in a space. Its index is its number there.
type Target struct {
	Function *catalog.Function
	Detached bool
	Period   uint32
	Pinned   bool // it shares a breakpoint with a hook, so it cannot be detached
}

// New returns the space of a process, as yet untouched.
func New(env *Env, threads ...*tracer.Thread) *Space {
	s := &Space{
		env: env, pid: threads[0].Process(), threads: map[*tracer.Thread]uint64{},
		modules: map[moduleKey]*module{}, indices: map[*catalog.Function]int{}, traps: map[uint64]uint64{},
	}
	for _, th := range threads {
		s.threads[th] = 0
	}
	return s
}

// Measures tells whether the space has counters.
func (s *Space) Measures() bool { return s.measures }

// Targets returns the targets by their numbers.
func (s *Space) Targets() []Target { return s.targets }

// Threads returns the number of live threads.
func (s *Space) Threads() int { return len(s.threads) }

// Close forgets the space. It changes nothing in the process.
func (s *Space) Close() {
	if s.stub != nil {
		s.stub.Close()
	}
	for _, m := range s.modules {
		s.env.Catalog.Release(m.library)
	}
	if s.memory != nil {
		_ = s.memory.Close()
	}
	s.modules, s.closed, s.measures = nil, true, false
}

// PID returns the process's id.
func (s *Space) PID() int { return s.pid }

// Started tells whether the program's code may have run.
func (s *Space) Started() bool { return s.started }

// Stub returns the stub, from Connected on.
func (s *Space) Stub() *stub.Stub { return s.stub }

// Memory returns the process's memory.
func (s *Space) Memory() procfs.Memory { return s.memory }
