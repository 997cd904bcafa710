package report

import (
	"bytes"
	"math"
	"reflect"
	"strings"
	"testing"
)

func mpiRank(rank int, seconds float64, line int) *Profile {
	tally := MPITally{Count: 2, Total: seconds, CallMax: seconds / 2, Bytes: 100}
	return &Profile{RunID: "job", Rank: rank, Ranks: 2, Elapsed: 10, Complete: true, MPI: &MPI{
		Calls: []MPICall{
			{Name: "MPI_Send", MPITally: tally, RankMax: seconds, MaxRank: rank, Sizes: []MPISize{{64 << rank, 2}},
				Sites: []MPISite{{Function: "f\x1b", File: "/src/a.c", Line: line, Module: "app", Address: 16, MPITally: tally}}},
			{Name: "MPI_Irecv", MPITally: MPITally{Count: 1}, Unsized: 1},
		},
		Ranks: []MPIRank{{Rank: rank, Elapsed: 8, InMPI: seconds}},
		Pairs: []MPIPair{{rank, 1 - rank, MPITraffic{2, 100}}},
	}}
}

func TestMPIAddsUpOverRanks(t *testing.T) {
	first, second := mpiRank(0, 1, 0), mpiRank(1, 3, 7)
	merged := Merge(first, second)
	tally := MPITally{Count: 4, Total: 4, CallMax: 1.5, Bytes: 200}
	want := &MPI{
		Calls: []MPICall{
			{Name: "MPI_Send", MPITally: tally, RankMax: 3, MaxRank: 1, Sizes: []MPISize{{64, 2}, {128, 2}},
				Sites: []MPISite{{Function: "f\x1b", File: "/src/a.c", Line: 7, Module: "app", Address: 16, MPITally: tally}}},
			{Name: "MPI_Irecv", MPITally: MPITally{Count: 2}, Unsized: 2},
		},
		Ranks: []MPIRank{{Rank: 0, Elapsed: 8, InMPI: 1}, {Rank: 1, Elapsed: 8, InMPI: 3}},
		Pairs: []MPIPair{{0, 1, MPITraffic{2, 100}}, {1, 0, MPITraffic{2, 100}}},
	}
	if !reflect.DeepEqual(merged.MPI, want) || !reflect.DeepEqual(Merge(second, first).MPI, want) || !reflect.DeepEqual(first, mpiRank(0, 1, 0)) {
		t.Errorf("got %+v, from %+v", merged.MPI, first.MPI)
	}
	text := textOf(t, merged, TextOptions{})
	for _, part := range []string{"MPI: 25.0% of the time", "12.5% in rank 0 to 37.5% in rank 1", "MPI_Send at a.c:7 in f", " ? ", "1 to 0"} {
		if !strings.Contains(text, part) || strings.Contains(text, "\x1b") {
			t.Errorf("want %q, and no escape, in\n%s", part, text)
		}
	}
	var json bytes.Buffer
	if must(t, WriteJSON(&json, merged)); strings.Count(json.String(), `"bytes": null`) != 1 {
		t.Errorf("want no bytes for the receives in\n%s", &json)
	}
}

func TestOnlyTheHeaviestPairsAreKept(t *testing.T) {
	m := &MPI{}
	for i := range maxPairs + 3 {
		m.Pairs = append(m.Pairs, MPIPair{i >> 10, i & 1023, MPITraffic{1, uint64(i)}})
	}
	if got := Merge(&Profile{MPI: m}).MPI; len(got.Pairs) != maxPairs || got.Pairs[0].To != 3 || got.Unlisted != (MPITraffic{3, 0 + 1 + 2}) {
		t.Errorf("%d pairs from %+v, and %+v", len(got.Pairs), got.Pairs[0], got.Unlisted)
	}
}

func TestADamagedMPISectionCostsNothingElse(t *testing.T) {
	p, folder := mpiRank(0, math.NaN(), 0), t.TempDir()
	p.Functions = []Function{{Name: "work", Count: 5}}
	must(t, Save(folder, p))
	read, _, err := Open(folder)
	if must(t, err); read.MPI != nil || read.Functions[0].Count != 5 || len(read.Notes) != 1 {
		t.Errorf("got %+v", read)
	}
}

func TestMarksOfHooksAddUpOverRanks(t *testing.T) {
	first, second := mpiRank(0, 1, 7), mpiRank(1, 3, 7)
	first.MPI.Calls[0].Estimated, first.MPI.Calls[0].Error, first.MPI.Ranks[0].Estimated = true, 0.2, true
	first.OpenMP = &OpenMP{[]OpenMPRegion{{Name: "f", Count: 5, Total: 1}}}
	second.OpenMP = &OpenMP{[]OpenMPRegion{{Name: "f", Count: 5, Total: 1, Thinned: true, Error: 0.5}}}
	expect := func(parts ...string) {
		t.Helper()
		folder := t.TempDir()
		must(t, Save(folder, first))
		must(t, Save(folder, second))
		merged, _, err := Open(folder)
		must(t, err)
		all := bytes.NewBufferString(textOf(t, merged, TextOptions{}))
		must(t, WriteJSON(all, merged))
		for _, part := range parts {
			if !strings.Contains(strings.Join(strings.Fields(all.String()), " "), part) {
				t.Errorf("want %q in\n%s", part, all)
			}
		}
	}
	expect("MPI: ~25.0%", "from ~12.5% in rank 0 to 37.5% in rank 1", "~4.00 s ~25.0% ~1.00 s 4 200 B", "MPI_Send (+-5.0%)", "~4.00 s 4 MPI_Send at",
		"~2.00 s ~10.0% 10 ", "f (+-25.0%)", `"total_error_s": 0.2`, `"total_error_s": 0.5`, `"pairs_exact": true`)

	second.MPI.Calls[0].Detached, second.MPI.Ranks[0].LowerBound, first.OpenMP.Regions[0].Detached = true, true, true
	expect("MPI: >25.0%", ">4.00 s >25.0% ~1.00 s >4 >200 B", "MPI_Send*", ">100 B >2 0 to 1", ">2.00 s >10.0% >10 ", "f*",
		`"detached": true`, `"lower_bound": true`, `"pairs_exact": false`)
}
