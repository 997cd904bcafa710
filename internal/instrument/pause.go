package instrument

import (
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/peak-profiler/peak/internal/procfs"
	"github.com/peak-profiler/peak/tracer"
)

// ErrBusy means that the process could not be stopped just now.
var ErrBusy = errors.New("a thread did not stop in time; it may be waiting for a disk")

const stopTimeout = time.Second

// pause does work while none of the space's threads runs.
func (s *Space) pause(work func() error) error {
	if s.pauses > 0 {
		return work()
	}
	start, threads := time.Now(), slices.Collect(maps.Keys(s.threads))
	s.pauses++
	defer func() {
		s.pauses--
		s.Paused += time.Since(start)
		for _, th := range threads {
			th.Resume()
		}
	}()
	if !s.env.Tracer.Stop(threads, stopTimeout) {
		return ErrBusy
	}
	return work()
}

// borrow has some thread make system calls. The space must be paused.
func (s *Space) borrow(work func(tid int, call tracer.Caller) error) error {
	var chosen *tracer.Thread
	for th := range s.threads {
		if th.Idle() && (chosen == nil || th.ID() < chosen.ID()) {
			chosen = th
		}
	}
	if chosen == nil {
		return ErrBusy
	}
	if err := s.permit(chosen.ID()); err != nil {
		return err
	}
	err := chosen.Borrow(func(call tracer.Caller) error { return work(chosen.ID(), call) })
	if errors.Is(err, tracer.ErrGone) && chosen.Stopped() && !chosen.Idle() {
		return ErrBusy // a signal came first
	}
	return err
}

// A resumption is a place at which a thread will go on: its program counter,
// or one saved in a signal frame.
type resumption struct {
	pc   uint64
	move func(pc uint64) error
}

// resumptions lists them for a paused space.
func (s *Space) resumptions() ([]resumption, error) {
	layout, err := s.layout()
	if err != nil {
		return nil, err
	}
	var found []resumption
	for th := range s.threads {
		if !th.Stopped() {
			continue
		}
		pc, sp, err := th.Position()
		if err != nil {
			continue // killed
		}
		found = append(found, resumption{pc, th.SetPC})
		for _, frame := range signalFrames(s.memory, layout, sp) {
			found = append(found, resumption{frame.pc, func(pc uint64) error { return procfs.WriteWords(s.memory, frame.slot, pc) }})
		}
	}
	return found, nil
}

// Halt has look see one running thread stand still, if that stops in time.
func (s *Space) Halt(tid int, timeout time.Duration, look func(*tracer.Thread)) {
	for th := range s.threads {
		if th.ID() != tid || s.pauses > 0 || th.Stopped() || th.Ending() || th.Suspended() {
			continue
		}
		defer th.Resume()
		if s.env.Tracer.Stop([]*tracer.Thread{th}, timeout) && th.Idle() {
			look(th)
		}
		return
	}
}
