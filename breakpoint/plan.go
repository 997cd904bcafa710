package breakpoint

import "slices"

// Plan is a breakpoint at link-time addresses. It never changes, and can be
// placed in any number of processes.
type Plan struct {
	kind     Kind
	mayFault bool // some displaced instruction can fault
	body     []byte
	links    []link
	edits    []edit // in install order, the entry last
	moves    []Move // To is an offset in body
}

// link is a field of the body that refers to the module.
type link struct {
	at       int // the field's offset
	next     int // the offset that a relative field counts from
	absolute bool
	handler  bool // it refers to that instead
	target   uint64
}

// edit is a patch that sends control to the handler or into the body.
type edit struct {
	addr  uint64
	old   []byte // all the displaced bytes, of which the patch covers the first
	form  editForm
	to    int    // an offset in the body; for a jump, 0 stands for the handler
	code  []byte // for writeCode
	entry uint64 // of an island: where its short jump is
	idle  []byte // if it is at a sharedEntry
}

// sharedEntry is the entry after a function of one byte. That byte becomes the
// opcode of a short jump, so this entry must start with the right displacement for
// as long as it is in, whether or not its own function has a breakpoint.
type sharedEntry struct {
	addr uint64
	idle []byte // a prefix, and a short jump that bypasses the handler
}

const shortJumpOpcode = 0xeb

type editForm uint8

const (
	writeJump editForm = iota
	writeTrap
	writeDisplacement // of a branch that stays in place
	writeCode         // the same in every process
)

// Kind says how calls reach the handler.
func (p *Plan) Kind() Kind { return p.kind }

// BodySize is the length of the Body of any Breakpoint placed from p.
func (p *Plan) BodySize() int { return len(p.body) }

// Place binds the plan to a process in which the module is loaded at bias,
// calls go to handler, and Body will be written at body. Both must be within
// a jump of the function: 2 GiB on x86-64, 128 MiB on arm64.
func (p *Plan) Place(bias, handler, body uint64) (*Breakpoint, error) {
	b := &Breakpoint{
		Body:    append([]byte(nil), p.body...),
		Patches: make([]Patch, len(p.edits)),
		tails:   make([][]byte, len(p.edits)),
		moves:   make([]Move, len(p.moves)),
	}
	for _, l := range p.links {
		if l.handler {
			l.target = handler - bias
		}
		if err := l.fill(b.Body, bias, body); err != nil {
			return nil, err
		}
	}
	for i, e := range p.edits {
		to := body + uint64(e.to)
		if e.to == 0 && e.form != writeDisplacement {
			to = handler
		}
		code := slices.Clone(e.code)
		if e.form != writeCode {
			var err error
			if code, err = e.encode(bias, to); err != nil {
				return nil, err
			}
		}
		b.Patches[i] = Patch{Addr: bias + e.addr, Old: append([]byte(nil), e.old[:len(code)]...), New: code, idle: e.idle}
		if e.entry != 0 {
			b.Patches[i].Entry = bias + e.entry
		}
		b.tails[i] = e.old[len(code):]
	}
	for i, m := range p.moves {
		b.moves[i] = Move{From: bias + m.From, To: body + m.To}
	}
	return b, nil
}
