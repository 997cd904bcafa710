package instrument

import (
	"bytes"
	"errors"
	"strings"

	"github.com/peak-profiler/peak/internal/procfs"
)

// ErrShadowStack means that the space must be withdrawn from.
var ErrShadowStack = errors.New("it uses a hardware shadow stack, which peak's breakpoints would upset; " +
	"run it without glibc.cpu.hwcaps=SHSTK in GLIBC_TUNABLES")

// sync brings the breakpoints in line with the libraries that are loaded now.
func (s *Space) sync() error {
	s.stale, s.listed = false, false
	layout, err := s.layout()
	if err != nil {
		return err
	}
	s.findVDSO(layout)
	s.dropUnloaded(layout)
	return s.add(s.findModules(layout))
}

// add takes in new modules, and installs their breakpoints.
func (s *Space) add(added []*module) error {
	if len(added) == 0 {
		return nil
	}
	if status, _ := procfs.ReadStatus(s.anyThread()); strings.Contains(status.Field("x86_Thread_features"), "shstk") {
		return ErrShadowStack
	}
	var work []placement
	for _, m := range added {
		s.modules[m.key] = m
		work = append(work, m.placements()...)
	}
	for _, m := range added {
		work = append(work, s.resolvedIFuncs(m)...)
		s.Notify(Loaded{m.public()})
	}
	s.checkTimeable()
	err := s.place(work)
	if errors.Is(err, ErrBusy) {
		for _, m := range added {
			s.drop(m)
		}
		s.stale = true
		s.Loads.Retried++
		return err
	}
	s.Loads.Libraries += len(added)
	if err != nil {
		s.Loads.Partial++
	}
	return err
}

func (s *Space) dropUnloaded(layout procfs.Maps) {
	for key, m := range s.modules {
		now, ok := layout.At(key.base)
		if mapped := ok && now.File == key.file && now.Offset == key.base-now.Start; !mapped && !s.movedToAnonymous(m, layout) {
			s.drop(m)
		}
	}
}

// movedToAnonymous tells whether a program has copied a module's code in place, as for huge
// pages. The maps look the same when a compiler has taken the place of one that was unloaded.
func (s *Space) movedToAnonymous(m *module, layout procfs.Maps) bool {
	text := m.library.File.Text()
	if len(text) == 0 {
		return false
	}
	if code, ok := layout.At(m.bias + text[0].Start); !ok || !code.Exec || code.File.Inode != 0 {
		return false
	}
	for _, site := range m.sites {
		entry := site.Patches[len(site.Patches)-1]
		if now := s.read(entry.Addr, len(entry.New)); bytes.Equal(now, entry.New) || bytes.Equal(now, entry.Old) {
			return true
		}
	}
	if len(m.sites) > 0 {
		return false
	}
	stored := make([]byte, 64)
	n, _ := m.library.File.ReadAt(stored, int64(text[0].Start))
	return bytes.Equal(s.read(m.bias+text[0].Start, n), stored[:n])
}

func (s *Space) drop(m *module) {
	s.Notify(Unloaded{m.public()})
	delete(s.modules, m.key)
	defer s.stub.Changing()()
	if len(m.sites) > 0 {
		_ = s.stub.ForgetPatches(m.key.base, m.end())
	}
	for p := range m.sites {
		delete(s.traps, m.bias+p.Address)
	}
	for _, i := range m.arenas {
		s.arenas[i].release()
	}
	s.env.Catalog.Release(m.library)
}
