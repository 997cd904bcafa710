package stub

import (
	"errors"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/peak-profiler/peak/internal/procfs"
)

// HookStartMain goes on __libc_start_main where timers sample.
const HookStartMain Hook = atHookStartMain

// SetSamplePeriod sets the processor time between two of a thread's requests as SourceSample. With 0 the timers delete themselves.
func (s *Stub) SetSamplePeriod(period time.Duration) {
	atomic.StoreUint32(&s.control.SamplePeriod, uint32(min(period, time.Second-1)))
	atomic.StoreUint32(&s.control.SampleUnanswered, 0)
}

// StartTimers gives threads, by their ids in their own namespace, timers in place of any earlier ones. Later threads start their own.
func (s *Stub) StartTimers(call Caller, tids []int, period time.Duration) error {
	s.SetSamplePeriod(period)
	joins := s.stateField(unsafe.Offsetof(state{}.Link) + unsafe.Offsetof(link{}.JoinsAtOnce)) // a child has no timer until it does
	if err := errors.Join(s.setSampleHandler(call), write(s, joins, new(flag(true)))); err != nil {
		return err
	}
	address, table := s.base+atSamplingTimers, new(samplingTimers)
	if err := read(s, address, &table.Timers); err != nil {
		return err
	}
	for _, t := range table.Timers {
		if t.Tid != 0 && t.Id >= 0 {
			_, _ = call(unix.SYS_TIMER_DELETE, uint64(t.Id)) // it may have deleted itself
		}
	}
	*table = samplingTimers{Times: [4]int64{1: period.Nanoseconds(), 3: period.Nanoseconds()}}
	err := write(s, address, table)
	event, times := address+uint64(unsafe.Offsetof(table.Event)), address+uint64(unsafe.Offsetof(table.Times))
	for i, tid := range tids[:min(len(tids), maxTimers)] {
		const ofThread = 6 // CPUCLOCK_SCHED and CPUCLOCK_PERTHREAD_MASK
		entry, timer := address+uint64(i)*sizeOf[samplingTimer](), samplingTimer{uint32(tid), -1}
		if err = errors.Join(err, write(s, entry, &timer), write(s, event, &timerEvent{Value: sampleMark, Signal: sampleSignal, Notify: signalToThread, Tid: timer.Tid})); err != nil {
			return err
		}
		if _, err = call(unix.SYS_TIMER_CREATE, uint64(^tid<<3|ofThread), event, entry+uint64(unsafe.Offsetof(timer.Id))); err == nil && read(s, entry, &timer) == nil {
			_, err = call(unix.SYS_TIMER_SETTIME, uint64(timer.Id), 0, times, 0)
		}
	}
	return err
}

func (s *Stub) setSampleHandler(call Caller) error {
	const (
		withInfo, restorer, onSignalStack, restarts = 4, 0x04000000, 0x08000000, 0x10000000
		faults                                      = 0x400004d8
	)
	address := s.base + atSamplingSignal
	spare := s.base + atSamplingTimers + uint64(unsafe.Offsetof(samplingTimers{}.Event))
	var now signalAction
	if _, err := call(unix.SYS_RT_SIGACTION, sampleSignal, 0, spare, 8); err != nil {
		return err
	}
	if err := read(s, spare, &now); err != nil || now.Handler == s.base+atSampleHandler {
		return err
	}
	// Go asks for the signal stack, and needs it.
	ours := signalAction{s.base + atSampleHandler, withInfo | restorer | restarts | now.Flags&onSignalStack, s.base + atSignalReturn, ^uint64(faults)}
	if err := write(s, address, &samplingSignal{ours, now}); err != nil {
		return err
	}
	_, err := call(unix.SYS_RT_SIGACTION, sampleSignal, address, 0, 8)
	return err
}

// SampledRegisters reads those of a thread that asks as SourceSample, in the order of the kernel's struct sigcontext.
func SampledRegisters(memory procfs.Memory, context uint64, into []uint64) error {
	_, err := memory.ReadAt(bytesOf(into...), int64(context+savedRegisters))
	return err
}
