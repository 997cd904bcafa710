package breakpoint

import (
	"errors"
	"fmt"
)

// batch holds what one call of Plan needs, so that none of it stays resident.
type batch struct {
	*Planner
	reader    reader
	scanner   scanner
	surveyor  surveyor
	assembler assembler
	known     map[[maxInstruction]byte]bool // answers of isKnown; prologues repeat
}

// function is a site while it is being planned.
type function struct {
	*batch
	Site
	extent  []Range
	limit   uint64 // the next function's entry
	found   findings
	scanned Range             // found has the rel32 branches into this
	sources []Range           // other functions that found covers
	surveys map[Range]*survey // by the first range of the function
}

// planAll plans sites, which lie in the text and have distinct addresses.
func (p *Planner) planAll(sites []Site) []Outcome {
	if len(sites) == 0 {
		return nil
	}
	b := &batch{Planner: p, reader: reader{module: p.module}, known: map[[maxInstruction]byte]bool{}}
	extents := make([][]Range, len(sites))
	patches := make([]Range, len(sites))
	code := make([]Range, 0, len(sites))
	for i, s := range sites {
		extents[i], patches[i] = p.extent(s), Range{s.Addr, s.Addr + jumpSize}
		code = append(code, extents[i]...)
	}
	found, err := b.scan(code, patches)

	outcomes := make([]Outcome, len(sites))
	for i, s := range sites {
		if outcomes[i].Err = err; err != nil {
			continue
		}
		text, _ := p.textAt(s.Addr)
		b.reader.read(patches[i].widened(shortReach, text)) // all that most plans need, in one read
		f := function{batch: b, Site: s, extent: extents[i], limit: p.nextEntry(s.Addr, text.End), found: found, scanned: patches[i]}
		outcomes[i].Plan, outcomes[i].Err = planEither(s, p.options, f.planAs)
	}
	return outcomes
}

// planAs plans one kind of breakpoint, and claims its bytes.
func (f *function) planAs(kind Kind) (*Plan, error) {
	entry, err := f.entryWindow(kind)
	if err != nil {
		return nil, err
	}
	l, err := f.layOut(entry)
	// A short branch with no room for a window of its own may fit into the entry's.
	for retry := err; retry != nil && errors.As(retry, new(stuckError)); {
		if entry.size() >= maxEntryWindow || !entry.last().fallsThrough() || f.growEntry(&entry, kind) != nil {
			break
		}
		if l, retry = f.layOut(entry); retry == nil {
			err = nil
		}
	}
	if err != nil {
		return nil, err
	}
	for _, w := range l.windows {
		f.claimed.add(w.Range)
	}
	for _, branch := range l.retargeted {
		f.claimed.add(branch.span())
	}
	return f.assemble(kind, l), nil
}

func (f *function) owns(addr uint64) bool {
	_, ok := rangeAt(f.extent, addr)
	return ok
}

// surveyOf surveys the function that around is, or is a part of.
func (f *function) surveyOf(around Range) *survey {
	extent := []Range{around}
	if f.owns(around.Start) {
		extent = f.extent
	}
	if f.surveys == nil {
		f.surveys = map[Range]*survey{}
	}
	if f.surveys[extent[0]] == nil {
		f.surveys[extent[0]] = f.survey(extent)
	}
	return f.surveys[extent[0]]
}

// place names an address for users.
func (f *function) place(addr uint64) string {
	switch {
	case addr == f.Addr:
		return "its entry"
	case f.extent[0].contains(addr):
		return fmt.Sprintf("offset %d", addr-f.Addr)
	}
	return fmt.Sprintf("%#x", addr)
}
