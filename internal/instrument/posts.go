package instrument

import (
	"os"

	"github.com/peak-profiler/peak/internal/stub"
	"github.com/peak-profiler/peak/tracer"
)

const postSize = 1 << 20

// postByLoader maps an arena right below the loader, before the stub takes all within its reach.
func (s *Space) postByLoader(call tracer.Caller) stub.Arena {
	if !s.started && posts > 0 {
		if address, err := mapCode(call, 0, postSize); err == nil {
			return stub.Arena{Address: address, Size: postSize}
		}
	}
	return stub.Arena{}
}

func (s *Space) addPost(a stub.Arena) error {
	err := s.stub.AddArena(a)
	if err == nil {
		s.arenas = append(s.arenas, arena{Arena: a})
	}
	return err
}

// setPosts maps arenas at intervals below the stub, before the loader has run. It packs
// libraries without gaps, and where a jump is short, those in the middle would find no
// room within reach. Now they are packed between the posts. Failure is left to allocate.
func (s *Space) setPosts() {
	if s.started || posts == 0 {
		return
	}
	_ = s.borrow(func(_ int, call tracer.Caller) (err error) {
		a := stub.Arena{Address: s.stub.Scratch() &^ uint64(os.Getpagesize()-1), Size: postSize}
		for range posts {
			if a.Address, err = mapCode(call, a.Address-(reach-postSize), postSize); err != nil {
				return err
			}
			if err := s.addPost(a); err != nil {
				return err
			}
		}
		return nil
	})
}
