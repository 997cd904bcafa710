package supervisor

import (
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/peak-profiler/peak/internal/procfs"
	"github.com/peak-profiler/peak/internal/signals"
	"github.com/peak-profiler/peak/tracer"
)

// A relay passes the signals that peak gets on to the program, unless the sender
// has signalled both, as terminals and launchers do.
type relay struct {
	pid    int
	isOurs func(pid int) bool

	waiting   []sighting // by peak
	delivered []sighting // to the program
	passed    []sighting

	stopWanted syscall.Signal // job control has asked peak to stop
	suspended  *tracer.Thread
}

type sighting struct {
	signal syscall.Signal
	sender int
	at     time.Time
}

const (
	// The time that the program's own copy gets to show up.
	relayDelay = 50 * time.Millisecond
	// Two copies from one sender within this time are one signal.
	relayMemory = time.Second
)

// take removes a recent sighting of a signal, and tells whether there was one.
func take(sightings *[]sighting, signal syscall.Signal, sender int) bool {
	*sightings = slices.DeleteFunc(*sightings, func(s sighting) bool { return time.Since(s.at) > relayMemory })
	i := slices.IndexFunc(*sightings, func(s sighting) bool { return s.signal == signal && s.sender == sender })
	if i >= 0 {
		*sightings = slices.Delete(*sightings, i, i+1)
	}
	return i >= 0
}

func (r *relay) received(s signals.Signal) {
	signal, sender := syscall.Signal(s.Number), int(s.Sender)
	switch signal {
	case unix.SIGTSTP, unix.SIGTTIN, unix.SIGTTOU:
		r.stopWanted = signal
	case unix.SIGCONT:
		r.stopWanted = 0
	}
	if s.Code == signals.FromKernel {
		// A terminal signals the whole group, but its hang-up may go to the session's leader alone.
		// The timers and limits of peak's own are no business of the program's.
		if sender = 0; signal != unix.SIGHUP && signal != unix.SIGCONT && signal != unix.SIGALRM {
			return
		}
	} else if sender == os.Getpid() || r.isOurs(sender) {
		return
	}
	r.waiting = append(r.waiting, sighting{signal, sender, time.Now()})
}

func (r *relay) observe(event tracer.Event) {
	if event.Thread.Process() != r.pid {
		return
	}
	switch {
	case event.Kind == tracer.Suspended:
		r.suspended = event.Thread
	case event.Kind != tracer.Signaled || event.Sender == os.Getpid() || event.Code > 0 && event.Code != signals.FromKernel:
	case take(&r.passed, event.Signal, event.Sender):
		event.Thread.DropSignal()
	case event.Sender != r.pid:
		const most = 256
		r.delivered = append(r.delivered[max(len(r.delivered)-most, 0):], sighting{event.Signal, event.Sender, time.Now()})
	}
}

// next returns when pass has something to do.
func (r *relay) next() time.Time {
	if len(r.waiting) > 0 {
		return r.waiting[0].at.Add(relayDelay)
	}
	if r.stopWanted != 0 && r.programStopped() {
		return time.Now()
	}
	return time.Now().Add(time.Hour)
}

func (r *relay) programStopped() bool {
	if r.isOurs(r.pid) {
		return r.suspended != nil && r.suspended.Suspended()
	}
	status, _ := procfs.ReadStatus(r.pid) // peak has let go of it
	return strings.HasPrefix(status.Field("State"), "T")
}

func (r *relay) pass() {
	for len(r.waiting) > 0 && time.Since(r.waiting[0].at) >= relayDelay {
		s := r.waiting[0]
		status, _ := procfs.ReadStatus(r.pid)
		// In a stop for tracing, the program may hold a signal that peak has yet to hear of.
		if strings.HasPrefix(status.Field("State"), "t") && r.suspended == nil && time.Since(s.at) < 2*relayDelay {
			break
		}
		r.waiting = r.waiting[1:]
		if take(&r.delivered, s.signal, s.sender) || status.Has("ShdPnd", s.signal) && s.signal < 32 {
			continue
		}
		_ = unix.Kill(r.pid, s.signal)
		r.passed = append(r.passed, sighting{s.signal, s.sender, time.Now()})
	}
	// The shell waits for peak to stop, which it may do only once the program has.
	if r.stopWanted != 0 && r.programStopped() {
		signal := r.stopWanted
		r.stopWanted, r.suspended = 0, nil
		r.waiting = slices.DeleteFunc(r.waiting, func(s sighting) bool { return s.signal == signal })
		signals.Suffer(signal)
	}
}
