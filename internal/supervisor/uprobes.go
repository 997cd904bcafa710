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

	"github.com/peak-profiler/peak/internal/catalog"
	"github.com/peak-profiler/peak/internal/config"
	"github.com/peak-profiler/peak/internal/console"
	"github.com/peak-profiler/peak/internal/instrument"
	"github.com/peak-profiler/peak/internal/output"
	"github.com/peak-profiler/peak/internal/procfs"
	"github.com/peak-profiler/peak/internal/signals"
	"github.com/peak-profiler/peak/internal/symbols"
	"github.com/peak-profiler/peak/internal/uprobe"
	"github.com/peak-profiler/peak/tracer"
)

// uprobes are the only measurement of a supervisor that traces nothing.
type uprobes struct{ *uprobe.Profiler }

func (uprobes) Hooks(*symbols.File) []catalog.Hook              { return nil }
func (uprobes) Watch(_, _ *instrument.Space) instrument.Watcher { return nil }
func (uprobes) Interval() time.Duration                         { return 0 }

type prober struct {
	*supervisor
	probes *uprobe.Profiler
}

func newProber(c *config.Config, log *console.Log, out *output.Output, command []string) (prober, error) {
	s, err := newSupervisor(c, log, out, command)
	if err != nil {
		return prober{}, err
	}
	probes, err := uprobe.New(s.env.Catalog, c.Overhead, s.note)
	s.measurements = []measurement{uprobes{probes}}
	return prober{s, probes}, err
}

// wait does what is due, and then waits for a signal, until limit at the latest.
func (p prober) wait(limit time.Time) (received []signals.Signal, live bool) {
	next, live := p.probes.Step()
	if !live {
		return nil, false
	}
	if !p.config.CheckpointOff {
		if !time.Now().Before(p.checkpoint) {
			p.writeCheckpoint()
		}
		limit = earlier(limit, p.checkpoint)
	}
	return signals.Wait(time.Until(earlier(limit, next))), true
}

func (p prober) report(ending string) {
	signals.Ignore(unix.SIGTTOU)
	p.probes.Stop()
	p.finish(ending)
	p.probes.Wait()
}

func attachUprobes(c *config.Config, log *console.Log, pids []int) error {
	command := procfs.Command(pids[0])
	p, err := newProber(c, log, output.New(c, log, command[0]), command)
	if err != nil {
		return err
	}
	var attached []int
	for _, named := range pids {
		status, gone := procfs.ReadStatus(named)
		found := &process{pid: status.Int("Tgid")}
		switch {
		case gone != nil:
			err = fmt.Errorf("there is no such process as %d; check the PID with ps, on the node where the job runs", named)
		case found.pid == os.Getpid():
			err = fmt.Errorf("process %d is this peak itself", named)
		case !slices.Contains(attached, found.pid):
			p.findRank(found)
			attached, err = append(attached, found.pid), p.probes.Attach(found.pid, found.rank)
		}
		if err != nil {
			p.probes.Stop()
			return err
		}
	}
	p.pid, p.started = attached[0], time.Now()
	p.sayAttached(attached, p.probes.Targets(), "through uprobes")

	ending := "detached"
	for end := time.Now().Add(cmp.Or(c.Duration, 1<<62)); time.Now().Before(end); {
		received, live := p.wait(end)
		if !live {
			ending = "ended" // only a parent or a tracer learns how
			break
		}
		if p.heed(received, "nothing would hold the budget") {
			break
		}
	}
	p.report(ending)
	return nil
}

func runUprobes(c *config.Config, log *console.Log, command tracer.Command) (Ending, error) {
	witness, err := signals.NewWitness()
	if err != nil {
		return Ending{}, err
	}
	out := output.Join(c, log, command.Args[0])
	p, err := newProber(c, log, out, command.Args)
	if err == nil {
		p.pid, err = tracer.Start(command, p.probes.Expect)
	}
	if err != nil {
		witness.Close()
		out.Abandon()
		return Ending{}, err
	}
	sound := true
	guard := func(work func()) { // a bug in peak must not change how the program ends
		defer func() {
			if fault := recover(); fault != nil {
				log.Errorf("internal error; the program goes on, and the last checkpoint stands: %v\n%s", fault, debug.Stack())
				sound = false
			}
		}()
		if sound {
			work()
		}
	}
	var ending Ending
	for relay := (relay{pid: p.pid, isOurs: func(int) bool { return false }}); ; {
		var received []signals.Signal
		if guard(func() { received, _ = p.wait(relay.next()) }); !sound {
			received = signals.Wait(min(time.Until(relay.next()), time.Second))
		}
		if pid, _ := unix.Wait4(p.pid, (*unix.WaitStatus)(&ending.status), unix.WNOHANG, nil); pid == p.pid {
			break
		}
		for _, signal := range received {
			if int(signal.Sender) != p.pid {
				relay.received(signal)
			}
			if syscall.Signal(signal.Number) == unix.SIGTERM {
				guard(p.writeCheckpoint)
			}
		}
		relay.passUnwitnessed(witness)
	}
	witness.Close()
	p.programFailed = ending.status != 0
	guard(func() { p.report(ending.String()) })
	return ending, nil
}

// passUnwitnessed is pass for a program whose signals peak cannot see. It has had those that the witness has.
func (r *relay) passUnwitnessed(witness *signals.Witness) {
	for len(r.waiting) > 0 && witness.Pending() && time.Since(r.waiting[0].at) < relayMemory/2 {
		time.Sleep(time.Millisecond)
	}
	for _, s := range witness.Take() {
		r.delivered = append(r.delivered, sighting{syscall.Signal(s.Number), int(s.Sender), time.Now()})
	}
	take(&r.delivered, 0, 0) // forgets the old ones
	r.pass()
	r.passed = nil
}
