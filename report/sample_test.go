package report

import (
	"bytes"
	"flag"
	"os"
	"path/filepath"
	"testing"
	"time"
)

var update = flag.Bool("update", false, "write the golden files in testdata")

// sample has one of everything. The run folder in testdata/format1 holds it too.
func sample() *Profile {
	return &Profile{
		RunID: "20260601T120000Z-0a1b2c3d", Command: []string{"./app", "-n", "4000"}, Host: "n1", PID: 4242, Ranks: 1,
		Started: time.Date(2026, 6, 1, 12, 0, 0, 0, time.UTC), Elapsed: 10, Complete: true, Ending: "exited with status 0",
		Functions: []Function{
			{Name: "dgemm_", Requested: "dgemm", Aliases: []string{"dgemm"}, Module: "libblas.so.3", Breakpoint: "jump",
				Count: 1201, Overhead: 3.6e-5, ThreadCount: 2,
				Time:    &Time{Total: 6, Exclusive: 5.5, CallMax: new(0.25), CallMin: new(1.5e-6), ThreadMax: 4, ThreadMin: 2, ExclusiveEstimated: true},
				Threads: []ThreadShare{{PID: 4242, TID: 4243, Count: 401, Total: 2, Exclusive: 1.75}, {PID: 4242, TID: 4242, Count: 800, Total: 4, Exclusive: 3.75}}},
			{Name: "dlopen", Requested: "dlopen", Module: "libc.so.6", Breakpoint: "jump", Count: 3, Untimed: "it reads its return address",
				ThreadCount: 1, Threads: []ThreadShare{{PID: 4242, TID: 4242, Count: 3}}},
			{Name: "main", Requested: "main", Module: "app", Breakpoint: "jump", Count: 1, Unfinished: 1, ThreadCount: 1,
				Time: &Time{Total: 9.9, Exclusive: 5.4, ThreadMax: 9.9, ThreadMin: 9.9}},
			{Name: "lsame_", Requested: "BLAS", Module: "libblas.so.3", Breakpoint: "jump", Count: 85_000_000, Overhead: 0.12, ThreadCount: 1,
				Time: &Time{Total: 0.5, Exclusive: 0.5, CallMax: new(2e-5), CallMin: new(4e-9), ThreadMax: 0.5, ThreadMin: 0.5, Estimated: "only some calls were timed", Error: new(0.01)}},
			{Name: "Vec<double, 3>::dot(Vec<double, 3> const&) const", Requested: "dot", Module: "app", Breakpoint: "trap",
				Count: 5000, Detached: true, Reattached: true, CountEstimate: 2_400_000, Overhead: 0.105, ThreadCount: 1,
				Time: &Time{Total: 0.024, Exclusive: 0.024, CallMax: new(1e-6), CallMin: new(8e-9), ThreadMax: 0.024, ThreadMin: 0.024, Estimated: "it was detached for a time"}},
		},
		Skipped: []Skip{{Requested: "dgem", Reason: "not found; did you mean dgemm_?"}},
		Notes:   []string{"norm is also inlined, and those calls are not seen."},
		Cost:    Cost{Budget: 0.1, TimedCall: 3e-8, CountedCall: 1.2e-9, Calls: 0.225, Paused: 0.012, Share: 0.0237, Detaches: 2, Reattaches: 1},
	}
}

// rankOf returns the sample as one rank of a job.
func rankOf(rank, ranks int) *Profile {
	p := sample()
	p.Rank, p.Ranks, p.PID = rank, ranks, p.PID+rank
	return p
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func golden(t *testing.T, name string, got []byte) {
	t.Helper()
	path := filepath.Join("testdata", name)
	if *update {
		must(t, os.WriteFile(path, got, 0o666))
	}
	want, err := os.ReadFile(path)
	must(t, err)
	if !bytes.Equal(got, want) {
		t.Errorf("the output differs from %s (go test -update rewrites it):\n%s", path, got)
	}
}
