package breakpoint

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func TestNearlyEveryLibraryFunctionTakesAJump(t *testing.T) {
	for _, lib := range []library{libc, libstdcxx, openBLAS} {
		t.Run(lib.name, func(t *testing.T) {
			m := openModule(t, lib.path(t))
			sites := m.allSites()
			outcomes := NewPlanner(m, Options{}).Plan(sites)
			var jumps, declined, redirected int
			for i, o := range outcomes {
				switch {
				case o.Err != nil:
					declined++
					t.Logf("%#x declined: %v", sites[i].Addr, o.Err)
				case o.Plan.Kind() == Trap:
					t.Errorf("%#x takes a trap", sites[i].Addr)
				default:
					jumps++
					redirected += min(len(o.Plan.edits)-1, 1)
				}
			}
			t.Logf("%d jumps (%d with further patches), %d declined", jumps, redirected, declined)
			if len(sites) < 1000 || jumps*1000 < len(sites)*998 {
				t.Errorf("%d of %d functions take a jump, want 99.8%%", jumps, len(sites))
			}
		})
	}
}

// Every branch that objdump sees going into a patch must itself be taken over.
func TestNoBranchInLibcLandsInAPatch(t *testing.T) {
	m := openModule(t, libc.path(t))
	var sites []Site
	for _, fn := range m.functions {
		sites = append(sites, Site{Addr: fn.Start, Size: fn.size()})
	}
	owner, taker := map[uint64]*Plan{}, map[uint64]*Plan{}
	for _, o := range NewPlanner(m, Options{}).Plan(sites) {
		if o.Err != nil {
			continue
		}
		for _, e := range o.Plan.edits {
			for i := range uint64(len(e.old)) {
				if taker[e.addr+i] != nil && e.idle == nil {
					t.Fatalf("two plans take %#x", e.addr+i)
				}
				taker[e.addr+i] = o.Plan
				if e.form == writeJump && 0 < i && i < jumpSize {
					owner[e.addr+i] = o.Plan
				}
			}
		}
	}
	redirected := 0
	disassemble(t, libc.path(t), func(l listed) {
		if plan := owner[l.target]; plan != nil && !strings.Contains(l.text, "%rip") {
			if redirected++; taker[l.addr+uint64(len(l.code))-1] != plan {
				t.Errorf("%#x: %s lands in a patch", l.addr, l.text)
			}
		}
	})
	if t.Logf("%d branches were redirected", redirected); redirected == 0 {
		t.Error("not even mempcpy's branch was seen")
	}
}

// Large text is not scanned whole, and a stripped cold part has no name.
func TestDistantColdPartIsFoundInLargeText(t *testing.T) {
	path := filepath.Join(t.TempDir(), "large")
	compile(t, preamble+strings.ReplaceAll(`
		fn cold; .nops 5; jmp 1f; end
		.fill 3<<20, 1, 0xcc
		fn f; push %rbx; 1: dec %rcx; jnz cold; pop %rbx; ret; end
	`, ";", "\n"), "-x", "assembler", "-nostdlib", "-static", "-Wl,-e0,-z,noexecstack", "-o", path)
	m := openModule(t, path)
	o := NewPlanner(m, Options{}).Plan([]Site{m.sites["f"]})[0]
	if o.Err != nil || len(o.Plan.edits) != 2 || o.Plan.edits[0].addr != m.sites["cold"].Addr+6 {
		t.Errorf("got %+v, %v; want the cold part's jump redirected", o.Plan, o.Err)
	}
}

func benchmarkPlan(b *testing.B, lib library, pattern string) {
	m, names := openModule(b, lib.path(b)), regexp.MustCompile(pattern)
	var sites []Site
	for name, site := range m.sites {
		if names.MatchString(name) {
			sites = append(sites, site)
		}
	}
	b.ReportAllocs()
	for b.Loop() {
		NewPlanner(m, Options{}).Plan(sites)
	}
	b.ReportMetric(float64(len(sites)), "sites")
}

func BenchmarkPlanBLASAndLAPACK(b *testing.B) { benchmarkPlan(b, openBLAS, `^[a-z][a-z0-9_]*_$`) }

func BenchmarkPlanFewInLibc(b *testing.B) {
	benchmarkPlan(b, libc, `^(malloc|free|qsort|fopen|clock_gettime)$`)
}
