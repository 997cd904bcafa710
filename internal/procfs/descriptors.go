package procfs

import "golang.org/x/sys/unix"

// DescriptorsUsed returns the share of its limit that this process has used up, at least.
// The kernel hands out the lowest free number, so all below that are taken.
func DescriptorsUsed() float64 {
	var limit unix.Rlimit
	lowest, err := unix.FcntlInt(0, unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return 1
	}
	_, _ = unix.Close(lowest), unix.Getrlimit(unix.RLIMIT_NOFILE, &limit)
	return float64(lowest) / float64(limit.Cur)
}
