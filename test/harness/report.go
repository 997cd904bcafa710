package harness

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"
)

// A Report is the output of "peak report --format json". It is declared apart
// from peak's own model, so that a renamed field fails a test.
type Report struct {
	Format       int        `json:"format"`
	Complete     bool       `json:"complete"`
	Ranks        int        `json:"ranks"`
	MissingRanks []int      `json:"missing_ranks"`
	Parts        []Part     `json:"parts"`
	Functions    []Function `json:"functions"`
	Skipped      []Skip     `json:"skipped"`
	Notes        []string   `json:"notes"`
	Cost         struct {
		Paused float64 `json:"paused_s"`
		Calls  float64 `json:"calls_s"`
		Share  float64 `json:"share"`
	} `json:"cost"`

	text string
}

// A Function is one row of a Report. A time that was not measured is nil.
type Function struct {
	Name          string   `json:"name"`
	Requested     string   `json:"requested"`
	Aliases       []string `json:"aliases"`
	Module        string   `json:"module"`
	Breakpoint    string   `json:"breakpoint"`
	Count         uint64   `json:"count"`
	CountExact    bool     `json:"count_exact"`
	CountEstimate uint64   `json:"count_estimate"`
	Unfinished    uint64   `json:"unfinished"`
	Untimed       string   `json:"untimed"`
	TimeExact     bool     `json:"time_exact"`
	Total         *float64 `json:"total_s"`
	Exclusive     *float64 `json:"exclusive_s"`
	CallMax       *float64 `json:"call_max_s"`
	CallMin       *float64 `json:"call_min_s"`
	Error         *float64 `json:"total_error_s"`
	OverRanks     struct {
		Count Extent `json:"count"`
		Total Extent `json:"total_s"`
	} `json:"over_ranks"`
	Threads []Thread `json:"threads"`
}

// A Thread is one thread's part of a Function.
type Thread struct {
	Rank  int    `json:"rank"`
	TID   int    `json:"tid"`
	Count uint64 `json:"count"`
}

// A Skip is a target that was not measured.
type Skip struct {
	Requested string `json:"requested"`
	Reason    string `json:"reason"`
}

// ReadReport reads a run folder with "peak report".
func ReadReport(t testing.TB, folder string) Report {
	t.Helper()
	report, err := TryReport(t, folder)
	Must(t, err)
	return report
}

// TryReport is ReadReport for a folder that may hold no profile yet.
func TryReport(t testing.TB, folder string) (Report, error) {
	t.Helper()
	result := PeakCmd(t, "report", "--format", "json", folder).Run(t).ExpectNoPanic(t)
	if result.Ending != (Ending{}) {
		return Report{}, fmt.Errorf("no report: %v", result)
	}
	report := Report{text: result.Stdout}
	if err := json.Unmarshal([]byte(result.Stdout), &report); err != nil {
		t.Fatalf("%v\n%v", err, result)
	}
	return report, nil
}

func (r Report) String() string {
	return clip(r.text)
}

// Rows returns the rows that have this name or alias, or were requested by it.
func (r Report) Rows(name string) []Function {
	var rows []Function
	for _, f := range r.Functions {
		if f.Name == name || f.Requested == name || slices.Contains(f.Aliases, name) {
			rows = append(rows, f)
		}
	}
	return rows
}

// Row returns the only one of Rows.
func (r Report) Row(t testing.TB, name string) Function {
	t.Helper()
	rows := r.Rows(name)
	if len(rows) != 1 {
		t.Fatalf("%d rows for %s, want 1\n%v", len(rows), name, r)
	}
	return rows[0]
}

// Count sums the counts of Rows.
func (r Report) Count(name string) (count uint64) {
	for _, f := range r.Rows(name) {
		count += f.Count
	}
	return count
}

// ExpectCounts checks that each count is as wanted, and is marked exact.
func (r Report) ExpectCounts(t testing.TB, want map[string]uint64) {
	t.Helper()
	for name, count := range want {
		if got := r.Count(name); got != count {
			t.Errorf("%s: counted %d calls, want %d", name, got, count)
		}
		if slices.ContainsFunc(r.Rows(name), func(f Function) bool { return !f.CountExact }) {
			t.Errorf("%s: the count is not marked exact", name)
		}
	}
	if t.Failed() {
		t.Log(r)
	}
}
