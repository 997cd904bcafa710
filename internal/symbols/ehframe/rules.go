package ehframe

// Call frame instructions. The first three carry an operand in their low six bits.
const (
	opAdvance           = 0x40
	opOffset            = 0x80
	opRestore           = 0xc0
	opNop               = 0x00
	opSetLocation       = 0x01
	opAdvance1          = 0x02
	opAdvance2          = 0x03
	opAdvance4          = 0x04
	opOffsetExtended    = 0x05
	opRestoreExtended   = 0x06
	opUndefined         = 0x07
	opSameValue         = 0x08
	opRegister          = 0x09
	opRememberState     = 0x0a
	opRestoreState      = 0x0b
	opCFA               = 0x0c
	opCFARegister       = 0x0d
	opCFAOffset         = 0x0e
	opCFAExpression     = 0x0f
	opExpression        = 0x10
	opOffsetSigned      = 0x11
	opCFASigned         = 0x12
	opCFAOffsetSigned   = 0x13
	opValueOffset       = 0x14
	opValueOffsetSigned = 0x15
	opValueExpression   = 0x16
	opArgsSize          = 0x2e
)

const (
	stackPointer = 7 // rsp
	noRegister   = ^uint64(0)
	wordSize     = 8
	endbr64Size  = 4
)

// A returnRule says where the return address is.
type returnRule uint8

const (
	elsewhere returnRule = iota
	belowCFA
	undefined
)

// rules is the part of an unwind row that locates the return address.
type rules struct {
	cfaRegister uint64
	cfaOffset   int64
	returns     returnRule
}

// ReturnAddressOnTop reports whether the stack at pc is as a call leaves it.
func (f FDE) ReturnAddressOnTop(pc uint64) bool {
	if f.cie.signalFrame {
		return false
	}
	// With CET, _start disowns its return address only after its endbr64.
	return f.rulesAt(pc) == rules{stackPointer, wordSize, belowCFA} && f.rulesAt(pc+endbr64Size).returns != undefined
}

// rulesAt returns the zero rules if the program is damaged.
func (f FDE) rulesAt(pc uint64) rules {
	m := machine{cie: f.cie, location: f.Start}
	m.run(f.cie.program, pc)
	m.initial = m.returns
	m.run(f.program, pc)
	return m.rules
}

type machine struct {
	rules
	cie        *cie
	location   uint64
	initial    returnRule
	remembered []rules
}

func (m *machine) run(c cursor, pc uint64) {
	for len(c.data) > 0 && m.location <= pc {
		switch op := c.byte(); op & 0xc0 {
		case opAdvance:
			m.location += uint64(op&0x3f) * m.cie.codeFactor
		case opOffset:
			m.saved(uint64(op&0x3f), int64(c.unsigned()))
		case opRestore:
			m.set(uint64(op&0x3f), m.initial)
		default:
			m.step(op, &c)
		}
	}
	if c.bad {
		m.rules = rules{}
	}
}

func (m *machine) step(op byte, c *cursor) {
	switch op {
	case opNop:
	case opSetLocation:
		m.location = c.pointer(m.cie.encoding)
	case opAdvance1, opAdvance2, opAdvance4:
		m.location += c.fixed(1<<(op-opAdvance1)) * m.cie.codeFactor
	case opOffsetExtended:
		m.saved(c.unsigned(), int64(c.unsigned()))
	case opOffsetSigned:
		m.saved(c.unsigned(), c.signed())
	case opRestoreExtended:
		m.set(c.unsigned(), m.initial)
	case opUndefined:
		m.set(c.unsigned(), undefined)
	case opSameValue:
		m.set(c.unsigned(), elsewhere)
	case opRegister, opValueOffset, opValueOffsetSigned:
		m.set(c.unsigned(), elsewhere)
		c.unsigned()
	case opExpression, opValueExpression:
		m.set(c.unsigned(), elsewhere)
		c.take(c.unsigned())
	case opRememberState:
		m.remembered = append(m.remembered, m.rules)
	case opRestoreState:
		if last := len(m.remembered) - 1; last >= 0 {
			m.rules, m.remembered = m.remembered[last], m.remembered[:last]
		}
	case opCFA:
		m.cfaRegister, m.cfaOffset = c.unsigned(), int64(c.unsigned())
	case opCFASigned:
		m.cfaRegister, m.cfaOffset = c.unsigned(), c.signed()*m.cie.dataFactor
	case opCFARegister:
		m.cfaRegister = c.unsigned()
	case opCFAOffset:
		m.cfaOffset = int64(c.unsigned())
	case opCFAOffsetSigned:
		m.cfaOffset = c.signed() * m.cie.dataFactor
	case opCFAExpression:
		m.cfaRegister = noRegister
		c.take(c.unsigned())
	case opArgsSize:
		c.unsigned()
	default:
		c.fail()
	}
}

func (m *machine) saved(register uint64, factoredOffset int64) {
	if factoredOffset*m.cie.dataFactor == -wordSize {
		m.set(register, belowCFA)
	} else {
		m.set(register, elsewhere)
	}
}

func (m *machine) set(register uint64, rule returnRule) {
	if register == m.cie.returnColumn {
		m.returns = rule
	}
}
