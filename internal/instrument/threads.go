package instrument

import (
	"github.com/peak-profiler/peak/internal/stub"
	"github.com/peak-profiler/peak/tracer"
)

// adopt gives a stopped thread what the stub needs of it.
func (s *Space) adopt(th *tracer.Thread) {
	th.UseHelper(s.stub.Scratch())
	pointer, err := th.ThreadPointer()
	if err != nil {
		return
	}
	if pointer == 0 {
		_ = th.SetThreadPointer(s.stub.BootPointer())
	}
	s.threads[th] = pointer
}

// AddThread takes in a thread that has Started, and has yet to be resumed.
func (s *Space) AddThread(th *tracer.Thread) {
	s.threads[th] = 0
	if !s.measures {
		return
	}
	s.adopt(th)
	s.Notify(ThreadStarted{th.ID()})
	if wanted := len(s.threads) + spareBlocks; s.stub.Lacks(wanted) {
		defer s.stub.Changing()()
		err := s.permit(th.ID())
		if err == nil {
			err = th.Borrow(func(call tracer.Caller) error { return s.stub.Grow(call, wanted) })
		}
		if err != nil && th.Stopped() {
			s.env.Note("some threads' calls are counted together and not timed: %v", err)
		}
	}
}

// A Visitor is given one thread's tallies. tid is 0 for the calls that could not be told apart by thread.
type Visitor func(tid int, tallies []stub.Tally)

// RemoveThread takes out a thread that has ended or exec'd. If its thread pointer
// is known, and is its own, its tallies are passed on and will not be Read again.
func (s *Space) RemoveThread(th *tracer.Thread, pointer uint64, visit Visitor) {
	if _, ours := s.threads[th]; !ours {
		return
	}
	delete(s.threads, th)
	if !s.measures {
		return
	}
	defer s.Notify(ThreadEnded{th.ID()})
	if pointer == 0 || th.Process() != s.pid {
		return
	}
	for _, other := range s.threads {
		if other == pointer {
			return
		}
	}
	defer s.HoldClock()()
	s.stub.Retire(pointer, s.Reading(),
		func(e *stub.Events) { s.Notify(Emitted{th.ID(), e}) }, func(t *stub.Thread) {
			s.Notify(Retiring{t.Tables})
			visit(th.ID(), t.Tallies)
		})
}

// Reading returns the moment at which unfinished calls are taken to end.
func (s *Space) Reading() stub.Reading {
	if s.heldClock != nil {
		return *s.heldClock
	}
	return s.env.Clock.Read(len(s.targets))
}

// HoldClock keeps Reading at one moment, so that a call's row, path and region agree.
func (s *Space) HoldClock() (release func()) {
	before := s.heldClock
	s.heldClock = new(s.Reading())
	return func() { s.heldClock = before }
}

// Read passes on the tallies of the threads that have not been removed with theirs.
func (s *Space) Read(visit Visitor) {
	if !s.measures {
		return
	}
	tids := s.tids()
	s.stub.Read(s.Reading(), func(t *stub.Thread) {
		tid, known := tids[t.Pointer]
		if t.Pointer == 0 {
			tid = 0
		} else if !known {
			tid = s.pid // the main thread sets its pointer unseen
		}
		if len(t.Tallies) > 0 {
			visit(tid, t.Tallies)
		}
	})
	if !s.stub.Intact() {
		s.env.Note("the program wrote over peak's counters, so counts and times may be wrong; look for a stray write")
	}
}

// SetPeriod has one in so many of a target's calls timed.
func (s *Space) SetPeriod(target int, period uint32) {
	if s.untimed != "" {
		period = stub.Never
	}
	before := s.targets[target].Period
	if period == before {
		return
	}
	s.targets[target].Period = period
	s.stub.SetPeriod(target, period)
	if period < before/4 || period == 1 && before > 1 {
		s.stub.Hasten(target)
	}
}

// SetClockBias passes on stub.Costs.ClockBias.
func (s *Space) SetClockBias(ticks int64) { s.stub.SetClockBias(ticks) }

// TID returns the id of the live thread that has a thread pointer, or 0.
func (s *Space) TID(pointer uint64) int {
	for th, own := range s.threads {
		if own == pointer && th.Process() == s.pid {
			return th.ID()
		}
	}
	return 0
}

// tids maps thread pointers to thread ids.
func (s *Space) tids() map[uint64]int {
	tids := make(map[uint64]int, len(s.threads))
	for th, pointer := range s.threads {
		if th.Process() == s.pid {
			tids[pointer] = th.ID()
		}
	}
	return tids
}
