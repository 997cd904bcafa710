package procfs

import "golang.org/x/sys/unix"

// DescriptorsPast tells whether this process has used up a share of its limit.
// The kernel hands out the lowest free number, so the numbers in use show how far it has got.
func DescriptorsPast(share float64) bool {
	var limit unix.Rlimit
	_ = unix.Getrlimit(unix.RLIMIT_NOFILE, &limit)
	number := uintptr(share * float64(limit.Cur))
	_, first := unix.FcntlInt(number, unix.F_GETFD, 0)
	_, second := unix.FcntlInt(number+1, unix.F_GETFD, 0)
	return first == nil || second == nil
}
