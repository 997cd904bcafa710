// Package analysis explains a run from its trace or profile. An analysis is one
// file: it declares its tables and fills them, and is listed in All.
package analysis

import (
	"fmt"
	"slices"
	"strings"

	"github.com/peak-profiler/peak/internal/spelling"
)

// An Analysis turns an Input into tables.
type Analysis struct {
	Name, Title string
	Tables      []Table // without rows
	Charts      []Chart

	takesProfile bool // it can do without a trace
	takesRuns    bool // it compares several
	fill         func(*Input, *Result) error
	// sentences is the column of the first table that the text shows instead of tables.
	sentences string
}

// All returns the analyses. The first is the one to run if none is named.
func All() []*Analysis {
	return []*Analysis{findings(), waitStates(), criticalPath(), efficiency(),
		loadImbalance(), mpiLatency(), haloExchange(), gpuDataMovement(), mpiGPUEnergyReport()}
}

// Named returns an analysis, or an error that suggests others.
func Named(name string) (*Analysis, error) {
	var names []string
	for _, a := range All() {
		if a.Name == name {
			return a, nil
		}
		names = append(names, a.Name)
	}
	if near := spelling.Nearest(name, names); near != "" {
		return nil, fmt.Errorf("there is no analysis or folder %q; did you mean %s?", name, near) //nolint:staticcheck // a question
	}
	return nil, fmt.Errorf("there is no analysis or folder %q; the analyses are %s", name, strings.Join(names, ", "))
}

// A Type says what a column's cells are. A cell that is not known is nil.
type Type string

// The types. Int and Bytes are Go integers, String is a string, and the rest are float64.
const (
	Int      Type = "int"
	String   Type = "string"
	Number   Type = "number"
	Duration Type = "duration_s"
	Ratio    Type = "ratio"
	Bytes    Type = "bytes"
)

// A Column describes the cells at one index of a table's rows.
type Column struct {
	Name string `json:"name"`
	Type Type   `json:"type"`
}

// A Table is one part of a Result.
type Table struct {
	Name    string   `json:"name"`
	Title   string   `json:"title"`
	Columns []Column `json:"columns"`
	Rows    [][]any  `json:"rows"`

	textRows int // the most that the text shows; 0 for all
	// extra marks an addition to PEAM's tables. CSV leaves it out, since a second table changes its form.
	extra bool
}

func extra(t Table) Table {
	t.extra = true
	return t
}

// table takes columns as "name:type", or just the name for a duration.
func table(name, title, columns string) Table {
	t := Table{Name: name, Title: title, Rows: [][]any{}}
	for column := range strings.FieldsSeq(columns) {
		name, kind, typed := strings.Cut(column, ":")
		if !typed {
			kind = string(Duration)
		}
		t.Columns = append(t.Columns, Column{name, Type(kind)})
	}
	return t
}

func (t *Table) add(cells ...any) { t.Rows = append(t.Rows, cells) }

func (t *Table) column(name string) int {
	return slices.IndexFunc(t.Columns, func(c Column) bool { return c.Name == name })
}

// A Result is what an analysis found.
type Result struct {
	Analysis string   `json:"analysis"`
	Span     [2]int64 `json:"span_ns"`
	Tables   []Table  `json:"tables"`
	Summary  []string `json:"summary,omitempty"` // what the tables come to
	Notes    []string `json:"notes,omitempty"`   // what a reader must know to trust them

	of *Analysis
}

func (r *Result) say(format string, args ...any) {
	r.Summary = append(r.Summary, fmt.Sprintf(format, args...))
}

// Accepts says why a cannot run on in, if so.
func (a *Analysis) Accepts(in *Input) error {
	if len(in.others) > 0 && !a.takesRuns {
		return fmt.Errorf("%s and %s are different runs, and only efficiency compares runs; name one", in.Name, in.others[0].Name)
	}
	if in.Trace == nil && !a.takesProfile {
		return fmt.Errorf("%s needs a trace, and %s has only a profile; record one with peak run --trace", a.Name, in.Name)
	}
	return nil
}

// Run runs the analysis.
func (a *Analysis) Run(in *Input) (*Result, error) {
	if err := a.Accepts(in); err != nil {
		return nil, err
	}
	r := &Result{Analysis: a.Name, Span: [2]int64{in.begin, in.end}, Tables: slices.Clone(a.Tables), of: a}
	if err := a.fill(in, r); err != nil {
		return nil, err
	}
	r.Notes = append(r.Notes, in.Notes()...)
	return r, nil
}
