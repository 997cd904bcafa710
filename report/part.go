package report

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/peak-profiler/peak/internal/quickjson"
	"github.com/peak-profiler/peak/internal/runfiles"
)

// partFormat numbers the layout of a part file. New fields need no new number,
// since readers pass over those they do not know.
const partFormat = 1

// Limits on what a reader takes.
const (
	maxPartBytes   = 256 << 20
	maxPartObjects = 4 << 20 // bounds memory: "{}," is 3 bytes on disk and 200 as a Function
	maxHeadBytes   = 8 << 20 // before "started", where the command line is
	maxRanks       = 1 << 22
	maxSeconds     = 1e30 // beyond any counter, and sums of such stay finite
)

// partFile is what a part holds: one Profile.
type partFile struct {
	Format int `json:"format"`
	Profile
}

func encodePart(w io.Writer, p *Profile) error {
	return json.NewEncoder(w).Encode(&partFile{partFormat, *p})
}

// readPart uses text as its memory.
func readPart(path string, text *bytes.Buffer) (*Profile, error) {
	f, size, err := runfiles.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }() // only read
	if size > maxPartBytes {
		return nil, fmt.Errorf("%s is over %d MiB, the limit for one part of a run", path, maxPartBytes>>20)
	}
	text.Grow(int(size))
	data := text.AvailableBuffer()[:size]
	if _, err := io.ReadFull(f, data); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	p, err := decodePart(data)
	if err != nil {
		return nil, fmt.Errorf("%s %w", path, err)
	}
	return p, nil
}

// decodePart returns errors that read on from the file's name.
func decodePart(data []byte) (*Profile, error) {
	if bytes.Count(data, []byte("{")) > maxPartObjects {
		return nil, fmt.Errorf("has over %d entries, the limit for one part of a run", maxPartObjects)
	}
	part := new(partFile)
	err := quickjson.Unmarshal(data, part) // goes on past a field whose type has changed
	if part.Format > partFormat {
		return nil, fmt.Errorf("has format %d, and this peak reads up to %d; read it with a newer peak", part.Format, partFormat)
	}
	if err == nil && part.Format != partFormat {
		err = errors.New("it has no format number")
	}
	if err == nil {
		err = part.check()
	}
	if err != nil {
		return nil, fmt.Errorf("is damaged, or no part of a run folder: %w", err)
	}
	return &part.Profile, nil
}

// check refuses what no supervisor writes, and what would upset sums.
func (p *Profile) check() error {
	if p.RunID == "" {
		return errors.New("it has no run_id")
	}
	if len(p.Parts) > 0 && p.Ranks > maxRanks {
		return fmt.Errorf("it has %d ranks", p.Ranks)
	}
	for _, part := range p.parts() {
		if part.Rank < 0 || part.Rank >= max(part.Ranks, 1) || part.Ranks > maxRanks || part.RunID != p.RunID {
			return fmt.Errorf("rank %d of %d in run %q is out of place", part.Rank, part.Ranks, part.RunID)
		}
		if !inRange(&part.Elapsed) {
			return errors.New("its elapsed time is out of range")
		}
	}
	if !p.Samples.valid() {
		return errors.New("its samples do not fit together")
	}
	if !p.OpenMP.sound() {
		return errors.New("its OpenMP regions are out of range")
	}
	if !p.CallPaths.sound() {
		return errors.New("its call paths do not fit together")
	}
	if !p.MPI.valid() {
		return errors.New("a rank or time of its MPI calls is out of range")
	}
	if !p.GPU.valid() {
		return errors.New("a figure of its GPU work is out of range")
	}
	c := &p.Cost
	if !inRange(&p.Elapsed, &c.Budget, &c.TimedCall, &c.CountedCall, &c.Calls, &c.Paused, &c.Sampling, &c.Share) {
		return errors.New("its elapsed time or cost is out of range")
	}
	for i := range p.Functions {
		if f := &p.Functions[i]; f.Name == "" {
			return errors.New("a function has no name")
		} else if !f.timesInRange() {
			return fmt.Errorf("a time of %.80q is out of range", f.Name)
		}
	}
	return nil
}

func (f *Function) timesInRange() bool {
	for i := range f.Threads {
		if !inRange(&f.Threads[i].Total, &f.Threads[i].Exclusive) {
			return false
		}
	}
	t := f.Time
	return inRange(&f.Overhead) && f.Spread.inRange() &&
		(t == nil || inRange(&t.Total, &t.Exclusive, t.CallMax, t.CallMin, &t.ThreadMax, &t.ThreadMin, t.Error))
}

// inRange is false for NaN too.
func inRange(times ...*float64) bool {
	for _, t := range times {
		if t != nil && (*t != *t || *t > maxSeconds || *t < -maxSeconds) {
			return false
		}
	}
	return true
}

// readStart reads no more of a part than it takes to find when its run started.
func readStart(path string) (started time.Time, ok bool) {
	f, _, err := runfiles.Open(path)
	if err != nil {
		return started, false
	}
	defer func() { _ = f.Close() }() // only read
	decoder := json.NewDecoder(io.LimitReader(f, maxHeadBytes))
	if token, _ := decoder.Token(); token != json.Delim('{') {
		return started, false
	}
	for {
		key, err := decoder.Token()
		if key == "started" {
			err = decoder.Decode(&started)
			return started, err == nil
		}
		if err != nil || decoder.Decode(new(json.RawMessage)) != nil {
			return started, false
		}
	}
}
