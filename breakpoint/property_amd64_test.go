package breakpoint

import (
	"encoding/binary"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"golang.org/x/sys/cpu"
)

// piece is generated code. If it has a field, that leads to a piece or to data.
type piece struct {
	before, after string
	field         int // its size
	to            int // a piece, or if negative an offset in the data
}

var plainPieces = []string{
	"\x90", "\xf9", "\xf5", "\x99", "\x96", // nop, stc, cmc, cltd, xchg
	"\x01\xd8", "\x11\xc2", "\x48\x29\xf3", "\x48\xff\xc7", // add, adc, sub, inc
	"\xf3\x0f\x1e\xfa",                             // endbr64
	"\x50\x5b",                                     // push, pop
	"\x48\x89\x44\x24\xf0", "\x48\x03\x54\x24\xf8", // to and from the red zone
	"\xbe\xeb\xfb\x74\xf9",                     // an immediate that looks like branches
	"\x48\xb8\xe9\xf4\xff\xff\xff\xff\xe0\x01", // and another
}

var ripPieces = []piece{
	{before: "\x48\x03\x05"}, {before: "\x48\x8d\x1d"}, {before: "\x89\x15"}, // add, lea, mov
	{before: "\x80\x3d", after: "\x40"}, {before: "\x81\x05", after: "\x01\x02\x03\x04"}, // cmpb, addl
	{before: "\x66\x0f\x70\x05", after: "\x1b"}, // pshufd
	{before: "\xc5\xf9\x70\x05", after: "\x4e"}, // vpshufd
}

// generate returns two functions, f and g, that branch about in themselves and
// into each other. Loops end because each backward branch uses up rcx.
// The driver calls both, and nothing else reaches either's entry from outside.
func generate(r *rand.Rand) *program {
	const driver, leaf = 0, 3
	pieces := []piece{{before: "\xe8", field: 4}, {before: "\xb1\x04\xe8", field: 4}, {before: "\xc3"},
		{before: "\x48\x33\x34\x24\xc3"}} // the leaf mixes its return address into rsi
	type function struct{ first, last int }
	var functions [2]function
	for i := range functions {
		functions[i].first = len(pieces) + 10*i + i
		functions[i].last = functions[i].first + r.IntN(10)
	}
	var starts []int
	for i, fn := range functions {
		for len(pieces) < fn.first {
			pieces = append(pieces, piece{})
		}
		pieces[driver+i].to = fn.first
		starts = append(starts, fn.first)
		for at := fn.first; at < fn.last; at++ {
			forward, back := at+1+r.IntN(fn.last-at), fn.first+r.IntN(min(at-fn.first, 2)+1)
			if other := functions[1]; i == 0 && other.last > other.first && r.IntN(3) == 0 {
				forward = other.first + 1 + r.IntN(min(other.last-other.first, 2))
			}
			pieces = append(pieces, randomPiece(r, forward, back, leaf))
		}
		pieces = append(pieces, piece{before: "\xc3"})
	}

	p := &program{fakeModule: fakeModule{bytes: make([]byte, imageSize)}, sites: map[string]Site{}, start: linkBase}
	offsets, at := make([]int, len(pieces)+1), 0
	for i, c := range pieces {
		if slices.Contains(starts, i) {
			at += copy(p.bytes[at:], []string{"", "\x90", "\x0f\x1f\x40\x00", "\xcc\xcc\xcc\xcc\xcc"}[r.IntN(4)])
		}
		offsets[i] = at
		at += copy(p.bytes[at:], c.before) + c.field
		at += copy(p.bytes[at:], c.after)
	}
	for i, c := range pieces {
		target, field := dataAt-c.to, offsets[i]+len(c.before)
		if c.to >= 0 {
			target = offsets[c.to]
		}
		distance := target - (field + c.field + len(c.after))
		if c.field == 1 && distance != int(int8(distance)) {
			return generate(r)
		}
		copy(p.bytes[field:field+c.field], binary.LittleEndian.AppendUint32(nil, uint32(distance)))
	}
	address := func(i int) uint64 { return uint64(linkBase + offsets[i]) }
	p.functions = []Range{{linkBase, address(leaf)}, {address(leaf), address(leaf) + 5}}
	for i, fn := range functions {
		bounds := Range{address(fn.first), address(fn.last) + 1}
		p.functions = append(p.functions, bounds)
		p.sites["fg"[i:i+1]] = Site{Addr: bounds.Start, Size: bounds.size() * r.Uint64N(2)}
	}
	return p
}

func randomPiece(r *rand.Rand, forward, back, leaf int) piece {
	condition := string([]byte{0x70 | byte(r.IntN(16))})
	const spend = "\xfe\xc9" // dec %cl; then jg
	switch r.IntN(16) {
	case 0:
		return piece{before: condition, field: 1, to: forward}
	case 1:
		return piece{before: "\x0f" + string([]byte{condition[0] + 0x10}), field: 4, to: forward}
	case 2:
		return []piece{{"\xeb", "", 1, forward}, {"\xe9", "", 4, forward}, {"\xe3", "", 1, forward}, {"\x67\xe3", "", 1, forward}}[r.IntN(4)]
	case 3, 4:
		return piece{before: spend + "\x7f", field: 1, to: back}
	case 5:
		return []piece{{spend + "\x0f\x8f", "", 4, back}, {spend + "\x7e\x02\xeb", "", 1, back}, {spend + "\x7e\x05\xe9", "", 4, back}}[r.IntN(3)]
	case 6:
		return piece{before: "\xe8", field: 4, to: leaf}
	case 7, 8:
		usable := len(ripPieces)
		if !cpu.X86.HasAVX {
			usable--
		}
		c := ripPieces[r.IntN(usable)]
		c.field, c.to = 4, -16*(1+r.IntN(6))
		return c
	}
	return piece{before: plainPieces[r.IntN(len(plainPieces))]}
}

func TestGeneratedProloguesRunTheSamePatched(t *testing.T) {
	m, seeds := startMachine(t), uint64(3000)
	if os.Getenv("TEST_LONG") != "" {
		seeds *= 30
	}
	seen := map[string]uint64{}
	for seed := range seeds {
		r := rand.New(rand.NewPCG(seed, 0))
		p, state := generate(r), randomState(r)
		state.Registers[1] = r.Uint64N(5)
		planner := NewPlanner(p, Options{Trap: r.IntN(5) == 0, Conservative: r.IntN(10) == 0})
		all := []Site{p.sites["f"], p.sites["g"]}
		r.Shuffle(2, func(i, j int) { all[i], all[j] = all[j], all[i] })
		planner.Plan(all[:r.IntN(2)])

		var sites []Site
		var plans []*Plan
		for i, o := range planner.Plan(all) {
			kind, _ := describe(o)
			if seen[kind]++; o.Err == nil {
				sites, plans = append(sites, all[i]), append(plans, o.Plan)
				seen["redirected"] += uint64(min(len(o.Plan.edits)-1, 1))
			}
		}
		func() {
			defer func() {
				if t.Failed() {
					t.Logf("seed %d, sites %v, code % x", seed, sites, p.bytes[:p.functions[3].End-linkBase])
				}
			}()
			p.check(t, m, state, sites, plans, []uint64{1, 1})
		}()
	}
	t.Log(seen)
	if seen["jump"] < seeds || seen["trap"] < seeds/10 || seen["redirected"] < seeds/10 || seen["short"] < seeds/100 || seen["declined"] > seeds/2 {
		t.Errorf("the cases were lopsided: %v", seen)
	}
}
