package sample

import (
	"strings"
	"time"

	"github.com/peak-profiler/peak/internal/procfs"
	"github.com/peak-profiler/peak/internal/sample/perf"
	"github.com/peak-profiler/peak/internal/symbols/ehframe"
	"github.com/peak-profiler/peak/report"
	"github.com/peak-profiler/peak/tracer"
)

const (
	stopPeriod  = 10007 * time.Microsecond
	stopTimeout = 20 * time.Millisecond
)

// stops paces the sampling by ptrace.
type stops struct {
	used    bool
	threads int
	each    time.Duration // what looking at one of them takes peak, of late
}

// stopInterval keeps peak to a tenth of a core, however many threads there are.
func (s *Sampler) stopInterval() time.Duration {
	return max(s.cost.stretch(stopPeriod, s.cost.stop), 10*s.stops.each*time.Duration(s.stops.threads))
}

// halted is the state of a thread that is sampled by stopping it.
type halted struct {
	clock  time.Duration // its processor time at the last sample
	looked time.Time
}

func (t *thread) noteStops(reason string) {
	missing := ""
	if t.anyRing && t.counters != nil {
		missing = " and without hardware counts"
	}
	t.env.Note("threads were sampled by stopping them with ptrace, at a low rate%s: %s. "+
		"If threads outnumber cores, that overstates system calls", missing, reason)
}

func (t *thread) startHalting() {
	t.halted = &halted{clock: time.Duration(procfs.CPUTime(t.tid)), looked: time.Now()}
	t.stops.threads, t.stops.used = t.stops.threads+1, true
}

func (t *thread) stopHalting() {
	t.addRest(report.Weight{Seconds: t.sinceLastHalt().Seconds()})
	t.halted = nil
	t.stops.threads--
}

func (t *thread) sinceLastHalt() time.Duration {
	elapsed := max(time.Duration(procfs.CPUTime(t.tid))-t.halted.clock, 0)
	t.halted.clock, t.used = t.halted.clock+elapsed, t.used+elapsed
	return elapsed
}

// haltDue samples the threads that are running. One that waits is left in peace.
// On a crowded machine a round is cut short, so that the supervisor's other work
// does not wait; the map's order gives each thread its turn.
func (p *process) haltDue() {
	began := time.Now()
	for _, t := range p.threads {
		if time.Since(began) > stopTimeout {
			return
		}
		if t.halted == nil || time.Since(t.halted.looked) < p.stopInterval()/2 {
			continue
		}
		start, waited := time.Now(), time.Duration(0)
		if status, _ := procfs.ReadStatus(t.tid); strings.HasPrefix(status.Field("State"), "R") {
			asked := time.Now()
			waited = stopTimeout
			_ = asked
		}
		p.stops.each += (min(max(time.Since(start)-waited, 0), time.Millisecond) - p.stops.each) / 16
		t.halted.looked = start
	}
}

func (t *thread) takeHalted(th *tracer.Thread) {
	registers, ok := registersOf(th)
	if !ok {
		return
	}
	t.countSample()
	elapsed := t.sinceLastHalt()
	if t.halted.clock == 0 { // the kernel keeps no such statistics
		elapsed = min(time.Since(t.halted.looked), t.stopInterval())
	}
	w := walk{process: t.process, live: true}
	if elapsed == 0 || !w.follow(registers) {
		return
	}
	weight := report.Weight{Seconds: elapsed.Seconds()}
	if !w.strayed || w.beyond >= usualStack || !t.strays.hold(t, t.copyTop(registers), weight) {
		t.lastNode = t.enter(&w, false, weight)
	}
}

// copyTop takes of a stopped thread what a perf event would.
func (t *thread) copyTop(registers ehframe.Registers) perf.Sample {
	stack := make([]byte, usualStack)
	n, _ := t.space.Memory().ReadAt(stack, int64(registers.Values[ehframe.StackPointer])) // short at the stack's end
	return perf.Sample{Registers: registers, Stack: stack[:max(n, 0)]}
}
