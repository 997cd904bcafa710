package report

import (
	"slices"
	"strings"
	"testing"
)

func TestMemoryOfRanksAddsUp(t *testing.T) {
	rank := func(n int, peak uint64, timeline HeapTimeline) *Profile {
		use := HeapUse{Allocations: 2, Frees: 1, Bytes: 2 * peak, Peak: peak, Leaked: 8}
		return &Profile{Rank: n, Ranks: 2, PID: 10 + n, Elapsed: 1, Memory: &Memory{
			HeapUse: use, Callers: []HeapShare{{"grow\x1b[2J", "a.out", use}},
			Processes: []HeapProcess{{PID: 10 + n, HeapUse: use}}, Timeline: timeline,
		}}
	}
	merged := Merge(rank(0, 100, HeapTimeline{4, []uint64{10, 100, 20, 30, 8}}), rank(1, 500, HeapTimeline{8, []uint64{500, 8}}))
	m, want := merged.Memory, HeapUse{4, 2, 1200, 600, 16}
	if m.HeapUse != want || len(m.Callers) != 1 || m.Callers[0].HeapUse != want || m.Processes[0].Rank != 1 {
		t.Errorf("got %+v", m)
	}
	if m.Timeline.Step != 8 || !slices.Equal(m.Timeline.Live, []uint64{600, 38, 8}) {
		t.Errorf("the timeline is %+v", m.Timeline)
	}
	var text strings.Builder
	if err := WriteText(&text, merged, TextOptions{}); err != nil || !strings.Contains(text.String(), "rank 1, pid 11") || strings.Contains(text.String(), "\x1b") {
		t.Errorf("%v\n%q", err, text.String())
	}
}
