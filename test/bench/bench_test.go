// Package bench measures peak beside a peer or the floor, in one run:
//
//	go test ./test/bench -bench . -benchtime 1x -timeout 1h
package bench

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/peak-profiler/peak/internal/testenv"
	h "github.com/peak-profiler/peak/test/harness"
)

func TestMain(m *testing.M) { h.Main(m) }

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

// seconds runs the commands in turn, round after round, so that a slow spell of
// the machine hits them alike. It returns each one's times.
func seconds(b *testing.B, rounds int, commands ...h.Command) [][]float64 {
	b.Helper()
	times := make([][]float64, len(commands))
	for range rounds {
		for i, c := range commands {
			c.Dir = h.Dir(b)
			start := time.Now()
			c.Output(b)
			times[i] = append(times[i], time.Since(start).Seconds())
		}
	}
	return times
}

// sideBySide runs the commands at once, and returns the processor seconds of each,
// peak's own included. They take turns on one core, so that a machine whose
// speed changes from moment to moment treats them alike.
func sideBySide(b *testing.B, commands ...h.Command) []float64 {
	b.Helper()
	times := make([]float64, len(commands))
	var running sync.WaitGroup
	for i, c := range commands {
		c.Wrapper = []string{testenv.Tool(b, "taskset", "util-linux"), "-c", "0", "bash", "-c", `TIMEFORMAT="~cpu %3U %3S"; time "$@"`, "-"}
		running.Go(func() {
			stderr := c.Run(b).Expect(b, h.Ending{}).Stderr
			var user, system float64
			_, _ = fmt.Sscanf(stderr[strings.LastIndex(stderr, "~cpu"):], "~cpu %f %f", &user, &system)
			times[i] = user + system
		})
	}
	running.Wait()
	return times
}
