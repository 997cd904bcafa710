package instrument

import (
	"os"

	"github.com/peak-profiler/peak/internal/stub"
	"github.com/peak-profiler/peak/tracer"
)

// setPosts maps arenas at intervals below the stub, before the loader has run. It packs
// libraries without gaps, and where a jump is short, those in the middle would find no
// room within reach. Now they are packed between the posts. Failure is left to allocate.
func (s *Space) setPosts() {
	if s.started || posts == 0 {
		return
	}
	const size = 1 << 20
	_ = s.borrow(func(_ int, call tracer.Caller) (err error) {
		a := stub.Arena{Address: s.stub.Scratch() &^ uint64(os.Getpagesize()-1), Size: size}
		for range posts {
			if a.Address, err = mapCode(call, a.Address-(reach-size), size); err != nil {
				return err
			}
			if err := s.stub.AddArena(a); err != nil {
				return err
			}
			s.arenas = append(s.arenas, arena{Arena: a})
		}
		return nil
	})
}
