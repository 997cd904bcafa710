// Package instrument puts the stub and breakpoints into an address space, keeps
// them in step with the libraries that come and go, and takes them out again.
package instrument

import (
	"errors"
	"io"
	"maps"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/peak-profiler/peak/internal/catalog"
	"github.com/peak-profiler/peak/internal/procfs"
	"github.com/peak-profiler/peak/internal/stub"
	"github.com/peak-profiler/peak/internal/symbols"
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

	watchers []Watcher

	modules  map[moduleKey]*module
	prepared []*module // during Attach: those opened before its pauses
	targets  []Target
	indices  map[*catalog.Function]int
	arenas   []arena
	traps    map[uint64]uint64 // to their trampolines

	generations     []generation // by address
	generationsMade int

	leaving  bool // nothing more may be patched
	started  bool // the program's code may have run
	stale    bool // a Sync is owed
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

// anyThread picks a thread to reach /proc through: the one least likely to end
// meanwhile, and not a vfork child, which may have exec'd by now.
func (s *Space) anyThread() int {
	tid, own := s.pid, false
	for th := range s.threads {
		switch ours := th.Process() == s.pid; {
		case th.ID() == s.pid && !th.Ending():
			return s.pid
		case th.Ending():
		case ours && (!own || th.ID() < tid), !own:
			tid, own = th.ID(), ours
		}
	}
	return tid
}

func (s *Space) layout() (procfs.Maps, error) {
	layout, err := procfs.ReadMaps(s.anyThread())
	if errors.Is(err, os.ErrPermission) {
		if status, _ := procfs.ReadStatus(s.anyThread()); status.Field("VmSize") != "" {
			return nil, errors.New("it has made itself undumpable, which hides the libraries that it loads from then on")
		}
	}
	for th := range s.threads {
		if len(layout) == 0 && th.Process() == s.pid {
			layout, _ = procfs.ReadMaps(th.ID())
		}
	}
	if len(layout) == 0 {
		return nil, tracer.ErrGone
	}
	return layout, nil
}

// Launch instruments a program whose only thread has just Executed.
func (s *Space) Launch() error { return s.start(nil) }

// Attach instruments a running process, in place of whatever an earlier peak has left there.
func (s *Space) Attach() error {
	s.started = true
	if err := errors.Join(s.permit(s.anyThread()), s.open()); err != nil {
		return err
	}
	layout, err := s.layout()
	if err != nil {
		return err
	}
	// The slow part, finding and planning the targets, needs no pause.
	s.prepared = s.findModules(layout)
	defer func() {
		for _, m := range s.prepared {
			s.env.Catalog.Release(m.library)
		}
		s.prepared = nil
	}()
	if s.stub = stub.Find(s.memory, layout); s.stub == nil {
		if err := s.preload(s.prepared); err != nil {
			s.stub = nil
			return err
		}
		return s.retry(func(bool) (bool, error) {
			if s.measures {
				return finished(s.Sync())
			}
			return finished(s.start(nil))
		})
	}
	return s.onceQuiet(func(quiet bool) error {
		return s.start(func() error {
			if quiet {
				s.stub.RestoreReturns()
			} else {
				s.stub.LoseFrames()
			}
			if err := s.stub.UndoPatches(true); err != nil {
				return err
			}
			return s.inheritArenas(quiet)
		})
	})
}

func (s *Space) open() (err error) {
	if s.memory == nil {
		s.memory, err = procfs.OpenMemory(s.anyThread())
	}
	return err
}

func (s *Space) start(takeOver func() error) error {
	if err := s.open(); err != nil {
		return err
	}
	return s.pause(func() error {
		if err := s.checkNative(); err != nil {
			return err
		}
		if takeOver != nil {
			if err := takeOver(); err != nil {
				return err
			}
		}
		if err := s.connect(); err != nil {
			return err
		}
		s.setPosts()
		defer func() { s.started = true }()
		return s.Sync()
	})
}

// connect loads the stub unless it is there, and gives it counters.
func (s *Space) connect() error {
	err := s.borrow(func(tid int, call tracer.Caller) (err error) {
		if s.stub == nil {
			if s.stub, err = stub.Load(s.memory, call, s.stubOptions()); err != nil {
				return err
			}
		}
		if err := s.stub.Connect(tid, call, s.env.Clock.SystemClock(s.vdsoClock())); err != nil {
			return err
		}
		return s.stub.Grow(call, len(s.threads)+spareBlocks)
	})
	if err != nil {
		return err
	}
	for th := range s.threads {
		s.adopt(th)
	}
	s.stub.Listen(s.env.Wake)
	s.measures = true
	s.Notify(Connected{})
	for th := range s.threads {
		s.Notify(ThreadStarted{th.ID()})
	}
	return nil
}

// A signal handler can claim a second block, and a program can switch thread pointers.
const spareBlocks = 1

// stubOptions asks for address space, not memory; but that too may be limited.
func (s *Space) stubOptions() stub.Options {
	o := stub.Options{Targets: stub.MaxTargets / 4, Depth: 110_000, Scratch: tracer.HelperCode()}
	if s.started || s.env.Catalog.Unbounded() {
		o.Targets = stub.MaxTargets
	}
	var limit unix.Rlimit
	if unix.Prlimit(s.pid, unix.RLIMIT_AS, nil, &limit) == nil && limit.Cur != unix.RLIM_INFINITY {
		o.Targets, o.Depth = o.Targets/4, 4000
	}
	return o
}

func (s *Space) vdsoClock() uint64 {
	if s.env.Clock.Cycles() {
		return 0
	}
	return VDSOClock(s.anyThread(), s.memory)
}

// VDSOClock returns the address of the vDSO's clock_gettime in a process, or 0.
func VDSOClock(pid int, memory io.ReaderAt) uint64 {
	base := procfs.Aux(pid, procfs.AuxVDSO)
	vdso, err := symbols.OpenMemory(memory, base, "[vdso]")
	if err != nil {
		return 0
	}
	for _, symbol := range vdso.Lookup(stub.VDSOClock) {
		return base + symbol.Addr - vdso.Segments[0].Addr
	}
	return 0
}

// Fork instruments a forked child as its parent is, with counters of its own.
func (s *Space) Fork(parent *Space) error {
	if err := s.open(); err != nil {
		return err
	}
	forked, err := parent.stub.Fork(s.memory)
	if err != nil {
		return s.Attach()
	}
	s.stub, s.started, s.untimed = forked, true, parent.untimed
	s.targets, s.indices = slices.Clone(parent.targets), maps.Clone(parent.indices)
	s.arenas, s.traps = slices.Clone(parent.arenas), maps.Clone(parent.traps)
	s.generations, s.generationsMade = slices.Clone(parent.generations), parent.generationsMade
	for key, m := range parent.modules {
		s.modules[key] = m.clone()
		s.env.Catalog.Retain(m.library)
	}
	return s.pause(func() error {
		if err := s.connect(); err != nil {
			return err
		}
		for i, t := range s.targets {
			s.stub.SetPeriod(i, t.Period)
		}
		return nil
	})
}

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

// permit makes sure that a thread can safely make system calls for peak.
func (s *Space) permit(tid int) error {
	status, err := procfs.ReadStatus(tid)
	if err != nil {
		return tracer.ErrGone
	}
	if status.Int("Seccomp") == 0 || s.env.AllowSeccomp {
		return nil
	}
	// Filters cannot be read without privilege. One that peak lives under too, as in a container, is known to be harmless.
	self, _ := procfs.ReadStatus(os.Getpid())
	ours, _ := os.Readlink("/proc/self/ns/mnt")
	theirs, _ := os.Readlink(procfs.Path(tid, "ns/mnt"))
	if status.Int("Seccomp") == self.Int("Seccomp") && status.Int("Seccomp_filters") == self.Int("Seccomp_filters") && ours == theirs {
		return nil
	}
	return errors.New("it is under a seccomp filter, which might kill it for the system calls that peak needs " +
		"(mmap, mprotect, madvise, mremap, memfd_create, close, futex); if the filter allows those, pass --allow-seccomp")
}
