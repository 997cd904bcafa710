package tracer

// The helper code runs on borrowed threads. Each routine ends by putting back
// the registers from a frame on the stack and returning to where the thread
// was, so it does no harm if the tracer dies halfway. A thread that blocks in the first
// instruction has its return address 24 bytes, and its own stack pointer 160 bytes, up the stack.
const (
	helperCode = transferRoutine + callRoutine

	callRoutine = "\x0f\x05" + // syscall
		"\xb8\x0e\x00\x00\x00" + // mov $rt_sigprocmask, %eax
		"\x6a\x02\x5f" + // push $SIG_SETMASK; pop %rdi
		"\x48\x89\xe6" + // mov %rsp, %rsi
		"\x31\xd2" + // xor %edx, %edx
		"\x6a\x08\x41\x5a" + // push $8; pop %r10
		"\x0f\x05" + // syscall
		"\x58\x58\x5f\x5e\x5a" + // pop the mask; pop %rax, %rdi, %rsi, %rdx
		"\x41\x5a\x41\x58\x41\x59\x59\x41\x5b" + // pop %r10, %r8, %r9, %rcx, %r11
		"\x9d\xc2\x80\x00" // popf; ret $redZone

	// Finishes a read or write, and returns the count of all its parts.
	transferRoutine = "\x0f\x05" + // syscall
		"\x48\x85\xc0\x79\x02\x31\xc0" + // an error counts as no bytes
		"\x48\x01\xf0" + // add %rsi, %rax
		"\x5e\x5a" + // pop %rsi, %rdx
		"\x48\x29\xf0" + // sub %rsi, %rax
		"\x9d\xc2\x80\x00" // popf; ret $redZone
)

// enterHelper puts the frame for callRoutine on the stack, and moves r's stack pointer to it.
// restore puts back what system calls change, other than r.
func (th *Thread) enterHelper(r *registers, mask uint64) (restore func(), err error) {
	*r = r.restarted()
	return func() {}, th.push(r, mask, r.Rax, r.Rdi, r.Rsi, r.Rdx, r.R10, r.R8, r.R9, r.Rcx, r.R11, r.Eflags, r.Rip)
}

func (th *Thread) push(r *registers, frame ...uint64) error {
	r.Rsp -= redZone + 8*uint64(len(frame))
	return th.poke(r.Rsp, frame)
}

// setCall points r at callRoutine.
func (r *registers) setCall(helper, number uint64, arguments [6]uint64) {
	r.Rip, r.Rax = helper+uint64(len(transferRoutine)), number
	for i, argument := range arguments {
		*r.argument(i) = argument
	}
}

func (r *registers) inTransfer(helper uint64) bool { return r.Rip-helper <= systemCallSize }

// enterTransfer sets r up to move the rest of a buffer. A thread that is in
// transferRoutine already needs no second frame.
func (th *Thread) enterTransfer(r *registers) (err error) {
	if pc := th.helper + systemCallSize; r.Rip != pc {
		err = th.push(r, r.Rsi, r.Rdx, r.Eflags, r.Rip)
		r.Rip = pc
	}
	r.Rsi += r.Rax
	r.Rdx -= r.Rax
	r.setResult(restartNoHandler)
	return err
}

func (r *registers) pc() uint64      { return r.Rip }
func (r *registers) setPC(pc uint64) { r.Rip = pc }
func (r *registers) sp() uint64      { return r.Rsp }

// replaceCall changes the system call that a thread is stopped on the way into, and sets its registers.
func (th *Thread) replaceCall(r *registers, number uint64) error {
	r.Orig_rax = number
	return th.setRegisters(r)
}

// repeatCall has a thread that is on the way out of a system call make another.
func (r *registers) repeatCall(number uint64) {
	r.Rip, r.Rax, r.Orig_rax = r.Rip-systemCallSize, number, noSystemCall
}
