package breakpoint

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/peak-profiler/peak/breakpoint/internal/a64"
)

// function is a site while it is being planned.
type function struct {
	*Planner
	Site
	reader *reader
	extent []Range
}

// planAll plans sites, which lie in the text and have distinct addresses.
func (p *Planner) planAll(sites []Site) []Outcome {
	outcomes, rd := make([]Outcome, len(sites)), &reader{module: p.module}
	for i, s := range sites {
		f := function{p, s, rd, p.extent(s)}
		outcomes[i].Plan, outcomes[i].Err = f.planAs(p.kindFor(s))
	}
	return outcomes
}

func (f *function) instructionAt(addr uint64) (a64.Instruction, error) {
	code := f.reader.read(Range{addr, addr + a64.Size})
	if len(code) < a64.Size {
		return a64.Instruction{}, errUnreadable(addr)
	}
	return a64.Instruction{Word: binary.LittleEndian.Uint32(code), Addr: addr}, nil
}

// planAs plans one kind of breakpoint, and claims its bytes.
func (f *function) planAs(kind Kind) (*Plan, error) {
	entry, patched, err := f.entry(kind)
	if err != nil {
		return nil, err
	}
	loops, err := f.loopsInto(Range{f.Addr, patched.Addr + a64.Size})
	if err != nil {
		return nil, err
	}
	loops = slices.DeleteFunc(loops, func(in a64.Instruction) bool { return slices.Contains(entry, in) })
	taken := slices.Concat(entry, loops)
	for i, in := range taken {
		switch {
		case f.claimed.overlaps(span(in)), in.Addr != f.Addr && f.isEntry(in.Addr):
			return nil, errors.New("the breakpoint of another function needs the same bytes")
		case i >= len(entry) && f.options.Conservative:
			return nil, fmt.Errorf("its loop from %#x back to its entry is left alone by the conservative policy, and would be counted as calls", in.Addr)
		}
	}
	for _, in := range taken {
		f.claimed.add(span(in))
	}
	return assemble(kind, entry, patched, loops), nil
}

func span(in a64.Instruction) Range { return Range{in.Addr, in.Addr + a64.Size} }

// isEntry says whether another function starts at addr, which may be asked for later.
func (f *function) isEntry(addr uint64) bool {
	return f.nextEntry(addr-1, addr+1) == addr && !slices.ContainsFunc(f.extent, func(own Range) bool { return own.Start == addr })
}

// entry returns the instructions that move to the body, and the one of them that is
// overwritten. A landing pad must stay, or BTI would fault indirect calls; a trap is exempt.
func (f *function) entry(kind Kind) (entry []a64.Instruction, patched a64.Instruction, err error) {
	if f.Addr%a64.Size != 0 {
		return nil, patched, errors.New("its address is not that of an instruction")
	}
	for count := 1; len(entry) < count; {
		in, err := f.instructionAt(f.Addr + a64.Size*uint64(len(entry)))
		if err == nil {
			err = f.checkMovable(in, kind)
		}
		if err != nil {
			return nil, patched, err
		}
		entry = append(entry, in)
		switch {
		case len(entry) == 1 && kind == Jump && in.IsLandingPad():
			count++
		case patched == a64.Instruction{}:
			patched, count = in, count+in.Companions()
		}
	}
	return entry, patched, nil
}

func (f *function) checkMovable(in a64.Instruction, kind Kind) error {
	switch k := in.Kind(); {
	case in.Addr >= f.extent[0].End:
		return errors.New("it ends before any instruction that a jump could replace")
	case k == a64.Exception, k == a64.Pinned:
		return errors.New("its first instruction enters the kernel or depends on its address, so it cannot be moved")
	case f.NoFaults && in.MayFault():
		return errors.New("its first instruction can fault, which its runtime would not survive if it were moved")
	case f.options.Conservative && kind == Jump && k >= a64.Jump && k <= a64.IndirectJump:
		return errors.New("it starts with a call or a branch, which the conservative policy does not move")
	}
	return nil
}
