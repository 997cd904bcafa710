package instrument

import (
	"errors"
	"maps"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/peak-profiler/peak/internal/stub"
	"github.com/peak-profiler/peak/tracer"
)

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
				return finished(s.sync())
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
		return s.sync()
	})
}

// connect loads the stub unless it is there, and gives it counters.
func (s *Space) connect() error {
	err := s.borrow(func(tid int, call tracer.Caller) (err error) {
		if s.stub == nil {
			first := s.postByLoader(call)
			if s.stub, err = stub.Load(s.memory, call, s.stubOptions()); err != nil {
				return err
			}
			if first.Address != 0 {
				_ = s.addPost(first) // failure is left to allocate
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

// Fork instruments a forked child as its parent is, with counters of its own.
func (s *Space) Fork(parent *Space) error {
	if err := s.open(); err != nil {
		return err
	}
	forked, err := parent.stub.Fork(s.memory)
	if err != nil {
		return s.Attach()
	}
	s.stub, s.started, s.untimed, s.vdso = forked, true, parent.untimed, parent.vdso
	s.stale, s.polls = parent.stale, parent.polls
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
