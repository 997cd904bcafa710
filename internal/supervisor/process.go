package supervisor

import (
	"cmp"
	"errors"
	"path"
	"slices"
	"time"

	"github.com/peak-profiler/peak/internal/config"
	"github.com/peak-profiler/peak/internal/governor"
	"github.com/peak-profiler/peak/internal/instrument"
	"github.com/peak-profiler/peak/internal/procfs"
	"github.com/peak-profiler/peak/internal/stub"
	"github.com/peak-profiler/peak/mpiagg"
	"github.com/peak-profiler/peak/tracer"
)

// A process is one program image: an exec ends it, and starts another.
type process struct {
	pid       int
	name      string
	rank      mpiagg.Rank // only if the supervisor follows several
	space     *instrument.Space
	began     time.Time
	skipped   bool
	withdrawn bool
	traced    int // targets in the detach trace
	steering

	behind, lacksTargets bool // a change on request has yet to reach it
}

func (p *process) ending() bool {
	status, err := procfs.ReadStatus(p.pid)
	return err != nil || status.Dead() && status.Int("Threads") <= 1 || status.Field("VmSize") == "" && !status.Dead()
}

func (s *supervisor) addProcess(name string, threads ...*tracer.Thread) *process {
	p := &process{pid: threads[0].Process(), name: path.Base(name), space: instrument.New(s.env, threads...), began: time.Now()}
	if governor.Active(s.config.Overhead) {
		p.nextBeat = p.began.Add(s.config.Overhead.MinSleep)
	}
	for _, th := range threads {
		s.threads[th] = p
	}
	s.processes = append(s.processes, p)
	s.findRank(p)
	return p
}

func (s *supervisor) handle(event tracer.Event) {
	th := event.Thread
	switch event.Kind {
	case tracer.Started:
		s.threadStarted(event)
	case tracer.Executed:
		s.executed(th)
	case tracer.Signaled:
		if p := s.threads[th]; p != nil {
			if start := time.Now(); p.space.Trap(event) {
				defer s.meter.trapped(start)
			}
		}
	case tracer.Interrupted:
		s.note("being traced may have cut a blocking system call short, with EINTR or a short count")
		return
	case tracer.Exiting, tracer.Gone:
		s.removeThread(th, event.ThreadPointer)
		return
	default:
		return
	}
	th.Resume()
}

func (s *supervisor) threadStarted(event tracer.Event) {
	th, parent := event.Thread, s.threads[event.Parent]
	if parent == nil && event.SharesMemory { // it has ended or been detached since
		if i := slices.IndexFunc(s.processes, func(p *process) bool { return p.pid == event.Parent.Process() }); i >= 0 {
			parent = s.processes[i]
		}
	}
	if event.SharesMemory && parent != nil {
		s.threads[th] = parent
		parent.space.AddThread(th)
		return
	}
	name := procfs.Command(th.ID())[0]
	p := s.addProcess(name, th)
	var err error
	switch {
	case parent != nil && parent.skipped, parent == nil && config.SkippedProgram(name, s.config):
		p.skipped = true
	case parent != nil && parent.space.Measures() && !s.leaving:
		s.watch(p, parent.space)
		p.behind, p.lacksTargets = parent.behind, parent.lacksTargets
		err = p.space.Fork(parent.space)
	case s.leaving:
		err = p.space.Reclaim()
	default:
		s.watch(p, nil)
		err = p.space.Attach()
	}
	if err != nil {
		s.failed(p, err)
	}
}

func (s *supervisor) executed(th *tracer.Thread) {
	first := s.pid == 0
	if first {
		s.pid = th.Process()
	}
	if before := s.threads[th]; before != nil {
		for other, p := range s.threads {
			if p == before && other.Process() == th.Process() {
				s.removeThread(other, 0)
			}
		}
	}
	name := cmp.Or(procfs.Command(th.ID())[0], "the program")
	if th.Privileged() {
		s.note("%s is setuid, has capabilities or cannot be read, so peak let go of it and of all that it starts", name)
		if err := th.ExecUntraced(); err != nil && !errors.Is(err, tracer.ErrGone) {
			s.note("%s may have run without its privileges: %v", name, err)
		}
		return
	}
	p := s.addProcess(name, th)
	named := first || th.Process() == s.pid && s.isNamedScript(th)
	if p.skipped = s.leaving || !named && config.SkippedProgram(name, s.config); p.skipped {
		s.log.Debugf("process %d: %s is on the skip list", p.pid, name)
		return
	}
	s.log.Infof("process %d: profiling %s", p.pid, name)
	s.watch(p, nil)
	if err := p.space.Launch(); err != nil {
		s.failed(p, err)
	}
	s.traceAttach(p)
}

// isNamedScript tells whether a thread runs the interpreter that "#!/usr/bin/env"
// has found for the program on the command line.
func (s *supervisor) isNamedScript(th *tracer.Thread) bool {
	arguments := procfs.Command(th.ID())
	return len(arguments) > 1 && path.Base(arguments[1]) == path.Base(s.command[0])
}

func (s *supervisor) removeThread(th *tracer.Thread, pointer uint64) {
	p := s.threads[th]
	if p == nil {
		return
	}
	delete(s.threads, th)
	p.space.RemoveThread(th, pointer, s.enter(p))
	if p.space.Threads() == 0 {
		s.end(p)
	}
}

// enter returns a visitor for tallies that are final.
func (s *supervisor) enter(p *process) instrument.Visitor {
	return func(tid int, tallies []stub.Tally) {
		p.record(s.ledger, tid, tallies)
		p.retire(tid, tallies, &s.meter)
	}
}

// settle enters all that a process has measured. It will measure no more.
func (s *supervisor) settle(p *process) {
	if !p.space.Measures() {
		return
	}
	p.tick()
	defer p.space.HoldClock()()
	p.space.Notify(instrument.Ending{})
	p.space.Read(s.enter(p))
	p.recordGaps(s.ledger)
	s.addCost(&s.cost, p, nil)
	s.loads.Add(p.space.Loads)
	s.traceShutdown(p)
}

func (s *supervisor) withdraw(p *process) {
	p.withdrawn = true
	if err := p.space.Withdraw(func() { s.settle(p) }); err != nil && !errors.Is(err, tracer.ErrGone) && !p.ending() {
		s.note("process %d keeps some breakpoints, which the next attach takes out: %v", p.pid, err)
	}
}

func (s *supervisor) end(p *process) {
	if i := slices.Index(s.processes, p); i >= 0 {
		s.processes = slices.Delete(s.processes, i, i+1)
		s.settle(p)
		p.space.Close()
	}
}
