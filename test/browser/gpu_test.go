package browser

import (
	"strconv"
	"strings"
	"testing"

	h "github.com/peak-profiler/peak/test/harness"
)

func TestGPUOnTheTestDouble(t *testing.T) {
	for way, card := range map[string]string{"forms": "kernels", "copies": "copies"} {
		j := runJob(t, h.NewLauncher(t, "openmpi"), 4, h.OnCUDADouble(t, way), "--gpu", "--trace")
		b := newTab(t).open(writePage(t, "report", j.folder))
		b.show("gpu")
		b.screenshot("gpu-" + card)
		work, title := j.report.GPU(t).Kernels, "Kernel"
		if card == "copies" {
			work, title = j.report.GPU(t).Copies, "Direction"
		}
		rows, all := b.rows(card), 0.0
		for _, w := range work {
			b.expect(b.find(rows, title, w.Name)["On the GPU"], *w.Total)
			b.expect(b.find(rows, title, w.Name)["Count"], float64(w.Count))
			all += float64(w.Count)
		}
		b.show("timeline")
		b.screenshot("timeline-" + card)
		drawn := 0.0
		for _, r := range b.rows("range") {
			if strings.HasPrefix(r["Function"], "GPU copy") || strings.HasSuffix(r["Function"], "[kernel]") {
				calls, err := strconv.ParseFloat(r["Calls"], 64)
				h.Must(t, err)
				drawn += calls
			}
		}
		if drawn != all || all == 0 {
			t.Errorf("the timeline has %g %s, and the report %g", drawn, card, all)
		}
	}
}
