package tracer

import (
	"os"
	"testing"
)

func TestABadCommandLeavesNoDescriptor(t *testing.T) {
	descriptors := func() int {
		entries, err := os.ReadDir("/proc/self/fd")
		if err != nil {
			t.Fatal(err)
		}
		return len(entries)
	}
	before := descriptors()
	for _, arguments := range [][]string{nil, {"sh", "a\x00b"}, {"/no/such/program"}} {
		if _, err := New().Launch(Command{Args: arguments}); err == nil {
			t.Errorf("%q was launched", arguments)
		}
	}
	if after := descriptors(); after != before {
		t.Errorf("%d descriptors before, and %d after", before, after)
	}
}
