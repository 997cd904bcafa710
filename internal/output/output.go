// Package output takes a run's results to where they go: the run folder, PEAK's
// CSV, the traces and the table on stderr.
package output

import (
	"github.com/peak-profiler/peak/internal/config"
	"github.com/peak-profiler/peak/internal/console"
	"github.com/peak-profiler/peak/report"
)

type Output struct{}

func New(c *config.Config, log *console.Log, program string) *Output { return &Output{} }
func (o *Output) RunID() string                                      { return "" }
func (o *Output) Checkpoint(p *report.Profile)                       {}
func (o *Output) Interim(p *report.Profile)                          {}
func (o *Output) Finish(p *report.Profile)                           {}
