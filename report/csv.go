package report

import (
	"bufio"
	"fmt"
	"io"
	"strings"

	"github.com/peak-profiler/peak/internal/printable"
)

const csvHeader = "function,count,per_thread,per_rank,call_max_s,call_min_s,total_s,exclusive_s,thread_max_s,thread_min_s,overhead_s\n"

// WriteCSV writes the statistics file of the PEAK profiler: its header, then a
// row for each function in target order. A time that was not measured is nan.
func WriteCSV(w io.Writer, p *Profile) error {
	b := bufio.NewWriter(w) // keeps the first error for Flush
	_, _ = b.WriteString(csvHeader)
	for i := range p.Functions {
		f := &p.Functions[i]
		row := fmt.Appendf(b.AvailableBuffer(), "%s,%d,%d,%.12g", csvName(f.Name), f.Count, f.perThread(), f.perRank(p))
		t := f.csvTimes()
		for _, seconds := range []*float64{t.CallMax, t.CallMin, t.Total, t.Exclusive, t.ThreadMax, t.ThreadMin, &f.Overhead} {
			if seconds == nil || !inRange(seconds) {
				row = append(row, ",nan"...)
			} else {
				row = fmt.Appendf(row, ",%.9e", *seconds)
			}
		}
		_, _ = b.Write(append(row, '\n'))
	}
	writeGPURows(b, p)
	return b.Flush()
}

// csvName keeps a row on one line, and keeps a spreadsheet from taking a symbol for a formula.
func csvName(name string) string {
	name = printable.Escape(name)
	if strings.IndexAny(name, "=+-@") == 0 {
		name = "'" + name
	}
	return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
}
