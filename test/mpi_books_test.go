package test

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	h "github.com/peak-profiler/peak/test/harness"
)

type mpiCall struct {
	Name                string
	Count               uint64
	Bytes               *uint64
	Total               float64 `json:"total_s"`
	Estimated, Detached bool
	Error               float64 `json:"total_error_s"`
	Unfinished          uint64
	Unsized             uint64
	Sizes               []struct {
		UpTo  uint64 `json:"up_to_bytes"`
		Count uint64
	}
	Sites []struct {
		Function, File, Module string
		Line                   int
		Count                  uint64
		Total                  float64 `json:"total_s"`
	}
}

type mpiSection struct {
	Calls      []mpiCall
	PairsExact bool `json:"pairs_exact"`
	Pairs      []struct {
		From, To        int
		Messages, Bytes uint64
	}
	Ranks []struct {
		Rank       int
		Elapsed    float64 `json:"elapsed_s"`
		InMPI      float64 `json:"mpi_s"`
		Share      float64
		LowerBound bool `json:"lower_bound"`
	}
}

// mpiOf returns a report's MPI section, which is nil if it has none.
func mpiOf(t *testing.T, report h.Report) *mpiSection {
	t.Helper()
	var whole struct{ MPI *mpiSection }
	report.Decode(t, &whole)
	return whole.MPI
}

func (m *mpiSection) call(name string) mpiCall {
	for i := 0; m != nil && i < len(m.Calls); i++ {
		if m.Calls[i].Name == name {
			return m.Calls[i]
		}
	}
	return mpiCall{}
}

// expectBooks holds a report against the books that the ranks have printed: see testdata/mpi/tally.h.
func expectBooks(t *testing.T, result h.Result, report h.Report) *mpiSection {
	t.Helper()
	want, got := map[string][2]uint64{}, map[string][2]uint64{}
	for line := range strings.Lines(result.Stdout) {
		if words := strings.Fields(line); len(words) > 3 && (words[0] == "mpi" || words[0] == "pair") {
			var count, bytes uint64
			_, err := fmt.Sscan(strings.Join(words[len(words)-2:], " "), &count, &bytes)
			h.Must(t, err)
			key := strings.Join(words[1:len(words)-2], " to ")
			want[key] = [2]uint64{want[key][0] + count, want[key][1] + bytes}
		}
	}
	m := mpiOf(t, report)
	if m == nil || len(want) == 0 {
		t.Fatalf("want an MPI section, and books\n%v\n%v", result, report)
	}
	for _, c := range m.Calls {
		if c.Bytes != nil {
			got[c.Name] = [2]uint64{c.Count, *c.Bytes}
		}
	}
	for _, pair := range m.Pairs {
		got[fmt.Sprintf("%d to %d", pair.From, pair.To)] = [2]uint64{pair.Messages, pair.Bytes}
	}
	keys := maps.Clone(want)
	maps.Copy(keys, got)
	for key := range keys {
		if got[key] != want[key] {
			t.Errorf("%s: count and bytes are %v, want %v", key, got[key], want[key])
		}
	}
	return m
}

// job runs ranks under one peak each, and expects them to end well.
func job(t *testing.T, l h.Launcher, ranks int, c h.Command, options ...string) (h.Result, h.Report) {
	t.Helper()
	folder := h.Folder(t)
	result := l.Launch(t, ranks, c.Under(t, append([]string{"-o", folder}, options...)...)).Run(t).Expect(t, h.Ending{})
	report := h.ReadReport(t, folder)
	if !report.Complete || report.Ranks != ranks {
		t.Errorf("want a complete report of %d ranks\n%v\n%v", ranks, result, report)
	}
	return result, report
}

var bothMPIs = []string{"openmpi", "mpich"}

func situation(t *testing.T, l h.Launcher, name string) h.Command {
	t.Helper()
	return h.Cmd(l.Compile(t, "mpi/situations.c"), name)
}
