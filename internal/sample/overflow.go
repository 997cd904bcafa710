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
	if t.overflow.needed < perf.MaxStack && (t.fillHoles() || t.stack < perf.MaxStack) {
		t.stack = perf.MaxStack
		t.start()
		return
	}
	t.noteStops("the kernel could not copy their stacks, which were over 63 KiB or not in one piece")
	t.startHalting(true)
}

// fillHoles reads the stack around the last overflow, and reports whether that may help.
// The kernel stops copying at a page that has never been touched, as in a large array;
// a read maps the shared page of zeros there.
func (t *thread) fillHoles() bool {
	o := &t.overflow
	if o.fills++; o.fills > maxFills {
		return false
	}
	layout, _ := procfs.ReadMaps(t.tid)
	stack, found := layout.At(o.top)
	if !found || stack.File.Inode != 0 || o.top+o.needed >= stack.End {
		return false
	}
	from, to := o.top-min(perf.MaxStack, o.top-stack.Start), min(o.top+perf.MaxStack, stack.End)
	_, err := t.space.Memory().ReadAt(make([]byte, to-from), int64(from))
	return err == nil
}
