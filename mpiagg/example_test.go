package mpiagg_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"sync"
	"time"

	"github.com/peak-profiler/peak/mpiagg"
	"github.com/peak-profiler/peak/report"
)

// Four goroutines stand for the processes of a job, each of which would have its
// Rank from Identify(os.Getpid()).
func Example() {
	folder, err := os.MkdirTemp("", "run")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(folder) }()

	var ranks sync.WaitGroup
	for index := range 4 {
		ranks.Go(func() {
			rank := mpiagg.Rank{Index: index, Count: 4, Job: "4711", OneNode: true}
			member, err := mpiagg.Join(folder, rank)
			if err != nil {
				log.Fatal(err)
			}
			own := &report.Profile{
				RunID: member.RunID(), Rank: rank.Index, Ranks: rank.Count, Started: time.Now(), Complete: true,
				Functions: []report.Function{{Name: "solve", Count: 100}},
			}
			if err := report.Save(folder, own); err != nil {
				log.Fatal(err)
			}
			sum, err := member.Merge(context.Background(), own, mpiagg.Options{Timeout: time.Minute})
			member.Leave(err == nil)
			if sum != nil {
				fmt.Println("rank", index, "has", sum.Functions[0].Count, "calls of", len(sum.Parts), "ranks")
			}
		})
	}
	ranks.Wait()
	// Output: rank 0 has 400 calls of 4 ranks
}
