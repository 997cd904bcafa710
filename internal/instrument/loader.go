package instrument

import "github.com/peak-profiler/peak/internal/procfs"

// loaderIsMidway tells whether the loader has only announced a change, and will
// give notice again when that is made. It spares half the readings of the maps,
// which are most of what MPI's hundred plug-ins cost.
func (s *Space) loaderIsMidway() bool {
	const stateOffset, adding, deleting = 24, 1, 2 // in struct r_debug
	for _, m := range s.modules {
		if slot := m.library.File.DebugSlot; slot != 0 {
			// Only the program's own slot is filled in.
			if debug, _ := procfs.ReadWord(s.memory, m.bias+slot); debug != 0 {
				state, _ := procfs.ReadWord(s.memory, debug+stateOffset)
				return uint32(state) == adding || uint32(state) == deleting
			}
		}
	}
	return false
}
