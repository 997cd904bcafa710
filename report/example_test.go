package report_test

import (
	"fmt"
	"log"

	"github.com/peak-profiler/peak/report"
)

// This lists the functions of a run folder whose count and time are both exact.
func Example() {
	profile, warnings, err := report.Open("testdata/format1")
	if err != nil {
		log.Fatal(err)
	}
	for _, warning := range warnings {
		log.Print(warning)
	}
	for _, f := range profile.Functions {
		if f.Time != nil && f.Time.Estimated == "" && !f.Detached && !f.JIT {
			fmt.Printf("%s: count %d, %.1f s\n", f.Name, f.Count, f.Time.Total)
		}
	}
	// Unordered output:
	// main: count 1, 9.9 s
	// dgemm_: count 1201, 6.0 s
}

func ExampleMerge() {
	rank := func(index int, calls uint64) *report.Profile {
		return &report.Profile{
			RunID: "job", Rank: index, Ranks: 3, Complete: true,
			Functions: []report.Function{{Name: "solve", Count: calls}},
		}
	}
	sum := report.Merge(rank(0, 10), rank(2, 30))
	solve := sum.Functions[0]
	fmt.Println(solve.Count, "calls, the most on rank", solve.Spread.Calls.MaxRank)
	fmt.Println("complete:", sum.Complete, "missing:", sum.MissingRanks)
	// Output:
	// 40 calls, the most on rank 2
	// complete: false missing: [1]
}
