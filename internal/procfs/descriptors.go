package procfs

import (
	"errors"

	"golang.org/x/sys/unix"
)

// DescriptorsPast tells whether the caller uses a share of the descriptors that it may have: the lowest free one shows that.
func DescriptorsPast(share float64) bool {
	var limit unix.Rlimit
	_ = unix.Getrlimit(unix.RLIMIT_NOFILE, &limit)
	lowest, err := unix.FcntlInt(0, unix.F_DUPFD_CLOEXEC, 0)
	if err == nil {
		_ = unix.Close(lowest)
	}
	return errors.Is(err, unix.EMFILE) || float64(lowest) >= share*float64(limit.Cur)
}
