package test

import (
	"strings"
	"testing"

	h "github.com/peak-profiler/peak/test/harness"
)

func TestHardEntries(t *testing.T) {
	each(t, []string{"auto", "trap"}, func(t *testing.T, kind string) {
		run := h.Check(t, h.Cmd(gcc(t, "entries.c", h.Testdata("entries.S"))), "--breakpoint", kind)
		if kind == "trap" {
			return
		}
		if run.Report.Row(t, "one_byte").Breakpoint != "trap" {
			t.Errorf("no jump fits in one byte\n%v", run.Report)
		}
		run.Says(t, "one_byte.*trap|trap.*one_byte")
		for _, name := range []string{"rip_load", "rip_immediate", "short_branch", "with_jrcxz", "call_first", "with_endbr"} {
			if got := run.Report.Row(t, name).Breakpoint; got != "jump" {
				t.Errorf("%s takes a %s, want a jump", name, got)
			}
		}
	})
}

func TestTheConservativeProloguePolicy(t *testing.T) {
	each(t, []string{conservative, conservative + " " + allowUnsafe}, func(t *testing.T, env string) {
		run := h.Compare(t, h.Cmd(gcc(t, "entries.c", h.Testdata("entries.S"))).With(strings.Fields(env)...))
		run.Report.ExpectCounts(t, run.Calls())
		for name, kind := range map[string]string{
			"rip_load": "jump", "with_endbr": "jump",
			"short_branch": "trap", "call_first": "trap", "branch_into_patch": "trap", "entered_sideways": "trap", "loop_to_start": "trap",
		} {
			if got := run.Report.Row(t, name).Breakpoint; got != kind {
				t.Errorf("%s takes a %s, want a %s", name, got, kind)
			}
		}
	})
}

func TestAllowingUnsafePrologues(t *testing.T) {
	t.Parallel()
	for env, kind := range map[string]string{"": "trap", allowUnsafe: "jump"} {
		report := h.Compare(t, h.Cmd(gcc(t, "undecodable.S")).With(strings.Fields(env)...), "-t", "murky").Report
		if f := report.Row(t, "murky"); f.Breakpoint != kind || f.Count != 1 {
			t.Errorf("with %q, want one call through a %s\n%v", env, kind, report)
		}
	}
}
