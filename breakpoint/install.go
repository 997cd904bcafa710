package breakpoint

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
)

// ErrChanged means that the code in memory is neither the original nor the patch.
// Install and Remove wrap it.
var ErrChanged = errors.New("the code was changed by something else, such as a debugger or another profiler")

// Memory is the address space of a process, such as /proc/PID/mem. Its offsets are
// addresses, and its writes must pass over page protections.
type Memory interface {
	io.ReaderAt
	io.WriterAt
}

// Patch replaces Old by New at Addr.
type Patch struct {
	Addr     uint64
	Old, New []byte
}

// Move pairs the address of a displaced instruction with that of its copy in Body.
type Move struct{ From, To uint64 }

// Breakpoint is a plan bound to the addresses of one process.
type Breakpoint struct {
	// Body holds the displaced instructions and the way back. The handler ends
	// by running it from its first byte, with the registers and stack of the
	// function's entry. It stays correct after Remove.
	Body []byte
	// Patches are in install order, the entry last. Every prefix of them leaves
	// a correct program.
	Patches []Patch

	tails [][]byte // for each patch, the bytes after it that Body has a copy of
	moves []Move
}

// Displaced lists the instructions at which no thread may resume once the
// patches are in. Before Install, move stopped threads and signal frames from
// each From to its To.
func (b *Breakpoint) Displaced() []Move { return b.moves }

// Install writes the patches that are not in yet. Body must be in place and no
// thread may be running in the patched bytes. On ErrChanged nothing was written.
func (b *Breakpoint) Install(m Memory) error {
	installed, err := b.inspect(m, b.tails)
	if err != nil {
		return err
	}
	for i, p := range b.Patches {
		if !installed[i] {
			if err := write(m, p.Addr, p.New); err != nil {
				return err
			}
		}
	}
	return nil
}

// Remove restores the original bytes, the entry first. No thread may be running
// in the patched bytes. On ErrChanged nothing was written, since a patch that
// stays may depend on all those before it.
func (b *Breakpoint) Remove(m Memory) error {
	installed, err := b.inspect(m, nil)
	if err != nil {
		return err
	}
	for i, p := range slices.Backward(b.Patches) {
		if installed[i] {
			if err := write(m, p.Addr, p.Old); err != nil {
				return err
			}
		}
	}
	return nil
}

// inspect says which patches are in. Each must be followed by its tail, if given.
func (b *Breakpoint) inspect(m Memory, tails [][]byte) ([]bool, error) {
	installed := make([]bool, len(b.Patches))
	for i, p := range b.Patches {
		var tail []byte
		if i < len(tails) {
			tail = tails[i]
		}
		found := make([]byte, len(p.Old)+len(tail))
		if n, err := m.ReadAt(found, int64(p.Addr)); n < len(found) {
			return nil, fmt.Errorf("read code at %#x: %w", p.Addr, err)
		}
		head := found[:len(p.Old)]
		installed[i] = bytes.Equal(head, p.New)
		if !installed[i] && !bytes.Equal(head, p.Old) || !bytes.HasSuffix(found, tail) {
			return nil, fmt.Errorf("at %#x: %w", p.Addr, ErrChanged)
		}
	}
	return installed, nil
}

func write(m Memory, addr uint64, code []byte) error {
	if _, err := m.WriteAt(code, int64(addr)); err != nil {
		return fmt.Errorf("write code at %#x: %w", addr, err)
	}
	return nil
}
