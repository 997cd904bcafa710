package trace

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// All that measures rests on one of these few, so they stand for the rest.
func TestReadersDoNotImportWhatMeasures(t *testing.T) {
	const module = "github.com/peak-profiler/peak/"
	measuring := []string{"tracer", "breakpoint", "internal/stub", "internal/symbols", "internal/procfs"}
	for reader := range strings.FieldsSeq("analysis diff export html otf2 pinsight trace tracecompass") {
		imported, err := exec.Command("go", "list", "-deps", module+"internal/"+reader).CombinedOutput()
		if err != nil {
			t.Fatalf("%v: %s", err, imported)
		}
		for path := range strings.FieldsSeq(string(imported)) {
			if slices.Contains(measuring, strings.TrimPrefix(path, module)) {
				t.Errorf("internal/%s depends on %s", reader, path)
			}
		}
	}
}
