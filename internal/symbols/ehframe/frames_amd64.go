package ehframe

// DWARF's numbers for registers.
const (
	FramePointer   = 6
	StackPointer   = 7
	ProgramCounter = 16
	registerCount  = 17
)

const (
	wordSize    = 8
	endbr64Size = 4
)

// EntryRow is the row of any function's first instruction.
func EntryRow() Row {
	return Row{
		returnColumn: ProgramCounter, cfaRegister: StackPointer, cfaOffset: wordSize,
		rules: []rule{{kind: atOffset, register: ProgramCounter, number: -wordSize}},
	}
}

// FramePointerRow is the row of a function that has set up a frame pointer.
func FramePointerRow() Row {
	return RowOf(FramePointer, 2*wordSize, map[int]int64{FramePointer: -2 * wordSize})
}

// RowOf is the row of a function whose caller's stack pointer is a register plus
// an offset, and which has saved registers at offsets from that.
func RowOf(register int, offset int64, saved map[int]int64) Row {
	r := EntryRow()
	r.cfaRegister, r.cfaOffset = uint64(register), offset
	for number, at := range saved {
		r.set(uint64(number), rule{kind: atOffset, number: at})
	}
	return r
}

// ReturnAddressOnTop reports whether the stack at pc is as a call leaves it.
func (f FDE) ReturnAddressOnTop(pc uint64) bool {
	r, ok := f.RowAt(pc)
	returns := r.ruleFor(r.returnColumn)
	if !ok || r.Signal || r.cfaExpression != "" || r.cfaRegister != StackPointer || r.cfaOffset != wordSize ||
		returns.kind != atOffset || returns.number != -wordSize {
		return false
	}
	// With CET, _start disowns its return address only after its endbr64.
	r, ok = f.RowAt(pc + endbr64Size)
	return !ok || !r.Outermost()
}

func withoutSignature(address uint64) uint64 { return address }

func fixedRegister(uint64) (uint64, bool) { return 0, false }
