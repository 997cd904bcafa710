package gpu

import (
	"cmp"

	"github.com/peak-profiler/peak/internal/stub"
)

// Work is one kernel, graph or copy that a device has done. Times are seconds
// since the supervisor started.
type Work struct {
	Kind, Name string // as in report.GPUWork
	PID, TID   int    // that submitted it
	Device     int
	Stream     uint64 // its handle; 1 for the legacy default stream, the thread pointer for a thread's own
	Weight     int    // how many calls it stands for; 1 unless the cost is being held down

	HostStart, HostEnd float64 // of the driver's call
	// DeviceEnd less DeviceStart is measured. The two are never later than the truth,
	// and close to it once some work has found its stream idle.
	DeviceStart, DeviceEnd float64
}

// timeline relates the clocks of a process's contexts to the host's.
type timeline struct {
	offsets map[uint64]float64 // host less device, by clock
}

// place goes by the fact that nothing starts before it is submitted.
func (p *process) place(it *item, t *stub.GPUTimed) Work {
	const mostClocks = 4096
	if p.offsets == nil || len(p.offsets) > mostClocks {
		p.offsets = map[uint64]float64{}
	}
	submitted, start := p.reading.At(t.HostStart), float64(t.Start)/1e9
	offset, known := p.offsets[t.Clock]
	if !known || start+offset < submitted {
		offset = submitted - start
		p.offsets[t.Clock] = offset
	}
	return Work{
		Kind: it.work.Kind, Name: it.work.Name, PID: p.space.PID(), TID: cmp.Or(p.space.TID(t.Thread), p.space.PID()),
		Device: it.work.Device, Stream: t.Stream, Weight: int(t.Weight),
		HostStart: submitted, HostEnd: p.reading.At(t.HostEnd),
		DeviceStart: start + offset, DeviceEnd: start + offset + float64(t.Nanoseconds)/1e9,
	}
}
