package gpu

import (
	"maps"
	"testing"

	"github.com/peak-profiler/peak/internal/trace"
	h "github.com/peak-profiler/peak/test/harness"
)

func traced(t *testing.T, way string, flags ...string) h.Trace {
	t.Helper()
	return h.ReadTrace(t, h.Compare(t, h.OnCUDADouble(t, way, flags...), "--gpu", "--trace", "-t", "main").Folder).ExpectWhole(t)
}

func TestEachLaunchInATraceHasItsRun(t *testing.T) {
	t.Parallel()
	tr := traced(t, "many")
	launches, times, ends := map[[2]uint64]trace.Event{}, map[string]int64{}, map[int32]int64{}
	for _, e := range tr.Of(trace.Launch) {
		launches[[2]uint64{uint64(e.Stream), e.ID}] = e
	}
	for _, e := range tr.Of(trace.KernelRun) {
		const rounding = 2000 // of the driver's floats, and of the clock's rate between two readings
		launch, track := launches[[2]uint64{uint64(e.Stream), e.ID}], tr.Tracks[e.Track]
		if launch.Region != e.Region || launch.Device != track.Device || track.Kind != trace.GPU || e.Time < max(launch.Time, ends[e.Track])-rounding {
			t.Fatalf("%+v on %+v, busy until %d, has the launch %+v", e, track, ends[e.Track], launch)
		}
		times[tr.Name(e)] += e.Duration
		ends[e.Track] = e.Time + e.Duration
	}
	if want := map[string]int64{"saxpy": 30000*2000 + 30000*3000, "void a::k<int>(int*)": 60000 * 500}; !maps.Equal(times, want) || len(ends) != 4 {
		t.Errorf("the kernels took %v on %d streams, want %v on 4", times, len(ends), want)
	}
	if got := tr.Calls(trace.CUDA); got["cuLaunchKernel"] != 120000 || got["cuStreamSynchronize"] != 6 {
		t.Errorf("the calls are %v", got)
	}
}

func TestCopiesAndWaitsInATrace(t *testing.T) {
	t.Parallel()
	tr := traced(t, "copies", perThread)
	for _, kind := range []trace.Kind{trace.Copy, trace.CopyRun} {
		got := map[trace.Direction]uint64{}
		for _, e := range tr.Of(kind) {
			got[e.Direction] += e.Bytes
		}
		if want := (map[trace.Direction]uint64{trace.HostToHost: 1000, trace.HostToDevice: 8000, trace.DeviceToHost: 7000, trace.DeviceToDevice: 9000}); !maps.Equal(got, want) {
			t.Errorf("kind %d has the bytes %v, want %v", kind, got, want)
		}
	}
	if waits := tr.Of(trace.Sync); len(waits) != 3 || waits[0].Stream != trace.AllStreams || waits[1].Stream <= 0 || waits[2].Device != 1 {
		t.Errorf("the waits are %+v", waits)
	}
}

func TestThinnedKernelsLeaveAGapInATrace(t *testing.T) {
	t.Parallel()
	run := h.Profile(t, h.OnCUDADouble(t, "flood"), "--gpu", "--trace")
	tr, err := trace.Open(run.Folder)
	h.Must(t, err)
	var gaps, runs, launches uint64
	h.Must(t, tr.Read(func(e *trace.Event) bool {
		if tr.Regions[e.Region].Name == "tiny" {
			gaps, runs, launches = gaps+one(e.Kind == trace.GapBegin), runs+one(e.Kind == trace.KernelRun), launches+one(e.Kind == trace.Launch)
		}
		return true
	}))
	if gaps == 0 || runs == 0 || runs >= launches || float64(launches) != run.Fact(t, "launches") {
		t.Errorf("%d launches, %d runs and %d gaps", launches, runs, gaps)
	}
}

func one(yes bool) uint64 {
	if yes {
		return 1
	}
	return 0
}
