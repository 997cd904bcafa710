package tracer

import (
	"errors"
	"slices"

	"golang.org/x/sys/unix"
)

// The helper code runs on borrowed threads. Each routine ends with rt_sigreturn, the
// only way to put back all registers, so it does no harm if the tracer dies halfway.
const (
	helperCode = transferRoutine + callRoutine

	callRoutine = "\x01\x00\x00\xd4" + // svc 0
		"\x00\x00\x80\x92" + // mov x0, noDescriptor
		"\x68\x11\x80\xd2" + // 1: mov x8, rt_sigreturn
		"\x01\x00\x00\xd4" // svc 0

	// Finishes a read or write, and returns the count of all its parts.
	transferRoutine = "\x01\x00\x00\xd4" + // svc 0
		"\x00\xfc\xa0\x8a" + // bic x0, x0, x0, asr 63: an error counts as no bytes
		"\x00\x00\x01\x8b" + // add x0, x0, x1
		"\xe1\xa3\x40\xf9" + // ldr x1, [sp, savedX0+8]
		"\x00\x00\x01\xcb" + // sub x0, x0, x1
		"\xe0\x9f\x00\xf9" + // str x0, [sp, savedX0]
		"\x00\x00\x80\x92" + // mov x0, noDescriptor
		"\x03\x00\x00\x14" // b 1f: not to just after an svc, where a stop would find a call cut short

	// As rt_sigreturn's first argument, it tells firstArgument that the thread comes from the helper.
	noDescriptor = ^uint64(0)
)

// Offsets into a signal frame.
const (
	savedStackFlags = 152
	savedMask       = 168
	savedX0         = 312
	savedSP         = 560
	savedPC         = 568
	savedState      = 576
	savedRecords    = 592
	maxRecords      = 4096 - 16
)

// A frame's first record holds the floating-point registers, and starts with its size and a magic number.
const (
	floatWords  = 64
	floatHeader = 8*(floatWords+2)<<32 | 0x46508001
)

// vectorHeader starts the set of SVE registers.
type vectorHeader struct {
	size, _             uint32
	length, _, flags, _ uint16
}

// live tells whether there is more to the registers than a system call preserves.
func (h vectorHeader) live() bool { return h.flags&1 != 0 }

// vectors returns the set of SVE registers if they are live, and their record for a signal frame.
func (th *Thread) vectors() (set, record []uint64) {
	const magic, headerWords = 0x53564501, 2
	header, err := readSet[vectorHeader](th, unix.NT_ARM_SVE)
	if err != nil || !header.live() {
		return nil, nil
	}
	set = make([]uint64, header.size/8)
	if _, err := registerSet(th, unix.PTRACE_GETREGSET, unix.NT_ARM_SVE, set); err != nil {
		return nil, nil
	}
	length := uint64(header.length)
	size := (8*headerWords + 32*length + 17*length/8 + 15) &^ 15
	return set, append([]uint64{size<<32 | magic, length}, set[headerWords:size/8]...)
}

// pushFrame puts a signal frame on the stack that leads back to r, and moves r's stack pointer to it.
func (th *Thread) pushFrame(r *unix.PtraceRegs, mask uint64, vectors []uint64) error {
	const invalidFlags = 0xff
	floats, err := readSet[[floatWords + 2]uint64](th, unix.NT_PRFPREG)
	if err != nil {
		return err
	}
	frame := make([]uint64, savedRecords/8)
	frame[savedStackFlags/8] = invalidFlags // so the alternate stack stays as it is
	frame[savedMask/8], frame[savedSP/8], frame[savedPC/8], frame[savedState/8] = mask, r.Sp, r.Pc, r.Pstate
	copy(frame[savedX0/8:], r.Regs[:])
	frame = slices.Concat(frame, []uint64{floatHeader, floats[floatWords]}, floats[:floatWords])
	if 8*(len(floats)+len(vectors)) <= maxRecords { // up to 768 bits, more than any processor has
		frame = append(frame, vectors...)
	}
	frame = append(frame, 0, 0)
	r.Sp, r.Pstate = (r.Sp-redZone-8*uint64(len(frame)))&^15, r.Pstate&^branchType
	return th.poke(r.Sp, frame)
}

// enterHelper puts the frame for callRoutine on the stack, and moves r's stack pointer to it.
// restore puts back what system calls change, other than r.
func (th *Thread) enterHelper(r *registers, mask uint64) (restore func(), err error) {
	*r = registers{PtraceRegs: r.restarted(), number: noSystemCall}
	set, record := th.vectors()
	return func() {
		if set != nil {
			_, _ = registerSet(th, unix.PTRACE_SETREGSET, unix.NT_ARM_SVE, set) // fails only if the thread was killed
		}
	}, th.pushFrame(&r.PtraceRegs, mask, record)
}

// setCall points r at callRoutine.
func (r *registers) setCall(helper, number uint64, arguments [6]uint64) {
	r.Pc, r.Regs[numberRegister] = helper+uint64(len(transferRoutine)), number
	copy(r.Regs[:], arguments[:])
}

func (r *registers) inTransfer(helper uint64) bool { return r.Pc-helper <= systemCallSize }

// enterTransfer sets r up to move the rest of a buffer. A thread that is in
// transferRoutine already needs no second frame.
func (th *Thread) enterTransfer(r *registers) error {
	if pc := th.helper + systemCallSize; r.Pc != pc {
		mask, err := th.Blocked()
		if err == nil {
			err = th.pushFrame(&r.PtraceRegs, mask, nil)
		}
		if r.Pc = pc; err != nil {
			return err
		}
	}
	r.Regs[1] += r.Regs[0]
	r.Regs[2] -= r.Regs[0]
	r.setResult(restartNoHandler)
	return nil
}

// replaceCall changes the system call that a thread is stopped on the way into, and sets its registers.
func (th *Thread) replaceCall(r *registers, number uint64) error {
	return errors.Join(th.setRegisters(r), writeSet(th, unix.NT_ARM_SYSTEM_CALL, int32(number)))
}

// repeatCall has a thread that is on the way out of a system call make another.
func (r *registers) repeatCall(number uint64) {
	r.Pc, r.Regs[0], r.Regs[numberRegister] = r.Pc-systemCallSize, r.first, number
	r.number, r.entering = noSystemCall, false
}
