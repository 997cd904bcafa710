package report

import (
	"math"
	"reflect"
	"testing"
)

func rankWith(rank, ranks int, total float64) *Profile {
	return &Profile{RunID: "job", Rank: rank, Ranks: ranks, Complete: true, Functions: []Function{{
		Name: "solve", Count: uint64(total), Time: &Time{Total: total, CallMin: new(0.0)}, Threads: make([]ThreadShare, 1),
	}}}
}

func TestSpreadIsTheSameInAnyOrder(t *testing.T) {
	a, b, c, d := rankWith(0, 5, 2), rankWith(1, 5, 9), rankWith(2, 5, 4), rankWith(3, 5, 9)
	idle := &Profile{RunID: "job", Rank: 4, Ranks: 5}
	want := jsonExtent{Ranks: 4, Min: 2, Mean: 6, Max: 9, MinRank: 0, MaxRank: 1, Imbalance: 1.5}
	for _, p := range []*Profile{Merge(a, b, c, d, idle), Merge(Merge(idle, d, c), Merge(b), a)} {
		if got := newJSONSpread(p.Functions[0].Spread); *got.Total != want || *got.Calls != want {
			t.Errorf("got %+v and %+v, want %+v", *got.Total, *got.Calls, want)
		}
	}
}

func TestLargeJobListsTheThreadsOfSomeRanks(t *testing.T) {
	var ranks []*Profile
	for rank := range 100 {
		ranks = append(ranks, rankWith(rank, 9*listedShares, 1))
	}
	if f := Merge(ranks...).Functions[0]; len(f.Threads) != 10 || f.Threads[9].Rank != 90 || f.Count != 100 || f.Spread.Total.Ranks != 100 {
		t.Errorf("got %+v", f)
	}
}

func TestBinaryFormKeepsAProfileAndChecksIt(t *testing.T) {
	want, got := Merge(rankWith(0, 2, 1), rankWith(1, 2, 3)), new(Profile)
	want.Notes = []string{"a note"}
	data, err := want.MarshalBinary()
	if err == nil {
		err = got.UnmarshalBinary(data)
	}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v: %v", got, want, err)
	}

	want.Functions[0].Spread.Total.Max = math.NaN()
	if data, _ = want.MarshalBinary(); got.UnmarshalBinary(data) != nil || got.Functions[0].Spread != nil || got.Functions[0].Count != 4 {
		t.Errorf("a bad time must cost only the times; got %+v", got.Functions)
	}
	want.Functions[0].Name = ""
	if data, _ = want.MarshalBinary(); got.UnmarshalBinary(data) == nil {
		t.Error("a function without a name passes")
	}
}

func FuzzUnmarshalBinary(f *testing.F) {
	data, _ := Merge(rankWith(0, 2, 1), rankWith(1, 2, 3)).MarshalBinary()
	f.Add(data)
	f.Fuzz(func(t *testing.T, data []byte) {
		if p := new(Profile); p.UnmarshalBinary(data) == nil {
			if _, err := Merge(p).MarshalBinary(); err != nil {
				t.Errorf("it cannot be passed on: %v", err)
			}
		}
	})
}
