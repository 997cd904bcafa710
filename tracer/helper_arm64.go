package tracer

import (
	"errors"
	"slices"

	"golang.org/x/sys/unix"
)

// The helper code runs on borrowed threads. Each routine ends with rt_sigreturn, the
// only way to put back all registers, so it does no harm if the tracer dies halfway.
const (
	helperCode = resumeRoutine + callRoutine

	callRoutine = "\x01\x00\x00\xd4" + // svc 0
		"\x00\x00\x80\x92" + // mov x0, noDescriptor
		"\x68\x11\x80\xd2" + // mov x8, rt_sigreturn
		"\x01\x00\x00\xd4" // svc 0

	// Runs the steps of a plan, from the one at x9. The stub has unwind rules for its frame.
	resumeRoutine = "\x01\x00\x00\xd4" + // 0: svc 0
		"\xc0\x00\xf8\xb6" + // tbz x0, 63, 1f
		"\xe1\x9f\x40\xf9\x3f\x00\x00\xf1\x0c\x02\x00\x54" + // ldr x1, [sp, savedX0]; cmp x1, 0; b.gt 2f
		"\xe0\x9f\x00\xf9\x0e\x00\x00\x14" + // str x0, [sp, savedX0]; b 2f
		"\x21\x09\x44\xa9" + // 1: ldp x1, x2, [x9, sum]
		"\x23\x00\x40\xb9\x63\x00\x00\x0b\x23\x00\x00\xb9" + // ldr w3, [x1]; add w3, w3, w0; str w3, [x1]
		"\x1f\x00\x02\xeb\x01\x01\x00\x54" + // cmp x0, x2; b.ne 2f
		"\x28\x0d\x45\xf8" + // ldr x8, [x9, 8*stepWords]!
		"\x20\x85\x40\xa9\x22\x8d\x41\xa9\x24\x95\x42\xa9" + // load x0 to x5
		"\x26\x1d\x40\xf9\xe6\x9f\x00\xf9" + // ldr x6, [x9, before]; str x6, [sp, savedX0]
		"\xed\xff\xff\x17" + // b 0b
		"\x00\x00\x80\x92\x68\x11\x80\xd2\x01\x00\x00\xd4" // 2: mov x0, noDescriptor; mov x8, rt_sigreturn; svc 0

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

	planResult = savedX0
	planHeader = 0 // in place of the siginfo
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
	const magic, ownWords = 0x53564501, 2
	header, err := readSet[vectorHeader](th, unix.NT_ARM_SVE)
	if err != nil || !header.live() {
		return nil, nil
	}
	set = make([]uint64, header.size/8)
	if _, err := registerSet(th, unix.PTRACE_GETREGSET, unix.NT_ARM_SVE, set); err != nil {
		return nil, nil
	}
	length := uint64(header.length)
	size := (8*ownWords + 32*length + 17*length/8 + 15) &^ 15
	return set, append([]uint64{size<<32 | magic, length}, set[ownWords:size/8]...)
}

// pushFrame puts a signal frame below top that leads back to r, and moves r's stack pointer to it.
func (th *Thread) pushFrame(r *unix.PtraceRegs, top, mask uint64, vectors []uint64) error {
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
	r.Sp, r.Pstate = (top-8*uint64(len(frame)))&^15, r.Pstate&^branchType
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
	}, th.pushFrame(&r.PtraceRegs, r.Sp-redZone, mask, record)
}

// setCall points r at callRoutine.
func (r *registers) setCall(helper, number uint64, arguments [6]uint64) {
	r.Pc, r.Regs[numberRegister] = helper+uint64(len(resumeRoutine)), number
	r.setArguments(arguments)
}

// pushPlanFrame puts a frame that leads back to r below top, and moves r's stack pointer to it.
func (th *Thread) pushPlanFrame(r *registers, top uint64, header [headerWords]uint64) error {
	mask, err := th.Blocked()
	if err == nil {
		err = th.pushFrame(&r.PtraceRegs, top, mask, nil)
	}
	if err != nil {
		return err
	}
	return th.poke(r.Sp+planHeader, append(header[:], r.first))
}

// registersInFrame returns the program's own registers, for a thread in resumeRoutine.
func (th *Thread) registersInFrame(r *registers) registers {
	program, saved := *r, th.words(r.Sp+savedX0, len(r.Regs)+3)
	rest := saved[copy(program.Regs[:], saved):]
	program.Sp, program.Pc, program.Pstate = rest[0], rest[1], rest[2]
	program.first = th.word(r.Sp + planHeader + 8*headerWords)
	return program
}

// replaceCall changes the system call that a thread is stopped on the way into, and sets its registers.
func (th *Thread) replaceCall(r *registers, number uint64) error {
	return errors.Join(th.setRegisters(r), writeSet(th, unix.NT_ARM_SYSTEM_CALL, int32(number)))
}

// repeatCall has a thread that is on the way out of a system call make another.
func (r *registers) repeatCall(number uint64) {
	r.Pc, r.Regs[numberRegister], r.number = r.Pc-systemCallSize, number, noSystemCall
}
