package emulated

import (
	"strings"
	"testing"

	h "github.com/peak-profiler/peak/test/harness"
)

// withoutBlockZeroing returns a copy of a kernel that clears pages with plain stores, as it
// does where dc zva is forbidden. After dc zva, qemu 7.2 still takes a page that has held code
// for code, and each store to it is up to a thousand times slower.
func withoutBlockZeroing(t *testing.T, kernel string) string {
	const (
		ask       = "\xe1\x00\x3b\xd5" // mrs x1, dczid_el0
		forbidden = "\x01\x02\x80\xd2" // mov x1, 16
		branch    = "\x21\x01\x20\x37" // tbnz w1, 4, .+36
	)
	image := h.ReadFile(t, kernel)
	if !strings.Contains(image, ask+branch) {
		t.Log("this kernel's clear_page is not the known one, so the cost of a call may vary widely")
	}
	return h.WriteFile(t, t.TempDir(), "Image", strings.ReplaceAll(image, ask+branch, forbidden+branch))
}
