package instrument

import (
	"errors"
	"os"

	"github.com/peak-profiler/peak/internal/procfs"
	"github.com/peak-profiler/peak/tracer"
)

// anyThread picks a thread to reach /proc through: the one least likely to end
// meanwhile, and not a vfork child, which may have exec'd by now.
func (s *Space) anyThread() int {
	tid, own := s.pid, false
	for th := range s.threads {
		switch ours := th.Process() == s.pid; {
		case th.ID() == s.pid && !th.Ending():
			return s.pid
		case th.Ending():
		case ours && (!own || th.ID() < tid), !own:
			tid, own = th.ID(), ours
		}
	}
	return tid
}

func (s *Space) patchable() bool { return s.measures && !s.leaving && len(s.threads) > 0 }

// Layout returns the mappings of a space that can still be patched.
func (s *Space) Layout() (procfs.Maps, error) {
	if !s.patchable() {
		return nil, tracer.ErrGone
	}
	return s.layout()
}

func (s *Space) layout() (procfs.Maps, error) {
	layout, err := procfs.ReadMaps(s.anyThread())
	if errors.Is(err, os.ErrPermission) {
		if status, _ := procfs.ReadStatus(s.anyThread()); status.Field("VmSize") != "" {
			return nil, errors.New("it has made itself undumpable, which hides the libraries that it loads from then on")
		}
	}
	for th := range s.threads {
		if len(layout) == 0 && th.Process() == s.pid {
			layout, _ = procfs.ReadMaps(th.ID())
		}
	}
	if len(layout) == 0 {
		return nil, tracer.ErrGone
	}
	return layout, nil
}

func (s *Space) open() (err error) {
	if s.memory == nil {
		s.memory, err = procfs.OpenMemory(s.anyThread())
	}
	return err
}

// read returns as much as can be read.
func (s *Space) read(address uint64, size int) []byte {
	data := make([]byte, size)
	n, _ := s.memory.ReadAt(data, int64(address))
	return data[:n]
}
