package test

import (
	"testing"

	h "github.com/peak-profiler/peak/test/harness"
)

func TestChildsLibrariesAreFoundWithoutTheLoadersNotice(t *testing.T) {
	t.Parallel()
	s := startSample(t, h.Cmd(gcc(t, "deaf_loader_amd64.c"), plugin(t)))
	a := attach(t, "plugin_work", s.pid)
	s.CloseStdin()
	s.Wait().Expect(t, h.Ending{})
	a.ends(t).Wait().Says(t, "the loader cannot be hooked")
	// The constructor's call comes before peak looks, unless the two coincide.
	if count := h.ReadReport(t, a.folder).Count("plugin_work"); count != 100 && count != 101 {
		t.Errorf("counted %d calls, want 100", count)
	}
}
