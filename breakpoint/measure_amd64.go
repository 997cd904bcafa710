package breakpoint

import "encoding/binary"

const maxInstruction = 15

// instruction is the layout of one instruction. Offsets count from its first byte.
type instruction struct {
	addr     uint64
	target   uint64 // of the PC-relative field, if relSize is not 0
	opcode   uint16
	flow     flow
	size     uint8
	opcodeAt uint8 // the end of the legacy and REX prefixes
	modRMAt  uint8 // 0 without ModRM
	immAt    uint8 // size without an immediate
	relAt    uint8
	relSize  uint8
	rex      byte // W, R, X and B, from whichever prefix has them
	prefixes prefixSet
}

type prefixSet uint8

const (
	operandSize prefixSet = 1 << iota
	addressSize
	threadSegment // fs or gs
	lockOrRepeat
)

const (
	rexB = 1 << iota
	rexX
	_
	rexW
)

func (in *instruction) end() uint64 { return in.addr + uint64(in.size) }

func (in *instruction) span() Range { return Range{in.addr, in.end()} }

// isBranch says whether in is a direct jump or call.
func (in *instruction) isBranch() bool { return flowCondition <= in.flow && in.flow <= flowCall }

func (in *instruction) isCall() bool { return in.flow == flowCall || in.flow == flowIndirectCall }

// fallsThrough says whether the next instruction can run straight after in.
func (in *instruction) fallsThrough() bool {
	return in.flow != flowJump && in.flow != flowIndirectJump && in.flow != flowReturn && !in.isCall()
}

// isPadding says whether in is a nop or an int3.
func (in *instruction) isPadding() bool {
	isNop := in.opcode == 0x90 && in.rex&rexB == 0 || in.opcode == map0F|0x1f
	return isNop && in.prefixes&lockOrRepeat == 0 || in.opcode == 0xcc
}

// measure finds the layout of the instruction that starts code, from its
// encoding alone: it does not check that the opcode exists. It is some thirty
// times faster than x86asm, so whole functions are walked with it.
func (in *instruction) measure(code []byte, addr uint64) bool {
	// Room for the longest parse spares a length check at every step.
	const room = 2 * maxInstruction
	available := min(len(code), maxInstruction)
	if len(code) < room {
		var padded [room]byte
		copy(padded[:], code)
		code = padded[:]
	}
	*in = instruction{addr: addr}

	form, at := in.readOpcode(code)
	var modRM byte
	switch form {
	case 'm', 'B', 'Z', 'g', 'G':
		modRM = code[at]
		at = in.readModRM(code, at)
	}
	immediate, ok := in.immediateSize(form, modRM)
	size := at + immediate
	if !ok || size > available {
		return false
	}
	in.immAt, in.size, in.flow = uint8(at), uint8(size), flowOf(in.opcode, modRM)

	if form == 'r' || form == 'R' || in.opcode == 0xc7 && modRM == 0xf8 {
		if in.isNarrow() { // Intel and AMD differ on these
			return false
		}
		in.relAt, in.relSize = in.immAt, uint8(immediate)
	} else if in.relSize != 0 && in.prefixes&addressSize != 0 { // relative to eip
		return false
	}
	switch in.relSize {
	case 1:
		in.target = in.end() + uint64(int8(code[in.relAt]))
	case 4:
		in.target = in.end() + signed32(code[in.relAt:])
	}
	return true
}

// readOpcode reads the prefixes and the opcode, and returns its form and its end.
func (in *instruction) readOpcode(code []byte) (form byte, at int) {
	for ; at < maxInstruction && oneByteForms[code[at]] == 'p'; at++ {
		switch code[at] {
		case 0x66:
			in.prefixes |= operandSize
		case 0x67:
			in.prefixes |= addressSize
		case 0x64, 0x65:
			in.prefixes |= threadSegment
		case 0xf0, 0xf2, 0xf3:
			in.prefixes |= lockOrRepeat
		}
	}
	if code[at]&0xf0 == 0x40 {
		in.rex = code[at]
		at++
	}
	in.opcodeAt = uint8(at)
	first, second := code[at], code[at+1]
	switch form = oneByteForms[first]; {
	case form == 'V', first == 0x8f && second&0x1f >= 8:
		return in.readVectorOpcode(code, at)
	case form != '0':
		in.opcode = uint16(first)
		return form, at + 1
	case second == 0x38:
		in.opcode = map0F38 | uint16(code[at+2])
		return 'm', at + 3
	case second == 0x3a:
		in.opcode = map0F3A | uint16(code[at+2])
		return 'B', at + 3
	}
	in.opcode = map0F | uint16(second)
	return twoByteForms[second], at + 2
}

func (in *instruction) readVectorOpcode(code []byte, at int) (form byte, end int) {
	if in.rex != 0 || in.prefixes&(operandSize|lockOrRepeat) != 0 {
		return 'x', at
	}
	escape, payload := code[at], code[at+1]
	opcodeMap, prefixSize := payload&0x1f, 3
	in.rex = ^payload >> 5
	switch escape {
	case 0xc5:
		opcodeMap, prefixSize, in.rex = 1, 2, 0
	case 0x62:
		opcodeMap, prefixSize = payload&0x0f, 4
	}
	opcode := code[at+prefixSize]
	in.opcode = mapVector | uint16(opcode)
	return vectorForm(escape, opcodeMap, opcode), at + prefixSize + 1
}

// readModRM returns the end of ModRM, SIB and the displacement.
func (in *instruction) readModRM(code []byte, at int) int {
	in.modRMAt = uint8(at)
	mod, base := code[at]>>6, code[at]&7
	at++
	switch {
	case mod == 3:
		return at
	case mod == 0 && base == 5:
		in.relAt, in.relSize = uint8(at), 4
	case base == 4:
		base = code[at] & 7
		at++
	}
	switch {
	case mod == 1:
		return at + 1
	case mod == 2, base == 5:
		return at + 4
	}
	return at
}

func (in *instruction) immediateSize(form, modRM byte) (int, bool) {
	if (form == 'g' || form == 'G') && modRM>>3&7 > 1 {
		return 0, true
	}
	switch form {
	case '.', 'm':
		return 0, true
	case 'b', 'B', 'g', 'r':
		return 1, true
	case 'w':
		return 2, true
	case 'e':
		return 3, true
	case 'o':
		if in.prefixes&addressSize != 0 {
			return 4, true
		}
		return 8, true
	case 'z', 'Z', 'G', 'R', 'v':
		if form == 'v' && in.rex&rexW != 0 {
			return 8, true
		}
		if in.isNarrow() {
			return 2, true
		}
		return 4, true
	}
	return 0, false
}

// isNarrow says whether the operand size is 16 bits.
func (in *instruction) isNarrow() bool { return in.prefixes&operandSize != 0 && in.rex&rexW == 0 }

// signed32 reads an int32, extended so that it can be added to an address.
func signed32(b []byte) uint64 { return uint64(int32(binary.LittleEndian.Uint32(b))) }
