package heap

import (
	"slices"

	"github.com/peak-profiler/peak/internal/instrument"
	"github.com/peak-profiler/peak/internal/steps"
	"github.com/peak-profiler/peak/internal/stub"
	"github.com/peak-profiler/peak/internal/tracing"
	"github.com/peak-profiler/peak/report"
)

// A process is the heap of one program image.
type process struct {
	*Recorder
	space *instrument.Space
	trace *tracing.Process // or nil
	sites
	queue  queue
	blocks blocks

	live, peak  uint64
	peaks       uint64 // how often the peak has been raised
	peakAt, now int64  // nanoseconds since the start
	start       uint64 // in ticks
	perTick     float64
	timeline    steps.Timeline
	stepEnd     int64 // of its last step

	threads      map[int]*thread
	endedThreads []int
	all, busiest burden
	unseenFrees  uint64
}

type thread struct {
	burden
	resizing block // what its last realloc was given
}

func newProcess(r *Recorder, space *instrument.Space) *process {
	return &process{Recorder: r, space: space, trace: r.Trace.Of(space), sites: newSites(), blocks: newBlocks(), threads: map[int]*thread{}}
}

func (p *process) thread(tid int) *thread {
	t := p.threads[tid]
	if t == nil {
		t = &thread{}
		p.threads[tid] = t
	}
	return t
}

// take queues a thread's events, since another's ring may yet hold earlier ones.
func (p *process) take(tid int, emitted *stub.Events) {
	var events []event
	if last := len(p.spare) - 1; last >= 0 && emitted.Words() > smallRun {
		events, p.spare = p.spare[last], p.spare[:last]
	}
	events = slices.Grow(events, emitted.Words()/3)
	clock := p.Clock.Read(0)
	now := clock.Now()
	var waited uint64
	for kind, words := range emitted.From(stub.SourceHeap) {
		if len(words) < 2 || words[1] == 0 {
			continue
		}
		// A time in the future would hold up all that follows it.
		e := event{time: min(words[0], now), address: words[1], packed: uint64(kind) & (1<<kindBits - 1)}
		switch {
		case kind == stub.HeapWaited:
			waited += max(min(words[1], now), e.time) - e.time
			continue
		case len(words) == 4:
			e.packed, e.caller = e.packed|min(words[2], maxSize)<<kindBits, words[3]
		}
		events = append(events, e)
	}
	t, added := p.thread(tid), burden{uint64(len(events)), clock.Seconds(waited)}
	t.events, t.waited = t.events+added.events, t.waited+added.waited
	p.all = burden{p.all.events + added.events, p.all.waited + added.waited}
	if t.events > p.busiest.events {
		p.busiest = t.burden
	}
	if len(events) > 0 {
		p.queue.add(tid, events)
	}
}

// Runs of fewer words than this have memory of their own.
const smallRun = 4096

func (p *process) recycle(events []event) {
	const most = 8
	if len(p.spare) < most && cap(events) > smallRun {
		p.spare = append(p.spare, events[:0])
	}
}

// settle enters the events from before a time. Whatever led up to one of those
// was sent before it was stamped, and so is in the queue too.
func (p *process) settle(clock stub.Reading, before uint64) {
	p.perTick = clock.Seconds(1e9)
	p.start = clock.Now() - uint64(clock.At(clock.Now())*1e9/p.perTick)
	p.queue.drain(before, p.enter, p.recycle)
	p.stepEnd = p.timeline.Extend(int64(clock.At(clock.Now())*1e9), p.live)
	for _, tid := range p.endedThreads {
		delete(p.threads, tid)
	}
	p.endedThreads = p.endedThreads[:0]
}

func (p *process) enter(tid int, events []event) {
	p.log.from(p.space.PID())
	for i := range events {
		e := &events[i]
		p.now = max(p.now, int64(float64(int64(e.time-p.start))*p.perTick))
		if p.now >= p.stepEnd {
			p.stepEnd = p.timeline.Extend(p.now, p.live)
		}
		switch e.kind() {
		case stub.HeapAllocated:
			p.allocated(tid, block{e.address, e.size()<<siteBits | uint64(p.siteOf(e.caller, e.target()))})
		case stub.HeapFreed:
			p.freed(tid, p.blocks.remove(e.address))
		case stub.HeapResizing:
			t := p.thread(tid)
			t.resizing = p.blocks.remove(e.address)
			p.freed(tid, t.resizing)
		case stub.HeapKept:
			if b := p.thread(tid).resizing; b.address == e.address {
				p.thread(tid).resizing = block{}
				p.allocated(tid, b)
				use := &p.list[b.site()].use // a failed realloc is neither
				use.Allocations, use.Frees, use.Bytes = use.Allocations-1, use.Frees-1, use.Bytes-b.size()
			}
		}
		if p.trace != nil {
			p.trace.HeapHolds(e.time, p.live)
		}
	}
}

// changing returns the figures of a block's site, having noted what it held at the last peak.
func (p *process) changing(b block) *report.HeapUse {
	s := &p.list[b.site()]
	if s.peaks != p.peaks {
		s.peaks, s.use.Peak = p.peaks, s.use.Leaked
	}
	return &s.use
}

func (p *process) allocated(tid int, b block) {
	if old := p.blocks.put(b); old.address != 0 {
		p.unseenFrees++
		p.freed(tid, old)
	}
	use := p.changing(b)
	use.Allocations++
	use.Bytes += b.size()
	use.Leaked += b.size()
	if p.live += b.size(); p.live > p.peak {
		p.peak, p.peakAt = p.live, p.now
		p.peaks++
	}
	most := &p.timeline.Live[len(p.timeline.Live)-1]
	*most = max(*most, p.live)
	p.log.add(newRow(p.now, b.size(), p.live, tid, allocateOp))
}

// freed passes over the blocks that were never recorded.
func (p *process) freed(tid int, b block) {
	if b.address == 0 {
		return
	}
	use := p.changing(b)
	use.Frees++
	use.Leaked -= b.size()
	p.live -= b.size()
	p.log.add(newRow(p.now, b.size(), p.live, tid, freeOp))
}
