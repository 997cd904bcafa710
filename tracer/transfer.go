package tracer

import (
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// An interruptedTransfer is one whose rest the helper code is moving. That takes a
// new call, which must end as the first would have, now that some bytes have moved.
type interruptedTransfer struct {
	socket   bool
	deadline time.Time // if the socket has a timeout
}

// finishTransfer has a blocking write, which a stop or an ignored signal has cut
// short, go on with the rest.
func (th *Thread) finishTransfer() {
	r, err := th.registers()
	// It is followed to the end: if another thread takes the signal that woke it, there is no other stop.
	if err != nil || !r.inTransfer(th.helper) {
		th.transfer = nil
	}
	if th.transfer != nil && r.call() != noSystemCall && r.result() == restartSys {
		r.setResult(restartNoHandler) // even a handler with SA_RESTART ends it
		_ = th.setRegisters(&r)
	}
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
	if th.catchesSignal() || th.transfer.timedOut() {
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
	if th.enterTransfer(&r) == nil && th.setRegisters(&r) == nil && th.transfer == nil {
		th.transfer = th.newTransfer(&r)
	}
}

func (th *Thread) newTransfer(r *registers) *interruptedTransfer {
	descriptor, option := int(int32(*r.argument(0))), unix.SO_SNDTIMEO
	if !strings.HasPrefix(th.fileName(descriptor), "socket:") {
		return &interruptedTransfer{}
	}
	if r.call() == unix.SYS_RECVFROM {
		option = unix.SO_RCVTIMEO
	}
	t := &interruptedTransfer{socket: true}
	if timeout, ok := th.socketTimeout(descriptor, option); ok {
		t.deadline = time.Now().Add(timeout)
	}
	return t
}

func (t *interruptedTransfer) timedOut() bool {
	return t != nil && !t.deadline.IsZero() && time.Now().After(t.deadline)
}

// raisedByRest tells whether the kernel sends a signal only because the helper's call has moved nothing.
func (th *Thread) raisedByRest(signal syscall.Signal) bool {
	if th.transfer == nil {
		return false
	}
	r, err := th.registers()
	if err != nil || !r.inTransfer(th.helper) {
		return false
	}
	return signal == unix.SIGXFSZ && r.result() == -int64(unix.EFBIG) ||
		signal == unix.SIGPIPE && r.result() == -int64(unix.EPIPE) && th.transfer.socket
}
