package breakpoint

import (
	"regexp"
	"testing"
)

func TestNearlyEveryLibraryFunctionTakesAJump(t *testing.T) {
	for _, lib := range []library{libc, libstdcxx, openBLAS} {
		t.Run(lib.name, func(t *testing.T) {
			m := openModule(t, lib.path(t))
			sites := m.allSites()
			outcomes := NewPlanner(m, Options{}).Plan(sites)
			var jumps, traps, declined, redirected int
			for i, o := range outcomes {
				switch {
				case o.Err != nil:
					declined++
					t.Logf("%#x declined: %v", sites[i].Addr, o.Err)
				case o.Plan.Kind() == Trap:
					traps++
					t.Logf("%#x trap: %s", sites[i].Addr, o.Plan.WhyTrap())
				default:
					jumps++
					redirected += min(len(o.Plan.edits)-1, 1)
				}
			}
			t.Logf("%d jumps (%d with further patches), %d traps, %d declined", jumps, redirected, traps, declined)
			if len(sites) < 1000 || jumps*1000 < len(sites)*998 {
				t.Errorf("%d of %d functions take a jump, want 99.8%%", jumps, len(sites))
			}
		})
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
