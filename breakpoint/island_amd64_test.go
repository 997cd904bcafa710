package breakpoint

import (
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

var tinyFunctions = []string{
	"\xc3", "\xc3", "\xf5\xc3", "\xff\xc0\xc3", "\x48\xff\xc3\xc3", // ret; after cmc, inc, inc
	"\xc3\x90", "\x48\xff\xc7\x11\xc2\xc3", // one with a byte of padding, and one that holds a jump
}

// generateRow returns a driver, and functions with no alignment that it calls once
// each: tiny ones between two that are long.
func generateRow(r *rand.Rand) (*program, []Site) {
	const count, first = 5, 0x40
	long := func() string {
		var code strings.Builder
		for range r.IntN(60) {
			if r.IntN(12) == 0 {
				code.WriteString("\x72\x03\x48\xff\xc2") // jc over an inc
			}
			code.WriteString(plainPieces[1+r.IntN(12)])
		}
		return code.String() + "\xf8\xc3" + strings.Repeat("\x90", r.IntN(2)*r.IntN(16))
	}
	p := &program{fakeModule: fakeModule{bytes: make([]byte, imageSize)}, start: linkBase}
	p.functions = []Range{{linkBase, linkBase + 5*count + 1}}
	var sites []Site
	for i, at := 0, first; i < count; i++ {
		code := tinyFunctions[r.IntN(len(tinyFunctions))]
		if i == 0 || i == count-1 {
			code = long()
		}
		copy(p.bytes[5*i:], append(binary.LittleEndian.AppendUint32([]byte{0xe8}, uint32(at-5*i-5)), 0xc3))
		site := Site{Addr: uint64(linkBase + at), Size: uint64(strings.LastIndexByte(code, 0xc3) + 1)}
		sites, p.functions = append(sites, site), append(p.functions, Range{site.Addr, site.Addr + site.Size})
		at += copy(p.bytes[at:], code)
	}
	return p, sites
}

// watchedImage calls written after each write.
type watchedImage struct {
	image
	written func()
}

func (m watchedImage) WriteAt(p []byte, addr int64) (int, error) {
	defer m.written()
	return m.image.WriteAt(p, addr)
}

// toggle installs and removes breakpoints at random. The program must be correct
// after each write, and the counts exact after each change.
func (p *program) toggle(t *testing.T, m *machine, r *rand.Rand, sites []Site, plans []*Plan) {
	state, img := randomState(r), image(slices.Clone(p.bytes))
	want := m.run(t, p.bytes, p.start, state)
	var all []*Breakpoint
	for n, plan := range plans {
		all = append(all, img.place(n, sites[n], plan))
	}
	var got machineState
	var counts [15]uint64
	memory := watchedImage{img, func() {
		if got = m.run(t, img, p.start, state); !sameBut(got, want) {
			t.Fatalf("got  %x\nwant %x", got, want)
		}
	}}
	set := func(n int, count uint64) {
		change := []func(Memory) error{all[n].Remove, all[n].Install}[count]
		if err := change(memory); err != nil {
			t.Fatal(err)
		}
		if counts[n] = count; [15]uint64(got.Counters[:15]) != counts {
			t.Fatalf("got counts %v, want %v", got.Counters, counts)
		}
	}
	for range 4 * len(all) {
		set(r.IntN(len(all)), r.Uint64N(2))
	}
	for _, n := range r.Perm(len(all)) {
		set(n, 0)
	}
	if !slices.Equal(img[:dataAt], p.bytes[:dataAt]) {
		t.Fatal("Remove did not restore the code")
	}
}

func TestTinyNeighboursComeAndGoInAnyOrder(t *testing.T) {
	m, seen := startMachine(t), map[string]int{}
	const seeds = 500
	for seed := range uint64(seeds) {
		r := rand.New(rand.NewPCG(seed, 0))
		p, all := generateRow(r)
		r.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
		planner := NewPlanner(p, Options{})
		planner.Plan(all[:r.IntN(2)*r.IntN(len(all))])
		var sites []Site
		var plans []*Plan
		for i, o := range planner.Plan(all) {
			kind, _ := describe(o)
			if seen[kind]++; o.Err == nil {
				sites, plans = append(sites, all[i]), append(plans, o.Plan)
				if o.Plan.edits[len(o.Plan.edits)-1].idle != nil {
					seen["shared"]++
				}
			}
		}
		func() {
			defer func() {
				if t.Failed() {
					t.Logf("seed %d, sites %v, code % x", seed, sites, p.bytes[:p.functions[len(all)].End-linkBase])
				}
			}()
			p.toggle(t, m, r, sites, plans)
		}()
	}
	if t.Log(seen); seen["short"] < seeds || seen["shared"] < seeds/10 {
		t.Errorf("the cases were lopsided: %v", seen)
	}
}

// A thread that stood on an island goes on from Patch.Entry, whether or not the patches stay.
func TestThreadsLeaveIslands(t *testing.T) {
	m, state := startMachine(t), machineState{}
	p := assembleProgram(t, "fn f; ret; end"+roomy)
	f, img := p.sites["f"], image(slices.Clone(p.bytes))
	b := img.place(0, f, NewPlanner(p, Options{}).Plan([]Site{f})[0].Plan)
	var entries []uint64
	for _, patch := range b.Patches {
		if patch.Entry == 0 {
			continue
		}
		entries = append(entries, patch.Entry-loadBias)
		if err := b.Install(img); err != nil {
			t.Fatal(err)
		}
		want := m.run(t, img, patch.Addr-loadBias, state)
		if got := m.run(t, img, patch.Entry-loadBias, state); got != want {
			t.Errorf("with the patches in:\ngot  %x\nwant %x", got, want)
		}
		if err := b.Remove(img); err != nil {
			t.Fatal(err)
		}
		if got := m.run(t, img, patch.Entry-loadBias, state); !sameBut(got, want) {
			t.Errorf("with the patches out:\ngot  %x\nwant %x", got, want)
		}
	}
	if want := []uint64{p.sites["h"].Addr, f.Addr}; !slices.Equal(entries, want) {
		t.Errorf("got islands for %x, want %x", entries, want)
	}
}

func TestTheModuleSaysWhereIslandsGo(t *testing.T) {
	p := assembleProgram(t, "fn f; inc %eax; ret; end"+roomy)
	sites := []Site{p.sites["f"]}
	if o := NewPlanner(struct{ Module }{p}, Options{}).Plan(sites)[0]; o.Err == nil {
		t.Error("a plain Module got an island")
	}
	p.noIslands = p.sites["h"].Addr
	if o := NewPlanner(p, Options{}).Plan(sites)[0]; o.Err == nil {
		t.Error("an island went where it may not")
	}
}
