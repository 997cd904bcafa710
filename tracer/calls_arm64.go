package tracer

import (
	"fmt"
	"slices"

	"golang.org/x/sys/unix"
)

// Before a thread stops for a signal or an interrupt, the kernel has forgotten the
// system call that it was in: it has either rewound it, or put the result in place of
// the first argument. This file works out the call again, and restarts it by hand.

// callMemory is what the tracer remembers of a thread's system calls.
type callMemory struct {
	rewound callState // a call that must still fail with EINTR if a handler runs
	handlerMemory
}

type callState struct{ pc, sp, first, number uint64 }

func stateOf(r *unix.PtraceRegs) callState {
	return callState{r.Pc, r.Sp, r.Regs[0], r.Regs[numberRegister]}
}

func (th *Thread) isSystemCall(pc uint64) bool {
	const svc = 0xd4000001
	words, err := th.peek(pc &^ 7)
	return err == nil && uint32(words>>(pc&4*8)) == svc
}

func (th *Thread) recoverCall(r *registers) {
	switch number := r.Regs[numberRegister]; {
	case stateOf(&r.PtraceRegs) == th.calls.rewound:
		r.number, r.Pc = number, r.Pc+systemCallSize
		r.setResult(restartNoHandler)
	case th.atCall && r.Regs[directionRegister] == 0:
		r.number, r.entering = number, true
	case th.injecting:
	case th.atCall:
		if seen, ok := th.readCall(); ok {
			r.number, r.first = seen.number, seen.first
		}
	case th.leavesCutCall(r):
		if first, ok := th.firstArgument(r); ok {
			r.number, r.first = number, first
		}
	}
}

// beforeProceeding returns the request to go on with, in place of the one given.
func (th *Thread) beforeProceeding(request int) int {
	if th.signal != 0 {
		th.beforeSignal()
	}
	th.calls.blocked = callSite{}
	th.calls.following = request == unix.PTRACE_CONT && !th.injecting && th.calls.inDoubt()
	if th.calls.following {
		return unix.PTRACE_SYSCALL
	}
	return request
}

// mayBeCut picks the calls that hideInterruption and finishTransfer may want.
func mayBeCut(number uint64) bool {
	_, waits := unrestartedCall(number)
	return waits || number == unix.SYS_PREAD64 || number == unix.SYS_GETRANDOM
}

// leavesCutCall tells whether the thread stands after such a call, with EINTR or a short count.
func (th *Thread) leavesCutCall(r *registers) bool {
	number, size := r.Regs[numberRegister], uint64(0)
	switch number {
	case unix.SYS_READ, unix.SYS_PREAD64, unix.SYS_RECVFROM, unix.SYS_WRITE, unix.SYS_SENDTO:
		size = r.Regs[2]
	case unix.SYS_GETRANDOM:
		size = r.Regs[1]
	}
	cut := r.result() == -int64(unix.EINTR) || r.result() > 0 && r.Regs[0] < size
	return cut && mayBeCut(number) && th.isSystemCall(r.Pc-systemCallSize)
}

// beforeSignal runs when a thread is about to get its signal.
func (th *Thread) beforeSignal() {
	r, err := th.rawRegisters()
	rewound := stateOf(&r) == th.calls.rewound
	if err != nil || !mayBeCut(r.Regs[numberRegister]) && !rewound {
		return
	}
	if th.isSystemCall(r.Pc) {
		r.Pc += systemCallSize
	} else if !th.isSystemCall(r.Pc - systemCallSize) {
		return
	}
	if !th.catchesSignal() {
		return
	}
	if mayBeCut(r.Regs[numberRegister]) {
		th.calls.expectHandler(callSite{r.Pc, r.Sp})
	}
	if rewound {
		interrupted := registers{PtraceRegs: r, number: noSystemCall}
		interrupted.setResult(-int64(unix.EINTR))
		_ = th.setRegisters(&interrupted)
	}
}

// beforeBorrowing saves what the kernel knows of a parked thread's call, and would lose.
func (th *Thread) beforeBorrowing() error {
	if header, err := readSet[vectorHeader](th, unix.NT_ARM_SSVE); err == nil && header.live() {
		return fmt.Errorf("thread %d is in SME's streaming mode, which a system call would end", th.id)
	}
	if err := th.keepTimeout(); err != nil {
		return err
	}
	th.finishTransfer()
	r, err := th.registers()
	switch {
	case err != nil:
		return ErrGone
	case th.leavesCutCall(&r):
		th.calls.settled = callSite{r.Pc, r.Sp}
	case r.call() == noSystemCall && endsForAnyHandler(r.Regs[numberRegister]) && th.isSystemCall(r.Pc):
		th.calls.rewound = stateOf(&r.PtraceRegs)
	}
	return nil
}

func endsForAnyHandler(number uint64) bool {
	return slices.Contains([]uint64{
		unix.SYS_PPOLL, unix.SYS_PSELECT6, unix.SYS_RT_SIGSUSPEND, unix.SYS_MSGRCV, unix.SYS_MSGSND,
		unix.SYS_NANOSLEEP, unix.SYS_CLOCK_NANOSLEEP, unix.SYS_RESTART_SYSCALL,
	}, number)
}

// keepTimeout has the kernel turn a rewound wait with a relative timeout into
// restart_syscall, which it does only on the way back into the call.
func (th *Thread) keepTimeout() error {
	const futexCommand, futexWait = 0x7f, 0
	r, err := th.rawRegisters()
	number := r.Regs[numberRegister]
	timed := number == unix.SYS_NANOSLEEP || number == unix.SYS_CLOCK_NANOSLEEP ||
		number == unix.SYS_FUTEX && r.Regs[1]&futexCommand == futexWait && r.Regs[3] != 0
	if err != nil || !timed || th.Suspended() || !th.isSystemCall(r.Pc) {
		return nil
	}
	for th.state == parked && !th.Suspended() {
		if err := th.run(unix.PTRACE_SYSCALL); err != nil {
			return err
		}
	}
	return th.park()
}
