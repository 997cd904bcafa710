package breakpoint

import (
	"errors"
	"slices"
	"testing"
)

// spyMemory records the addresses written to an image.
type spyMemory struct {
	image
	writes []uint64
}

func (m *spyMemory) WriteAt(p []byte, addr int64) (int, error) {
	m.writes = append(m.writes, uint64(addr))
	return m.image.WriteAt(p, addr)
}

// loopingPlan has two patches: five of the entry's eight displaced bytes, and
// the displacement at offset 10.
func loopingPlan() (*Plan, *spyMemory) {
	code := []byte("\x90\x48\x8b\x05\x00\x01\x00\x00\x0f\x85\xf3\xff\xff\xff\xc3") // nop; 1: mov; jne 1b; ret
	site := Site{Addr: linkBase, Size: uint64(len(code))}
	return NewPlanner(&fakeModule{bytes: code}, Options{}).Plan([]Site{site})[0].Plan, &spyMemory{image: slices.Clone(code)}
}

func TestInstallAndRemoveAreOrderedAndIdempotent(t *testing.T) {
	plan, m := loopingPlan()
	b := must(plan.Place(loadBias, loadBias, loadBias+64))
	if err := errors.Join(b.Remove(m), b.Install(m), b.Install(m), b.Remove(m), b.Remove(m)); err != nil {
		t.Fatal(err)
	}
	const entry = loadBias + linkBase
	if want := []uint64{entry + 10, entry, entry, entry + 10}; !slices.Equal(m.writes, want) {
		t.Errorf("wrote at %x, want %x", m.writes, want)
	}
}

func TestChangedCodeIsLeftAlone(t *testing.T) {
	for _, c := range []struct {
		installed bool
		offset    int
	}{{false, 0}, {false, 7}, {false, 11}, {true, 0}, {true, 11}} {
		plan, m := loopingPlan()
		b := must(plan.Place(loadBias, loadBias, loadBias+64))
		change := b.Install
		if c.installed {
			if change = b.Remove; b.Install(m.image) != nil {
				t.Fatal("cannot install")
			}
		}
		m.image[c.offset] = 0xcc
		if err := change(m); !errors.Is(err, ErrChanged) || len(m.writes) > 0 {
			t.Errorf("%+v: got %v and writes at %x", c, err, m.writes)
		}
	}
}

func TestPlaceRefusesDistantCode(t *testing.T) {
	plan, _ := loopingPlan()
	const near, far = loadBias, loadBias + 3<<30
	for _, at := range [][2]uint64{{near, far}, {far, near}} {
		if _, err := plan.Place(loadBias, at[0], at[1]); err == nil {
			t.Errorf("handler and body at %x were accepted", at)
		}
	}
}
