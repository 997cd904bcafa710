package tracer

import "golang.org/x/sys/unix"

// finishTransfer has a blocking write, which a stop or an ignored signal has cut
// short, go on with the rest.
func (th *Thread) finishTransfer() {
	r, err := th.registers()
	// It is followed to the end: if another thread takes the signal that woke it, there is no other stop.
	th.transferring = th.transferring && err == nil && r.inTransfer(th.helper)
	if err != nil || r.result() <= 0 {
		return
	}
	if th.fillRead(&r); uint64(r.result()) >= *r.argument(2) {
		return
	}
	waitsForAll := r.call() == unix.SYS_RECVFROM && *r.argument(3)&(unix.MSG_WAITALL|unix.MSG_PEEK) == unix.MSG_WAITALL
	if r.call() != unix.SYS_WRITE && r.call() != unix.SYS_SENDTO && !waitsForAll {
		return
	}
	if waitsForAll && !th.isStream(int(*r.argument(0))) {
		return
	}
	if th.catchesSignal() {
		return // it would have been cut short anyway
	}
	if th.signal == 0 && th.state != parked {
		// From here the kernel would not restart the call; Resume comes back once it is parked.
		_ = ptrace(unix.PTRACE_INTERRUPT, th.id, 0, 0)
		return
	}
	if th.helper == 0 {
		helper, release, err := th.placeHelper()
		if err != nil {
			return
		}
		th.helper = helper
		release()
	}
	if th.enterTransfer(&r) == nil {
		th.transferring = th.setRegisters(&r) == nil
	}
}
