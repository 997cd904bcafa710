package instrument

import (
	"errors"
	"time"

	"github.com/peak-profiler/peak/internal/stub"
)

// LoadCounts tell how the loader's notices were dealt with.
type LoadCounts struct {
	Notices, Served, Retried, Partial, Libraries, MostWaiting int
}

// Add adds those of another space.
func (l *LoadCounts) Add(other LoadCounts) {
	*l = LoadCounts{l.Notices + other.Notices, l.Served + other.Served, l.Retried + other.Retried,
		l.Partial + other.Partial, l.Libraries + other.Libraries, max(l.MostWaiting, other.MostWaiting)}
}

// Serve answers the threads that are waiting for the supervisor.
func (s *Space) Serve() (err error) {
	if !s.measures {
		return nil
	}
	if s.stale || s.polls && time.Since(s.polled) > 100*time.Millisecond {
		s.polled, err = time.Now(), s.sync()
	}
	requests, rung := s.stub.Requests()
	if rung {
		s.TakeEvents()
	}
	s.Loads.MostWaiting = max(s.Loads.MostWaiting, len(requests))
	for _, r := range requests {
		start, paused := time.Now(), s.Paused
		switch r.Kind {
		case stub.LibrariesChanged:
			served := s.whenFree(s.loaderChanged)
			if s.Loads.Notices++; served == nil {
				s.Loads.Served++
			}
			err = errors.Join(err, served)
		case stub.ResolverReturned:
			err = errors.Join(err, s.whenFree(func() error { return s.resolved(r.Subject, r.Result) }))
		case stub.SourceAsks:
			s.Notify(Asked{r.Source, r.Subject, r.Result})
		}
		if !s.measures { // it has ended meanwhile
			return err
		}
		s.Paused = paused + time.Since(start)
		r.Answer()
	}
	return err
}
