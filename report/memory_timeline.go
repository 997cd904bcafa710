package report

import "slices"

const maxTimelineSteps = 512

// A HeapTimeline is the live bytes over time, in at most 512 steps from the start of the run.
type HeapTimeline struct {
	// Step is a power of two, so that any two timelines can be added.
	Step int64 `json:"step_ns"`
	// Live is, for each step, the sum of each process's most in it.
	Live []uint64 `json:"live_bytes"`
}

// Add adds other processes' timeline. It leaves the memory of both as it was.
func (t *HeapTimeline) Add(more HeapTimeline) {
	if more.Step <= 0 || more.Step&(more.Step-1) != 0 {
		return
	}
	if t.Step == 0 {
		t.Step = more.Step
	}
	t.Live = slices.Clone(t.Live)
	for more.Step < t.Step || len(more.Live) > maxTimelineSteps {
		more.halve()
	}
	for t.Step < more.Step {
		t.halve()
	}
	t.Live = append(t.Live, make([]uint64, max(len(more.Live)-len(t.Live), 0))...)
	for i, bytes := range more.Live {
		t.Live[i] += bytes
	}
}

// Extend makes the last step the one that holds a time, with so many bytes live
// in those that it adds. It returns when that step ends.
func (t *HeapTimeline) Extend(nanoseconds int64, live uint64) (end int64) {
	const finest = 1 << 16
	t.Step = max(t.Step, finest)
	for nanoseconds/t.Step >= maxTimelineSteps {
		t.halve()
	}
	for int64(len(t.Live)) <= nanoseconds/t.Step {
		t.Live = append(t.Live, live)
	}
	return int64(len(t.Live)) * t.Step
}

func (t *HeapTimeline) halve() {
	halved := make([]uint64, (len(t.Live)+1)/2)
	for i, bytes := range t.Live {
		halved[i/2] = max(halved[i/2], bytes)
	}
	t.Step, t.Live = min(t.Step, 1<<61)*2, halved
}
