package a64

import (
	"encoding/binary"
	"fmt"
)

// Some whole instructions.
const (
	Trap            = 0xd4200000 // brk 0
	StripReturnSign = 0xd50320ff // xpaclri
)

const (
	pageSize                              = 4096 // of adrp
	scratch, linkRegister, stackPointer   = 16, 30, 31
	zeroRegister                          = 31
	opJump, opPage, opAdd, opIndirectJump = 0x14000000, 0x90000000, 0x91000000, 0xd61f0000
	nop, pushScratch, popScratch          = 0xd503201f, 0xf81e0ff0, 0xf84207f0 // they leave Go's word below sp alone
)

// Code is instructions whose address is not known yet.
type Code struct {
	Bytes      []byte
	References []Reference
}

// A Reference is an offset at which Link must fill in a target.
type Reference struct {
	At     int
	Target uint64
	Jumps  bool // it stands for a jump or a conditional branch, not for a call or an address
}

// Add appends instructions as they are.
func (c *Code) Add(words ...uint32) {
	for _, word := range words {
		c.Bytes = binary.LittleEndian.AppendUint32(c.Bytes, word)
	}
}

// Jump appends a jump.
func (c *Code) Jump(target uint64) { c.refer(target, true, opJump) }

func (c *Code) refer(target uint64, jumps bool, words ...uint32) {
	c.References = append(c.References, Reference{len(c.Bytes), target, jumps})
	c.Add(words...)
}

func (c *Code) address(register uint32, target uint64) {
	c.refer(target, false, opPage|register, opAdd|register<<5|register)
}

// Move appends the equivalent of an instruction that is not Pinned, and tells whether
// that may run on past its end. No register or flag changes that the original would
// have left alone. A call returns to its original place, so no frame points into the copy.
func (c *Code) Move(in Instruction) (runsOn bool) {
	target, _ := in.Target()
	switch e, register := in.encoding(), in.Word&31; e.kind {
	case Address, PageAddress:
		if register == zeroRegister {
			c.Add(nop)
		} else {
			c.address(register, target)
		}
	case Literal:
		c.load(in.Word, target)
	case Jump:
		c.Jump(target)
	case Call:
		c.address(linkRegister, in.Addr+Size)
		c.refer(target, false, opJump)
		return false
	case IndirectCall:
		c.address(linkRegister, in.Addr+Size)
		c.Add(opIndirectJump | in.Word&(31<<5))
		return false
	case Condition:
		// Taken, it skips the jump that otherwise skips the long one.
		c.Add(in.Word&^((1<<e.bits-1)<<e.shift)|2<<e.shift, opJump|2)
		c.Jump(target)
	default:
		c.Add(in.Word)
	}
	return in.FallsThrough()
}

func (c *Code) load(word uint32, target uint64) {
	const vector, prefetch = 1 << 26, 3
	switch size, register := word>>30, word&31; {
	case size == prefetch, word&vector == 0 && register == zeroRegister:
		c.Add(nop)
	case word&vector == 0:
		c.address(register, target)
		c.Add([...]uint32{0xb9400000, 0xf9400000, 0xb9800000}[size] | register<<5 | register) // ldr w, ldr x, ldrsw
	default:
		c.Add(pushScratch)
		c.address(scratch, target)
		c.Add([...]uint32{0xbd400000, 0xfd400000, 0x3dc00000}[size]|scratch<<5|register, popScratch) // ldr s, d, q
	}
}

// Link fills in a reference, at the start of code that will be at addr.
func Link(code []byte, addr, target uint64) error {
	le := binary.LittleEndian
	word := le.Uint32(code)
	if word == opJump {
		offset := int64(target-addr) / Size
		if !fits(offset, 26) {
			return fmt.Errorf("%#x is over 128 MiB away from %#x: the handler and the body must be mapped near the function", target, addr)
		}
		le.PutUint32(code, word|uint32(offset)&(1<<26-1))
		return nil
	}
	pages := int64(target/pageSize - addr/pageSize)
	if !fits(pages, 21) {
		return fmt.Errorf("%#x is over 4 GiB away from %#x: the body must be mapped near the function", target, addr)
	}
	le.PutUint32(code, word|uint32(pages)&3<<29|uint32(pages>>2)&(1<<19-1)<<5)
	le.PutUint32(code[Size:], le.Uint32(code[Size:])|uint32(target%pageSize)<<10)
	return nil
}

func fits(value int64, bits uint) bool { return value<<(64-bits)>>(64-bits) == value }
