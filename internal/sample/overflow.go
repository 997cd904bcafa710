package sample

import (
	"github.com/peak-profiler/peak/internal/procfs"
	"github.com/peak-profiler/peak/internal/sample/perf"
)

// overflow is what a thread knows of its stacks that went beyond the kernel's copy.
type overflow struct {
	count float64 // less an allowance for the others

	// Of the last: its stack pointer, and the bytes above that.
	top, copied, needed uint64

	fills int
}

const (
	tooManyOverflows = 2.5
	// A thread that keeps moving to new stacks would lose samples at each.
	maxFills = 4
)

func (o *overflow) note(w *walk) {
	const allowed = 0.002
	if w.beyond == 0 {
		o.count = max(o.count-allowed, 0)
		return
	}
	o.count, o.top, o.copied, o.needed = o.count+1, w.top, uint64(len(w.copied)), w.beyond
}

// outgrow finds a way to sample stacks that the copies have not held.
func (t *thread) outgrow() {
	t.stopEvent()
	fits := t.overflow.needed < perf.MaxStack
	filled := fits && t.fillAroundOverflow()
	switch {
	case filled && t.overflow.needed < uint64(t.stack):
		t.start()
	case filled, fits && t.stack < perf.MaxStack:
		t.stack = perf.MaxStack
		t.start()
	default:
		t.noteStops("the kernel could not copy their stacks, which were over 63 KiB or not in one piece")
		t.startHalting(true)
	}
}

// fillAroundOverflow reports whether it could, and that may help.
func (t *thread) fillAroundOverflow() bool {
	o := &t.overflow
	if o.fills++; o.fills > maxFills {
		return false
	}
	layout, _ := procfs.ReadMaps(t.tid)
	stack, found := layout.At(o.top)
	return found && stack.File.Inode == 0 && o.top+o.needed < stack.End &&
		t.fillHoles(o.top-min(perf.MaxStack, o.top-stack.Start), min(o.top+perf.MaxStack, stack.End))
}

// fillFirstStack stays within the 128 KiB that exec maps below the auxiliary vector's data.
func (p *process) fillFirstStack() {
	if top := procfs.Aux(p.space.PID(), procfs.AuxRandom); top > perf.MaxStack {
		p.fillHoles(top-perf.MaxStack, top)
	}
}

// fillHoles reads part of a stack. The kernel stops copying at a page that has never
// been touched, as in a large array; a read maps the shared page of zeros there.
func (p *process) fillHoles(from, to uint64) bool {
	_, err := p.space.Memory().ReadAt(make([]byte, to-from), int64(from))
	return err == nil
}
