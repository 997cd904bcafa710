package breakpoint

import (
	"bytes"
	"slices"
	"strings"
	"testing"
)

func FuzzDecode(f *testing.F) {
	for _, c := range ripPieces {
		f.Add([]byte(c.before + "\x01\x00\x00\x00" + c.after))
	}
	f.Add([]byte("\x62\xf3\x75\x48\x25\x15\x00\x00\x00\x00\x07"))
	f.Add(bytes.Repeat([]byte{0x66}, 40))
	f.Fuzz(func(t *testing.T, code []byte) {
		var in, again instruction
		if !in.measure(code, linkBase) {
			return
		}
		if !again.measure(code[:in.size], linkBase) || again != in || again.measure(code[:in.size-1], linkBase) {
			t.Fatalf("%+v does not depend on exactly its own bytes", in)
		}
		d := withBytes(&in, code)
		if d.isKnown() && !d.mayFault() && d.flow == flowFault {
			t.Fatal("a faulting instruction cannot fault")
		}
	})
}

// Whatever the bytes, plans must be placeable, reversible, and disjoint but for a shared entry.
func FuzzPlan(f *testing.F) {
	f.Add([]byte("\x90\x48\xff\xc0\x48\xff\xc3\x48\xff\xc9\x75\xf5\xc3\x90\xeb\xf1\xcc\xcc\xcc"), uint8(13), uint8(3), uint8(0))
	f.Add([]byte("\x48\x8d\x05\x02\x00\x00\x00\xff\xe0\xf7\xff\xff\xff\xe8\xee\xff\xff\xff"), uint8(9), uint8(0), uint8(9))
	for _, tiny := range []string{"\xc3", "\x89\xf8\xc3"} {
		for _, room := range []string{"\x48\xff\xc0", "\x48\xff\xc0\xc3\x90\x90\x90\x90\x90\x90\x90\x90\x90\x90\x90\x90"} {
			f.Add([]byte(tiny+strings.Repeat(room, 30)+"\xc3"), uint8(len(tiny)), uint8(0), uint8(0))
		}
	}
	f.Fuzz(func(t *testing.T, code []byte, split, third, flags uint8) {
		flag := func(bit int) bool { return flags>>bit&1 != 0 }
		middle := linkBase + uint64(split)
		m := &fakeModule{bytes: code, functions: []Range{{linkBase, middle}, {middle, middle + 200}}}
		planner := NewPlanner(m, Options{Trap: flag(0), Conservative: flag(1), AllowUnsafe: flag(2)})
		outcomes := planner.Plan([]Site{{Addr: linkBase, Size: uint64(split), NoFaults: flag(3)}, {Addr: middle, JumpOnly: flag(4)}})
		outcomes = append(outcomes, planner.Plan([]Site{{Addr: linkBase + uint64(third), Size: -uint64(flags), Parts: []Range{{middle, linkBase + uint64(flags)}}}})...)

		img := image(slices.Clone(code))
		placed, patched := map[*Plan]*Breakpoint{}, byteSet{}
		for _, o := range outcomes {
			if (o.Plan == nil) == (o.Err == nil) {
				t.Fatalf("got %+v", o)
			}
			if o.Err != nil || placed[o.Plan] != nil {
				continue
			}
			b, err := o.Plan.Place(loadBias, loadBias, loadBias+64)
			if err != nil {
				continue // it refers to something 2 GiB away
			}
			for _, p := range b.Patches {
				r := Range{p.Addr, p.Addr + uint64(len(p.New))}
				if patched.overlaps(r) && p.idle == nil {
					t.Fatalf("two patches at %#x", p.Addr)
				}
				patched.add(r)
			}
			if err := b.Install(img); err != nil {
				t.Fatal(err)
			}
			placed[o.Plan] = b
		}
		for _, b := range placed {
			if err := b.Remove(img); err != nil {
				t.Fatal(err)
			}
		}
		if !bytes.Equal(img, code) {
			t.Fatal("Remove did not restore the code")
		}
	})
}
