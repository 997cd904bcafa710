package report

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// Open reads runs and merges them. A path is a run folder, of which the newest
// run is taken, or one run's subfolder, or one part. The runs may still be
// going on. The warnings tell of older runs and of parts that could not be
// read; it is an error only if none of a path's parts could be.
func Open(paths ...string) (p *Profile, warnings []string, err error) {
	if len(paths) == 0 {
		return nil, nil, errors.New("no run folder is named")
	}
	r := reader{seen: map[partKey]bool{}}
	for _, path := range paths {
		parts, err := r.findParts(path)
		if err == nil {
			err = r.readParts(parts)
		}
		if err != nil {
			return nil, r.warnings, err
		}
	}
	p = r.result()
	if r.unread > 0 {
		p.Complete = false
		p.Notes = append(p.Notes, fmt.Sprintf("The figures leave out %s that could not be read.", plural(r.unread, "part")))
	}
	return p, r.warnings, nil
}

type reader struct {
	merger
	seen     map[partKey]bool // so that a part named twice counts once
	unread   int
	warnings []string
}

type partKey struct {
	runID, host string
	rank, pid   int
}

func (r *reader) readParts(paths []string) error {
	const mostWarnings = 10
	var failures []error
	for _, path := range paths {
		p, err := readPart(path)
		if err != nil {
			failures = append(failures, err)
		} else if key := (partKey{p.RunID, p.Host, p.Rank, p.PID}); !r.seen[key] {
			r.seen[key] = true
			r.add(p)
		}
	}
	if len(failures) == len(paths) {
		return failures[0]
	}
	for _, err := range failures[:min(len(failures), mostWarnings)] {
		r.warnings = append(r.warnings, err.Error())
	}
	r.unread += len(failures)
	return nil
}

// findParts returns at least one path, or an error.
func (r *reader) findParts(path string) ([]string, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the run: %w", err)
	}
	if !info.IsDir() {
		return []string{path}, nil
	}
	if parts, err := children(path, partPrefix, partSuffix); err != nil || len(parts) > 0 {
		return parts, err
	}
	runs, err := findRuns(path)
	if err != nil {
		return nil, err
	}
	if len(runs) == 0 {
		return nil, fmt.Errorf("%s holds no profile; name the folder that peak run printed or was given with -o, once it has a checkpoint", path)
	}
	newest := slices.MaxFunc(runs, func(a, b run) int {
		return cmp.Or(a.started.Compare(b.started), strings.Compare(a.dir, b.dir))
	})
	if len(runs) > 1 {
		r.warnings = append(r.warnings, fmt.Sprintf("%s holds %d runs; this is the newest, %s. Name another's subfolder to read that, or several to add them up",
			path, len(runs), filepath.Base(newest.dir)))
	}
	return newest.parts, newest.unreadable
}

type run struct {
	dir        string
	parts      []string
	started    time.Time
	unreadable error
}

func findRuns(folder string) ([]run, error) {
	dirs, err := children(folder, runPrefix, "")
	if err != nil {
		return nil, err
	}
	var runs []run
	for _, dir := range dirs {
		info, err := os.Stat(dir)
		if err != nil || !info.IsDir() {
			continue
		}
		// Copying changes file times, so they date only a run that cannot be
		// read. If that is the newest, it must not give way to an older one.
		found := run{dir: dir, started: info.ModTime()}
		found.parts, found.unreadable = children(dir, partPrefix, partSuffix)
		for _, part := range found.parts {
			if started, ok := readStart(part); ok {
				found.started = started
				break
			}
		}
		if len(found.parts) > 0 || found.unreadable != nil {
			runs = append(runs, found)
		}
	}
	return runs, nil
}

func children(dir, prefix, suffix string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, fmt.Errorf("cannot read the run: %w", err)
	}
	var paths []string
	for _, entry := range entries {
		if name := entry.Name(); strings.HasPrefix(name, prefix) && strings.HasSuffix(name, suffix) {
			paths = append(paths, filepath.Join(dir, name))
		}
	}
	return paths, nil
}
