package breakpoint

import "fmt"

// reader streams a module through one small buffer.
type reader struct {
	module Module
	buffer [32 << 10]byte
	held   Range
}

// read returns the start of r: less than all where the buffer or the segment
// ends first. The bytes are valid until the next read.
func (rd *reader) read(r Range) []byte {
	if r.Start >= r.End || r.Start > maxAddress {
		return nil
	}
	r.End = min(r.End, r.Start+uint64(len(rd.buffer)))
	if !rd.held.covers(r) {
		const ahead = 4 << 10                                                      // costs less than a second system call
		n, _ := rd.module.ReadAt(rd.buffer[:max(r.size(), ahead)], int64(r.Start)) // the count says it all
		rd.held = Range{r.Start, r.Start + uint64(max(n, 0))}
		r.End = min(r.End, rd.held.End)
	}
	return rd.buffer[r.Start-rd.held.Start : r.End-rd.held.Start]
}

func errUnreadable(addr uint64) error {
	return fmt.Errorf("the module's code at %#x cannot be read; the file may be damaged", addr)
}
