package harness

import (
	"bytes"
	"io"
	"os"
	"sync"
	"time"
)

// A stream collects a process's output, so that the process never blocks on it.
type stream struct {
	mu      sync.Mutex
	data    []byte
	cursor  int // what lies before it has been awaited
	closed  bool
	changed chan struct{}
}

func follow(f *os.File) *stream {
	s := &stream{changed: make(chan struct{}, 1)}
	go func() {
		defer closeAll(f)
		buf := make([]byte, 16<<10)
		for err := error(nil); err == nil; {
			var n int
			n, err = f.Read(buf)
			s.mu.Lock()
			s.data, s.closed = append(s.data, buf[:n]...), err != nil
			s.mu.Unlock()
			select {
			case s.changed <- struct{}{}:
			default:
			}
		}
	}()
	return s
}

func (s *stream) String() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return string(s.data)
}

// next returns the rest of the next whole line that holds text.
func (s *stream) next(text string) (rest string, err error) {
	err = s.until(func() bool {
		_, after, found := bytes.Cut(s.data[s.cursor:], []byte(text))
		line, unread, whole := bytes.Cut(after, []byte("\n"))
		if found && whole {
			rest, s.cursor = string(line), len(s.data)-len(unread)
		}
		return found && whole
	})
	return rest, err
}

func (s *stream) drain() error {
	return s.until(func() bool { return s.closed })
}

// until calls reached, under the lock, after each change.
func (s *stream) until(reached func() bool) error {
	deadline := time.After(Patience())
	for {
		s.mu.Lock()
		done, closed := reached(), s.closed
		s.mu.Unlock()
		if done {
			return nil
		}
		if closed {
			return io.ErrUnexpectedEOF
		}
		select {
		case <-s.changed:
		case <-deadline:
			return os.ErrDeadlineExceeded
		}
	}
}
