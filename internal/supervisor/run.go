package supervisor

import (
	"cmp"
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/peak-profiler/peak/internal/config"
	"github.com/peak-profiler/peak/internal/console"
	"github.com/peak-profiler/peak/internal/output"
	"github.com/peak-profiler/peak/internal/signals"
	"github.com/peak-profiler/peak/tracer"
)

// An Ending is how a program ended.
type Ending struct{ status syscall.WaitStatus }

func (e Ending) String() string {
	if e.status.Signaled() {
		return fmt.Sprintf("killed by %s", cmp.Or(unix.SignalName(e.status.Signal()), e.status.Signal().String()))
	}
	return fmt.Sprintf("exited with status %d", e.status.ExitStatus())
}

// Repeat ends this process in the same way.
func (e Ending) Repeat() {
	if !e.status.Signaled() {
		os.Exit(e.status.ExitStatus())
	}
	// A core of peak's would replace the program's.
	_ = unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0)
	signals.Suffer(e.status.Signal())
	os.Exit(128 + int(e.status.Signal()))
}

// Run profiles a program from its start to its end. An error means that it was not started.
func Run(c *config.Config, log *console.Log, argv []string) (Ending, error) {
	ignored, blocked, whole := signals.Inherited()
	if !whole {
		log.Warnf("this build of peak is stripped, so a program may not inherit ignored or blocked signals; build it without -s")
	}
	command := tracer.Command{Args: argv, Env: os.Environ(), Ignored: ignored, Blocked: blocked}
	if c.UsesUprobes() {
		return runUprobes(c, log, command)
	}
	out := output.Join(c, log, argv[0])
	s, err := newSupervisor(c, log, out, argv)
	if err != nil {
		out.Abandon()
		return Ending{}, err
	}
	pid, err := s.launch(command)
	if err != nil {
		out.Abandon()
		return Ending{}, err
	}
	var ending *Ending
	defer func() {
		if fault := recover(); fault != nil {
			s.survive(fault, pid, ending).Repeat()
		}
	}()
	relay := relay{pid: pid, isOurs: s.traces}
	s.observe = func(event tracer.Event) {
		relay.observe(event)
		if event.Kind == tracer.Gone && event.Thread.ID() == pid {
			ending = &Ending{event.Status}
		}
		if event.Kind == tracer.Signaled && event.Signal == unix.SIGTERM && event.Thread.Process() == pid {
			s.checkpoint = time.Now()
		}
	}
	for ending == nil {
		for _, signal := range s.step(relay.next(), func() bool { return ending != nil }) {
			if relay.received(signal); syscall.Signal(signal.Number) == unix.SIGTERM {
				s.writeCheckpoint()
			}
		}
		if ending == nil {
			relay.pass()
		}
	}
	signals.Ignore(unix.SIGTTOU)
	s.programFailed = ending.status != 0
	s.finish(ending.String())
	return *ending, nil
}

// traces tells whether a process is one of the program's.
func (s *supervisor) traces(pid int) bool {
	return slices.ContainsFunc(s.processes, func(p *process) bool { return p.pid == pid })
}

// survive sees the program to its end after a bug in peak, which must not change how it ends.
func (s *supervisor) survive(fault any, pid int, ending *Ending) Ending {
	s.log.Errorf("internal error; the program goes on, and the last checkpoint stands: %v\n%s", fault, debug.Stack())
	for _, c := range s.channels {
		c.StopListening()
	}
	relay := relay{pid: pid, isOurs: s.traces}
	for ending == nil {
		event, ok := s.env.Tracer.Poll()
		switch {
		case !ok:
			for _, signal := range signals.Wait(time.Until(relay.next())) {
				relay.received(signal)
			}
			relay.pass()
		case event.Kind == tracer.Gone && event.Thread.ID() == pid:
			ending = &Ending{event.Status}
		default:
			if p := s.processOf(event.Thread); p != nil && event.Kind == tracer.Signaled {
				p.space.Trap(event)
			}
			relay.observe(event)
			event.Thread.Resume()
		}
	}
	return *ending
}
