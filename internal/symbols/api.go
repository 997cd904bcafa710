// Package symbols reads ELF files and matches targets against their functions.
// All addresses are link-time addresses.
package symbols

import (
	"errors"
	"io"
)

var (
	ErrNotELF      = errors.New("not an ELF file")
	ErrUnsupported = errors.New("not a 64-bit x86 program or library")
)

type Segment struct {
	Addr, MemSize, Offset, FileSize uint64
	Exec                            bool
}
type Range struct{ Start, End uint64 }
type File struct {
	Name, Path      string
	Segments        []Segment
	Interp          string
	Needed, RunPath []string
	TextRelocations bool
	Entry           uint64
}
type Symbol struct {
	Name       string
	Addr, Size uint64
	IFunc      bool
}
type Match struct {
	Symbol
	Display, Requested string
	Aliases, AllNames  []string
	Order              int
	Explicit           bool
	Parts              []Range
}
type Miss struct{ Requested, Reason string }
type Matcher struct{}

func Open(r io.ReaderAt, size int64, path, root string) (*File, error)    { return nil, ErrUnsupported }
func OpenMemory(mem io.ReaderAt, base uint64, path string) (*File, error) { return nil, ErrUnsupported }
func (f *File) ReadAt(p []byte, addr int64) (int, error)                  { return 0, io.EOF }
func (f *File) Text() []Range                                             { return nil }
func (f *File) FunctionAt(addr uint64) (start, end uint64, ok bool)       { return 0, 0, false }
func (f *File) NextFunction(addr uint64) uint64                           { return addr }
func (f *File) EnteredByCall(addr uint64) bool                            { return true }
func (f *File) IsGo(addr uint64) bool                                     { return false }
func (f *File) InPLT(addr uint64) bool                                    { return false }
func (f *File) Lookup(names ...string) []Symbol                           { return nil }
func (f *File) IFuncSlots(resolver uint64, names []string) []uint64       { return nil }
func (f *File) Release()                                                  {}
func (f *File) Inlined(matches []Match) []string                          { return nil }
func NewMatcher(targets []string, groups []string) (*Matcher, error)      { return &Matcher{}, nil }
func (m *Matcher) Open() bool                                             { return false }
func (m *Matcher) Match(f *File) ([]Match, error)                         { return nil, nil }
func (m *Matcher) Unmatched(files []*File) []Miss                         { return nil }
func Groups() []string                                                    { return nil }
