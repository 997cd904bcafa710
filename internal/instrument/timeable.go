package instrument

import (
	"cmp"

	"github.com/peak-profiler/peak/internal/stub"
)

// checkTimeable stops all timing where a changed return address could do harm.
func (s *Space) checkTimeable() {
	var unwinds, hooked, dynamic, notifies bool
	for _, m := range s.modules {
		unwinds, dynamic = unwinds || m.library.Unwinds, dynamic || m.library.File.Interp != ""
		if m.library.JVM {
			s.stopTiming("the Java virtual machine walks its own stacks, and would not know a changed return address")
		}
		for _, p := range m.library.Points {
			notifies = notifies || p.Hook == stub.HookLoader && !s.polls
			if forUnwinders(p.Hook) {
				hooked = true
				if p.Plan == nil {
					s.stopTiming(noUnwinding + p.Problem)
				}
			}
		}
	}
	if unwinds && !hooked && !dynamic {
		s.stopTiming(noUnwinding + "the program has no symbol for dl_iterate_phdr")
	}
	if dynamic && !hooked && !notifies {
		s.stopTiming(noUnwinding + "the loader gives no notice of the C library")
	}
}

const noUnwinding = "exceptions could not be made to pass through a timed call: "

func forUnwinders(h stub.Hook) bool { return h == stub.HookFindObject || h == stub.HookListObjects }

func (s *Space) stopTiming(reason string) {
	s.untimed = cmp.Or(s.untimed, reason)
	for i, t := range s.targets {
		t.Function.Untimed = cmp.Or(t.Function.Untimed, reason)
		s.SetPeriod(i, stub.Never)
	}
}
