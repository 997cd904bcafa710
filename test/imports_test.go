package test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// The packages on the left depend on none of those on the right, however indirectly.
func TestImportsRunOneWay(t *testing.T) {
	t.Parallel()
	const (
		module    = "github.com/peak-profiler/peak/"
		machinery = "tracer breakpoint stub symbols"
	)
	for packages, barred := range map[string]string{
		"tracer breakpoint config symbols stub":                      "report catalog",
		"tracer breakpoint":                                          "config symbols stub",
		"config report mpiagg governor":                              machinery,
		"analysis diff export html otf2 pinsight trace tracecompass": machinery + " procfs mpiagg",
		"report":                    "config mpiagg trace",
		"catalog instrument ledger": "tracing mpiagg output",
		"callpath gpu heap jit mpicalls openmp sample tracing uprobe": "output supervisor analysis export",
		"supervisor": "analysis export html diff daemon",
	} {
		for name := range strings.FieldsSeq(packages) {
			if !slices.Contains([]string{"tracer", "breakpoint", "gpu", "mpiagg", "report"}, name) {
				name = "internal/" + name
			}
			imported, err := exec.Command("go", "list", "-deps", module+name).CombinedOutput()
			if err != nil {
				t.Fatalf("%v: %s", err, imported)
			}
			for path := range strings.FieldsSeq(string(imported)) {
				own, ours := strings.CutPrefix(path, module)
				if ours && slices.Contains(strings.Fields(barred), strings.TrimPrefix(own, "internal/")) {
					t.Errorf("%s depends on %s", name, own)
				}
			}
		}
	}
}
