// Package breakpoint diverts the calls of a function to a handler by patching
// machine code.
//
// A [Planner] reads a module's original bytes and decides, for each [Site],
// which bytes can safely change. [Plan.Place] binds such a plan to the addresses
// of one process, and the resulting [Breakpoint] writes and restores the bytes.
// Stopping threads and mapping memory are left to the caller.
//
// Code is planned for the processor that the package is built for, x86-64 or
// arm64. On any other, every site is declined.
package breakpoint

// Kind says how a call reaches the handler.
type Kind int

const (
	// Jump overwrites the entry with a jump to the handler, or with a short
	// jump to an island nearby that holds one.
	Jump Kind = iota
	// Trap overwrites the entry with a trap, after which the caller moves the
	// thread to the handler.
	Trap
)

// String returns "jump" or "trap".
func (k Kind) String() string {
	if k == Trap {
		return "trap"
	}
	return "jump"
}

// Range holds the addresses from Start up to, but without, End.
type Range struct{ Start, End uint64 }

func (r Range) contains(addr uint64) bool { return r.Start <= addr && addr < r.End }

// Module is an executable or a library. All its addresses are link-time addresses.
type Module interface {
	// ReadAt reads the original bytes of any loaded segment. The read is short
	// at a segment's end, and empty outside all segments.
	ReadAt(p []byte, addr int64) (int, error)
	// Text lists the executable ranges.
	Text() []Range
	// FunctionAt gives the bounds of the function that contains addr. It is
	// called only when needed.
	FunctionAt(addr uint64) (start, end uint64, ok bool)
	// NextFunction gives the lowest known function start above addr, or else
	// the end of the text range. It is called for every site.
	NextFunction(addr uint64) uint64
}

// An IslandModule is a Module in which a function with no room for a jump can
// take a short jump to an island. The caller must heed [Patch.Entry].
type IslandModule interface {
	Module
	// MayHoldIsland says whether an island may go at addr, which is in the
	// function that starts at function or in the padding after it. That must be
	// entered by calls, and no runtime may depend on where its instructions are.
	// Its unwind rules at addr should hold for a thread that has just made a call.
	MayHoldIsland(function, addr uint64) bool
}

// Site is a function that should take a breakpoint.
type Site struct {
	Addr  uint64  // of its entry
	Size  uint64  // 0 if unknown
	Parts []Range // its .cold parts
	// NoFaults is for Go code, whose runtime must know the address of every
	// fault: no instruction that can fault is moved, and no trap or island is used.
	NoFaults bool
	// JumpOnly exempts the site from Options.Trap.
	JumpOnly bool
}

func (s Site) needsJump() bool { return s.NoFaults || s.JumpOnly }

// Options set the policy of a Planner. The zero value uses a jump wherever that
// is safe, and declines the other sites.
type Options struct {
	// Trap uses traps everywhere, except at JumpOnly and NoFaults sites.
	Trap bool
	// Conservative patches nothing but the entry, and uses no jump that would
	// displace a call or a branch.
	Conservative bool
	// AllowUnsafe ignores a suspected branch into a patch where the code could
	// not be decoded far enough to rule it out.
	AllowUnsafe bool
}

// Outcome is what a Planner has decided for a site.
type Outcome struct {
	Plan *Plan // nil if the site is declined
	Err  error // why it is, as a sentence for users
}
