package supervisor

import (
	"os"
	"time"

	"github.com/peak-profiler/peak/internal/catalog"
	"github.com/peak-profiler/peak/internal/instrument"
	"github.com/peak-profiler/peak/internal/procfs"
	"github.com/peak-profiler/peak/internal/stub"
)

// A meter knows what a call costs on this machine.
type meter struct {
	clock      *stub.Clock
	calibrated bool
	stub       stub.Costs

	lastTrap time.Time
	trap     float64 // seconds from one trap to the next, when they come back to back
	handling float64 // of which peak takes these
}

// costs are measured when first needed, off the path of the program's start.
func (m *meter) costs() stub.Costs {
	if m.calibrated {
		return m.stub
	}
	m.calibrated = true
	var vdso uint64
	if !m.clock.Cycles() {
		if memory, err := procfs.OpenMemory(os.Getpid()); err == nil {
			vdso = instrument.VDSOClock(os.Getpid(), memory)
			_ = memory.Close()
		}
	}
	// What keeps the stub out of this process has kept it out of the program too.
	m.stub, _ = stub.Calibrate(m.clock, vdso)
	return m.stub
}

// trapped measures a trap, of which peak sees only its own part, from start to now.
func (m *meter) trapped(start time.Time) {
	const (
		memory = 1.0 / 16
		// Two switches of task and the wait take a few times as long as the handling;
		// a longer gap is the program's own work.
		backToBack = 20
	)
	now := time.Now()
	handling, cycle := now.Sub(start).Seconds(), now.Sub(m.lastTrap).Seconds()
	if m.handling == 0 {
		m.handling, m.trap = handling, backToBack/4*handling
	}
	m.handling += (min(handling, 4*m.handling) - m.handling) * memory
	if cycle < backToBack*m.handling {
		m.trap += (cycle - m.trap) * memory
	}
	m.lastTrap = now
}

// prices returns the seconds that counting a call of a function adds, and timing it on top.
func (m *meter) prices(f *catalog.Function) (count, timing float64) {
	costs := m.costs()
	count, timing = costs.Counted, max(costs.Timed-costs.Counted, 0)
	if f.Untimed != "" {
		timing = 0
	}
	if f.Trap != "" {
		count += m.trap
	}
	return count, timing
}

func (m *meter) cost(f *catalog.Function, calls, timed uint64) float64 {
	count, timing := m.prices(f)
	return float64(calls)*count + float64(timed)*timing
}
