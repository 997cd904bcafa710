package stub

import "iter"

// Tables are the sums that measurements keep in one thread's block.
type Tables struct {
	stub  *Stub
	block *block
}

func tablesSize() uint64 { return wholePages(sizeOf[tables]()) }

// tablesOffset is from the start of a block.
func (s *Stub) tablesOffset() uint64 { return s.countersSize() - ringSize - tablesSize() }

// Tables yields those of each block that has not been retired.
func (s *Stub) Tables() iter.Seq[Tables] {
	return func(yield func(Tables) bool) {
		for _, b := range s.blocks {
			if !yield(Tables{s, b}) {
				return
			}
		}
	}
}

func readTable[T any](t Tables, offset uintptr, count uint64) []T {
	values := make([]T, count)
	_, _ = t.stub.shared.ReadAt(bytesOf(values...), int64(t.block.offset+t.stub.tablesOffset()+uint64(offset)))
	return values
}
