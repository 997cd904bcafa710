package test

import (
	"strconv"
	"strings"
	"testing"

	h "github.com/peak-profiler/peak/test/harness"
)

// A sample is a running sample program that has said that it is ready.
type sample struct {
	*h.Process     // peak, if the sample runs under it
	pid        int // of the sample itself, in its own PID namespace
}

func startSample(t *testing.T, c h.Command) sample {
	t.Helper()
	p := c.Start(t)
	return sample{p, awaitReady(t, p)}
}

func awaitReady(t *testing.T, p *h.Process) (pid int) {
	t.Helper()
	pid, err := strconv.Atoi(p.Await("~ready "))
	h.Must(t, err)
	return pid
}

// puppet returns the sample that does as it is told on stdin.
func puppet(t *testing.T) h.Command {
	t.Helper()
	return h.Cmd(gcc(t, "puppet.c"))
}

// startPuppetUnderPeak also returns the run folder.
func startPuppetUnderPeak(t *testing.T, options ...string) (sample, string) {
	t.Helper()
	folder := h.Folder(t)
	return startSample(t, puppet(t).Under(t, append([]string{"-o", folder}, options...)...)), folder
}

// do has a puppet carry out commands, one after another.
func (s sample) do(commands ...string) {
	for _, command := range commands {
		s.Send(command + "\n")
		s.Await("done " + strings.Fields(command)[0])
	}
}

// finish ends the sample's input, and expects it to end well.
func (s sample) finish(t *testing.T) h.Result {
	t.Helper()
	s.CloseStdin()
	s.Await("finished")
	return s.Wait().Expect(t, h.Ending{})
}

// awaitCount waits for a checkpoint that holds this many calls.
func awaitCount(t *testing.T, folder, name string, count uint64) (report h.Report) {
	t.Helper()
	h.Eventually(t, "a checkpoint holds the calls of "+name, func() bool {
		report, _ = h.TryReport(t, folder) // there is none at first
		return report.Count(name) == count
	})
	return report
}

type counts = map[string]uint64
