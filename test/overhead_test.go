package test

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	h "github.com/peak-profiler/peak/test/harness"
)

// restless has the governor look often, and reattach as soon as it may.
var restless = []string{
	"PEAK_REATTACH_COOLDOWN_MS=0", "PEAK_HIBERNATION_CYCLE=1",
	"PEAK_HEARTBEAT_INTERVAL=0.002", "PEAK_HB_MIN_US=1000",
}

// A step is a row of the detach trace that tells of a detach or reattach done.
type step struct {
	time                      float64
	symbol, operation, source string
}

// readSteps reads a detach trace, which may still be growing.
func readSteps(t *testing.T, path string) (steps []step) {
	t.Helper()
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	h.Must(t, err)
	rows, err := csv.NewReader(bytes.NewReader(data[:bytes.LastIndexByte(data, '\n')+1])).ReadAll()
	h.Must(t, err)
	for _, row := range rows {
		if len(row) < 23 {
			t.Fatalf("a row of the detach trace has %d columns, want 23: %q", len(row), row)
		}
		s := step{symbol: row[2], operation: row[3], source: row[17]}
		s.time, err = strconv.ParseFloat(row[0], 64)
		h.Must(t, err)
		if row[4] == "success" && strings.HasSuffix(s.operation, "tach") && s.operation != "attach" {
			steps = append(steps, s)
		}
	}
	return steps
}

// A governed is a puppet under peak, with tiny and work as its targets.
type governed struct {
	sample
	folder, trace string
}

func startGoverned(t *testing.T, overhead string, env ...string) governed {
	t.Helper()
	g := governed{folder: h.Folder(t), trace: filepath.Join(h.Dir(t), "detach.csv")}
	c := puppet(t).With(env...).With("PEAK_DETACH_TRACE_PATH=" + g.trace)
	options := []string{"-o", g.folder, "-t", "tiny,work"}
	if overhead != "" { // the flag would beat the variables
		options = append(options, "--overhead", overhead)
	}
	g.sample = startSample(t, c.Under(t, options...))
	return g
}

// heatUntilDetached returns the step that detached tiny.
func (g governed) heatUntilDetached(t *testing.T) (detach step) {
	t.Helper()
	h.Eventually(t, "tiny is detached", func() bool {
		g.do(h.Emulated("hot 30", "hot 1"))
		return len(readSteps(t, g.trace)) > 0
	})
	if detach = readSteps(t, g.trace)[0]; detach.symbol != "tiny" || detach.operation != "detach" {
		t.Fatalf("the first step is %+v", detach)
	}
	return detach
}

// finishDetached ends the puppet, and expects a marked lower bound for tiny.
func (g governed) finishDetached(t *testing.T) h.Result {
	t.Helper()
	g.do("hot 1", "work 10")
	result := g.finish(t)
	report := h.ReadReport(t, g.folder)
	report.ExpectCounts(t, counts{"work": 10})
	made, f := result.Calls()["tiny"], report.Row(t, "tiny")
	if f.CountExact || f.TimeExact || f.Count == 0 || f.Count >= made || f.CountEstimate < f.Count {
		t.Errorf("of %d calls, want a marked lower bound, with an estimate\n%v", made, report)
	}
	return result
}

// tinyCode reads the first bytes of a puppet's function tiny.
func (s sample) tinyCode(t *testing.T) []byte {
	t.Helper()
	s.Send("locate\n")
	address, err := strconv.ParseUint(s.Await("~tiny at "), 0, 64)
	h.Must(t, err)
	s.Await("done locate")
	return h.Memory(t, s.pid, address, 16)
}

// thinned has calls that take some 25 times as long as counting one, which in an emulator takes 40 ns.
func thinned(t *testing.T) h.Command {
	t.Helper()
	return h.Cmd(gcc(t, "thinned.c", h.Emulated("-DSTEPS=32", "-DSTEPS=512")))
}

func TestTheDefaultBudgetKeepsCountsAndMarksEstimates(t *testing.T) {
	t.Parallel()
	run := h.Profile(t, thinned(t), "-t", "modest,seldom")
	run.Report.ExpectCounts(t, run.Calls())
	run.Says(t, "overhead|cost", "estimate")
	f := run.Report.Row(t, "modest")
	if f.TimeExact || f.Total == nil || *f.Total <= 0 || f.Error == nil || *f.Error <= 0 {
		t.Errorf("want modest's time marked as an estimate, with a bound\n%v", run.Report)
	}
	if !run.Report.Row(t, "seldom").TimeExact {
		t.Errorf("seldom's one call costs nothing to time\n%v", run.Report)
	}
}

func TestOverheadOffTimesEveryCall(t *testing.T) {
	t.Parallel()
	if run := h.Check(t, thinned(t)); !run.Report.Row(t, "modest").TimeExact {
		t.Errorf("want measured times\n%v", run.Report)
	}
}

func TestATinyFunctionIsDetached(t *testing.T) {
	t.Parallel()
	original := startSample(t, puppet(t)).tinyCode(t)
	g := startGoverned(t, "1%")
	if bytes.Equal(g.tinyCode(t), original) {
		t.Fatal("tiny has no breakpoint to begin with")
	}
	g.heatUntilDetached(t)
	if now := g.tinyCode(t); !bytes.Equal(now, original) {
		t.Errorf("tiny is % x, and was % x", now, original)
	}
	g.finishDetached(t).Says(t, "lower bound|at least")
}

func TestReattachAfterTheCooldown(t *testing.T) {
	t.Parallel()
	const cooldown = 0.3
	g := startGoverned(t, "2%", append(restless[1:], fmt.Sprint("PEAK_REATTACH_COOLDOWN_MS=", 1000*cooldown))...)
	original := startSample(t, puppet(t)).tinyCode(t)
	detach := g.heatUntilDetached(t)
	h.Eventually(t, "tiny is attached again", func() bool { return !bytes.Equal(g.tinyCode(t), original) })
	h.Eventually(t, "the trace says so", func() bool { return len(readSteps(t, g.trace)) > 1 })
	if next := readSteps(t, g.trace)[1]; next.operation != "reattach" || next.time-detach.time < 0.9*cooldown {
		t.Errorf("after %+v came %+v", detach, next)
	}
	g.finish(t)
	if report := h.ReadReport(t, g.folder); report.Row(t, "tiny").CountExact {
		t.Errorf("calls may have been missed\n%v", report)
	}
}

func TestCountLimitsDetach(t *testing.T) {
	each(t, []string{"PEAK_DETACH_COUNT=1000", "PEAK_COST=0.1"}, func(t *testing.T, limit string) {
		// With the ratio's rules off, only the limit can detach.
		g := startGoverned(t, "", limit, "PEAK_ENABLE_PER_TARGET_HEARTBEAT=0", "PEAK_ENABLE_GLOBAL_HEARTBEAT=0")
		if detach := g.heatUntilDetached(t); detach.source != "detach-count" {
			t.Errorf("the detach was asked for by %q", detach.source)
		}
		g.finishDetached(t)
	})
}

func TestVariablesThatSwitchTheRulesOff(t *testing.T) {
	t.Parallel()
	g := startGoverned(t, "", append(restless, "PEAK_OVERHEAD_RATIO=0.01", "PEAK_ENABLE_PER_TARGET_HEARTBEAT=0", "PEAK_ENABLE_GLOBAL_HEARTBEAT=0")...)
	g.do("hot 10")
	want := g.finish(t).Calls()
	h.ReadReport(t, g.folder).ExpectCounts(t, want)
}

func TestDetachAndReattachLeaveAThreadedProgramUnharmed(t *testing.T) {
	t.Parallel()
	startSample(t, h.Cmd(gcc(t, "stress.c"))).finish(t)

	trace := filepath.Join(h.Dir(t), "detach.csv")
	c := h.Cmd(gcc(t, "stress.c")).With(restless...).With("PEAK_DETACH_TRACE_PATH=" + trace)
	// Under the rule for single targets alone, each goes and comes by itself.
	c = c.With("PEAK_ENABLE_GLOBAL_HEARTBEAT=0", "PEAK_OVERHEAD_RATIO=0.002")
	c = c.With("PEAK_GLOBAL_REATTACH_FACTOR=1") // or the steps grow rarer as the run grows longer
	s := startSample(t, c.Under(t, "-t", "step_*"))
	want := h.Scale(200, 10000)
	h.Eventually(t, fmt.Sprint(want, " steps are taken"), func() bool {
		return s.Ended() || len(readSteps(t, trace)) >= want
	})
	s.finish(t)
}
