package breakpoint

// What follows each opcode in 64-bit mode, sixteen opcodes to a line:
//
//	.  nothing            m  ModRM              r  rel8
//	b  imm8               B  ModRM, imm8        R  rel32
//	z  imm16/32           Z  ModRM, imm16/32    o  an absolute address
//	v  imm16/32/64        g  as m, but B for /0 and /1 (test)
//	w  imm16              G  as m, but Z for /0 and /1
//	e  imm16, imm8        p  is a legacy prefix X  is a REX prefix
//	x  is not handled     0  escapes to a map   V  starts VEX or EVEX
const (
	oneByteForms = "" +
		"mmmmbzxxmmmmbzx0" +
		"mmmmbzxxmmmmbzxx" +
		"mmmmbzpxmmmmbzpx" +
		"mmmmbzpxmmmmbzpx" +
		"XXXXXXXXXXXXXXXX" +
		"................" +
		"xxVmppppzZbB...." +
		"rrrrrrrrrrrrrrrr" +
		"BZxBmmmmmmmmmmmm" +
		"..........x....." +
		"oooo....bz......" +
		"bbbbbbbbvvvvvvvv" +
		"BBw.VVBZe.w..bx." +
		"mmmmxxx.mmmmmmmm" +
		"rrrrbbbbRRxr...." +
		"p.pp..gG......mm"

	twoByteForms = "" +
		"mmmmx.....x.xm.B" +
		"mmmmmmmmmmmmmmmm" +
		"xxxxxxxxmmmmmmmm" +
		"......x.0x0xxxxx" +
		"mmmmmmmmmmmmmmmm" +
		"mmmmmmmmmmmmmmmm" +
		"mmmmmmmmmmmmmmmm" +
		"BBBBmmm.xxxxmmmm" +
		"RRRRRRRRRRRRRRRR" +
		"mmmmmmmmmmmmmmmm" +
		"...mBmmm...mBmmm" +
		"mmmmmmmmmmBmmmmm" +
		"mmBmBBBm........" +
		"mmmmmmmmmmmmmmmm" +
		"mmmmmmmmmmmmmmmm" +
		"mmmmmmmmmmmmmmmm"
)

// An opcode is its last byte plus one of these.
const (
	map0F     = 0x100
	map0F38   = 0x200
	map0F3A   = 0x300
	mapVector = 0x400 // any map of VEX, EVEX or XOP
)

// vectorForm is the form of an opcode in a map of the VEX, EVEX or XOP prefix
// that starts with escape.
func vectorForm(escape, opcodeMap, opcode byte) byte {
	if escape == 0x8f {
		switch opcodeMap {
		case 8:
			return 'B'
		case 9:
			return 'm'
		case 10:
			return 'Z'
		}
		return 'x'
	}
	switch {
	case opcodeMap == 1 && opcode == 0x77: // vzeroupper, vzeroall
		return '.'
	case opcodeMap == 3, opcodeMap == 1 && (opcode&0xfc == 0x70 || opcode == 0xc2 || 0xc4 <= opcode && opcode <= 0xc6):
		return 'B'
	case opcodeMap == 1, opcodeMap == 2, escape == 0x62 && (opcodeMap == 5 || opcodeMap == 6):
		return 'm'
	}
	return 'x'
}

// flow says where control goes after an instruction.
type flow uint8

const (
	flowNext         flow = iota
	flowCondition         // jcc
	flowCounter           // jrcxz and loop, which have no rel32 form
	flowJump              // direct
	flowCall              // direct
	flowIndirectJump      // near
	flowIndirectCall      // near
	flowReturn
	flowFault  // ud2, hlt
	flowPinned // must run at its own address: syscall, int, xbegin, far transfers
)

func flowOf(opcode uint16, modRM byte) flow {
	if opcode&^0xf == 0x70 || opcode&^0xf == map0F|0x80 {
		return flowCondition
	}
	switch opcode {
	case 0xe0, 0xe1, 0xe2, 0xe3:
		return flowCounter
	case 0xe9, 0xeb:
		return flowJump
	case 0xe8:
		return flowCall
	case 0xc2, 0xc3:
		return flowReturn
	case 0xf4, map0F | 0x0b, map0F | 0xb9, map0F | 0xff:
		return flowFault
	case 0xca, 0xcb, 0xcc, 0xcd, 0xcf, 0xf1, map0F | 0x05, map0F | 0x07, map0F | 0x34, map0F | 0x35:
		return flowPinned
	case 0xc7:
		if modRM == 0xf8 {
			return flowPinned
		}
	case 0xff:
		switch modRM >> 3 & 7 {
		case 2:
			return flowIndirectCall
		case 4:
			return flowIndirectJump
		case 3, 5, 7:
			return flowPinned
		}
	}
	return flowNext
}
