// Package a64 decodes as much of arm64's instructions as moving them takes.
// It builds on any architecture.
package a64

// Size is the length of every instruction.
const Size = 4

// An Instruction is a word of code and its address.
type Instruction struct {
	Word uint32
	Addr uint64
}

// A Kind says how an instruction depends on its address, or leaves the straight path.
type Kind int

// The kinds.
const (
	Plain        Kind = iota
	Address           // adr
	PageAddress       // adrp
	Literal           // ldr, ldrsw or prfm of a label
	Jump              // b
	Call              // bl
	Condition         // b.cond, cbz, tbz and the like
	IndirectCall      // blr
	IndirectJump      // br
	Return
	Exception // svc, brk, udf
	Pinned    // it signs with its own address, or is a call that cannot be rewritten
)

// An encoding has a signed offset of so many bits, from bit shift on.
type encoding struct {
	mask, value uint32
	kind        Kind
	shift, bits uint
}

// The first match counts.
var encodings = [...]encoding{
	{0x9f000000, 0x10000000, Address, 5, 19},
	{0x9f000000, 0x90000000, PageAddress, 5, 19},
	{0x3b000000, 0x18000000, Literal, 5, 19},
	{0xfc000000, 0x14000000, Jump, 0, 26},
	{0xfc000000, 0x94000000, Call, 0, 26},
	{0xff000000, 0x54000000, Condition, 5, 19}, // b.cond, bc.cond
	{0x7e000000, 0x34000000, Condition, 5, 19}, // cbz, cbnz
	{0x7e000000, 0x36000000, Condition, 5, 14}, // tbz, tbnz
	{0x7e000000, 0x74000000, Condition, 5, 9},  // cbgt and the like
	{0xffffffff, 0xd63f03c0, Pinned, 0, 0},     // blr x30
	{0xfffffc1f, 0xd63f0000, IndirectCall, 0, 0},
	{0xfee00000, 0xd6200000, Pinned, 0, 0}, // blraa, blrab
	{0xfee00000, 0xd6000000, IndirectJump, 0, 0},
	{0xfe000000, 0xd6000000, Return, 0, 0},
	{0xff000000, 0xd4000000, Exception, 0, 0},
	{0xffff0000, 0x00000000, Exception, 0, 0}, // udf
	{0xfffffbff, 0xdac1a3fe, Pinned, 0, 0},    // paciasppc, pacibsppc
	{0xffffffff, 0xd50324ff, Pinned, 0, 0},    // pacm
}

func (in Instruction) encoding() encoding {
	for i := range encodings {
		if in.Word&encodings[i].mask == encodings[i].value {
			return encodings[i]
		}
	}
	return encoding{}
}

// Kind returns the instruction's kind.
func (in Instruction) Kind() Kind { return in.encoding().kind }

// Target returns the address that the instruction names, if it does.
func (in Instruction) Target() (target uint64, ok bool) {
	e := in.encoding()
	offset := uint64(int64(in.Word>>e.shift)<<(64-e.bits)>>(64-e.bits)) * Size
	switch low := uint64(in.Word >> 29 & 3); e.kind {
	case Address:
		return in.Addr + offset + low, true
	case PageAddress:
		return in.Addr&^(pageSize-1) + (offset+low)*pageSize, true
	}
	return in.Addr + offset, e.bits > 0
}

// Branch returns where a jump or a conditional branch leads.
func (in Instruction) Branch() (target uint64, ok bool) {
	const groupMask, group = 0x1c000000, 0x14000000
	if in.Word&groupMask != group {
		return 0, false
	}
	if kind := in.Kind(); kind != Jump && kind != Condition {
		return 0, false
	}
	return in.Target()
}

// FallsThrough tells whether the next instruction may run next, or after a call has returned.
func (in Instruction) FallsThrough() bool {
	kind := in.Kind()
	return kind != Jump && kind != IndirectJump && kind != Return
}

// Signs tells whether it is paciasp or pacibsp, which sign the return address.
func (in Instruction) Signs() bool { return in.Word&^0x40 == 0xd503233f }

// IsLandingPad tells whether BTI lets an indirect branch land here.
func (in Instruction) IsLandingPad() bool {
	const bti, targets = 0xd503241f, 0xc0
	return in.Word&^targets == bti && in.Word != bti || in.Signs()
}

// Companions is the number of instructions that must follow it directly.
func (in Instruction) Companions() int {
	switch {
	case in.Word&0xfffffc00 == 0x0420bc00, in.Word&0xff3ee000 == 0x04102000: // movprfx
		return 1
	case in.Word&0xfb200c00 == 0x19000400: // the three steps of cpy and set
		return 2
	}
	return 0
}

// MayFault tells whether it reaches memory other than the stack, the module, and
// the goroutine that x28 points to.
func (in Instruction) MayFault() bool {
	const goroutine = 28
	switch base := in.Word >> 5 & 31; {
	case in.Word&0x9e000000 == 0x84000000, in.Word&0x3b200c00 == 0x38200800: // SVE's accesses; an index
		return true
	case in.Word&0x0a000000 == 0x08000000:
		return in.Kind() != Literal && base != stackPointer && base != goroutine
	}
	return false
}
