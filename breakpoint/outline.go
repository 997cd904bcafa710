package breakpoint

// An Outline says where a tool that changes no return address, such as the
// kernel's uprobes, can watch a function being called and returning.
type Outline struct {
	// Entry runs once in each call, and once more after each of Restarts. The
	// stack pointer there is that of the call.
	Entry    uint64
	Restarts []uint64
	// Returns are where calls end. If they do not tell all, there are none, and Untimed says why.
	Returns []uint64
	Untimed string
}

// Outline finds that of a site, or says in a sentence for users why it has none.
// frameless tells whether the return address is on top of the stack at an
// instruction, and is true where that is not known.
func (p *Planner) Outline(s Site, frameless func(addr uint64) bool) (Outline, error) {
	return p.outline(s, frameless)
}
