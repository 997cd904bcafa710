package tracer

import (
	"crypto/rand"
	"os"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/peak-profiler/peak/internal/procfs"
)

// fillRead completes a read of zeros or random bytes, which the kernel cuts short at any stop.
// Programs count on getting all, and it makes no difference who supplies the rest.
func (th *Thread) fillRead(r *registers) {
	const mostAtOnce = 0x7ffff000 // in any read
	buffer, size, random := *r.argument(1), *r.argument(2), true
	switch r.call() {
	case unix.SYS_GETRANDOM:
		buffer, size = *r.argument(0), *r.argument(1)
	case unix.SYS_READ, unix.SYS_PREAD64:
	default:
		return
	}
	done, size := uint64(r.result()), min(size, mostAtOnce)
	if done >= size {
		return
	}
	if r.call() != unix.SYS_GETRANDOM {
		file := th.fileName(int(int32(*r.argument(0))))
		if random = file == "/dev/urandom" || file == "/dev/random"; !random && file != "/dev/zero" {
			return
		}
	}
	for piece := make([]byte, min(size-done, 1<<20)); done < size; {
		length := int(min(size-done, uint64(len(piece))))
		if random {
			_, _ = rand.Read(piece[:length]) // it never fails
		}
		from := unix.Iovec{Base: &piece[0]}
		from.SetLen(length)
		n, _ := unix.ProcessVMWritev(th.id, []unix.Iovec{from}, []unix.RemoteIovec{{Base: uintptr(buffer + done), Len: length}}, 0)
		if n <= 0 {
			break
		}
		done += uint64(n)
	}
	r.setResult(int64(done))
	_ = th.setRegisters(r)
}

func (th *Thread) fileName(descriptor int) string {
	name, _ := os.Readlink(procfs.Path(th.id, "fd/"+strconv.Itoa(descriptor)))
	return name
}
