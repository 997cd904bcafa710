package report

import (
	"encoding/json"
	"math"
	"strings"
	"testing"
)

func gpuRank(rank int, work ...GPUWork) *Profile {
	return &Profile{RunID: "r", Rank: rank, Ranks: 3, Complete: true, GPU: &GPU{DriverLoaded: true, Captured: 1, Work: work}}
}

func TestGPUWorkMergesOverRanks(t *testing.T) {
	kernel := func(device int, count uint64, time, grid GPURange) GPUWork {
		return GPUWork{Kind: GPUKernel, Name: "k\x1b", Device: device, Count: count, Timed: count, Time: time, Grid: grid}
	}
	untimed := GPUWork{Kind: GPUKernel, Name: "k\x1b", Count: 1, Unfinished: 1, Grid: GPURange{3, 3, 3}}
	first := gpuRank(0, kernel(0, 2, GPURange{3, 1, 2}, GPURange{8, 4, 4}), kernel(1, 1, GPURange{5, 5, 5}, GPURange{9, 9, 9}))
	merged := Merge(Merge(gpuRank(2, untimed), first), gpuRank(1, kernel(0, 1, GPURange{4, 4, 4}, GPURange{5, 5, 5})))

	var out strings.Builder
	if err := WriteJSON(&out, merged); err != nil {
		t.Fatal(err)
	}
	var got struct{ GPU jsonGPU }
	if err := json.Unmarshal([]byte(out.String()), &got); err != nil || len(got.GPU.Kernels) != 1 {
		t.Fatal(err, out.String())
	}
	k := got.GPU.Kernels[0]
	if k.Count != 5 || *k.Total != 12 || *k.CallMin != 1 || *k.CallMax != 5 || k.TimeExact || k.Grid != (jsonGPUShape{5, 3, 9}) || got.GPU.Captured != 3 {
		t.Error(out.String())
	}
	for i, want := range [][2]int{{0, 0}, {0, 1}, {1, 0}, {2, 0}} {
		if share := k.Devices[i]; [2]int{share.Rank, share.Device} != want {
			t.Errorf("share %d is %+v, want rank and device %v", i, share, want)
		}
	}
	if first.GPU.Work[0].Count != 2 || Merge(first, first).GPU.Work[0].Count != 4 {
		t.Error("a profile must stay as it is, and add up with its like")
	}

	out.Reset()
	if err := WriteText(&out, merged, TextOptions{}); err != nil || strings.Contains(out.String(), "\x1b") ||
		!strings.Contains(out.String(), ">12.0 s") || !strings.Contains(out.String(), "device 0 of rank 2") {
		t.Error(err, out.String())
	}
}

func TestGPUFiguresOutOfRangeAreRefused(t *testing.T) {
	for _, w := range []GPUWork{{Host: math.NaN()}, {Time: GPURange{Sum: 1e300}}, {Grid: GPURange{Sum: 1e308}}} {
		if gpuRank(0, w).check() == nil {
			t.Errorf("%+v passes", w)
		}
	}
	if err := gpuRank(0, GPUWork{Host: 1}).check(); err != nil {
		t.Error(err)
	}
}
