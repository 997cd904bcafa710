package report

import (
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"slices"

	"github.com/peak-profiler/peak/internal/atomicfile"
)

// A run folder holds run-RUNID/part-HOST-rRANK-pPID.json.
const (
	runPrefix  = "run-"
	partPrefix = "part-"
	partSuffix = ".json"
)

// syncAfter is the length of run, in seconds, from which a profile is worth
// the wait for the disk.
const syncAfter = 60

// RunDir returns the subfolder of a run folder that holds one run.
func RunDir(folder, runID string) string {
	return filepath.Join(folder, runPrefix+url.PathEscape(runID))
}

// Save stores a profile in a run folder, which it creates if need be. It
// atomically replaces the last one with the same RunID, Host, Rank and PID.
func Save(folder string, p *Profile) error {
	p = p.storable()
	if err := p.check(); err != nil {
		return fmt.Errorf("the profile could not be read back: %w", err)
	}
	dir := RunDir(folder, p.RunID)
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	name := fmt.Sprintf("%s%s-r%d-p%d%s", partPrefix, url.PathEscape(p.Host), p.Rank, p.PID, partSuffix)
	options := atomicfile.Options{Replace: true, Sync: p.Elapsed >= syncAfter}
	err := atomicfile.Write(filepath.Join(dir, name), options, func(w io.Writer) error {
		return encodePart(w, p)
	})
	if err != nil {
		_ = os.Remove(dir) // only if it is empty
	}
	return err
}

// storable drops the figures that JSON cannot hold, so that one division by
// zero or scribbled counter does not cost the whole profile.
func (p *Profile) storable() *Profile {
	if p.check() == nil {
		return p
	}
	clean := *p
	clean.Functions = slices.Clone(p.Functions)
	for i := range clean.Functions {
		if f := &clean.Functions[i]; !f.timesInRange() {
			f.Time, f.Threads, f.Overhead, f.Untimed = nil, nil, 0, "its times were out of range"
		}
	}
	c := &clean.Cost
	for _, figure := range []*float64{&c.Budget, &c.TimedCall, &c.CountedCall, &c.Calls, &c.Paused, &c.Share} {
		if !inRange(figure) {
			*figure = 0
		}
	}
	return &clean
}
