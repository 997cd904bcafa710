package stub

import (
	"encoding/binary"
	"errors"
	"math"
	"time"
	"unsafe"

	"github.com/peak-profiler/peak/internal/procfs"
)

// An MPILine runs collectives on MPI_COMM_WORLD, on the thread that waits in
// MPI_Finalize. Its methods block, and are for one goroutine of any kind.
type MPILine struct {
	stub     Stub // a copy, for its memory and base
	ranks    int
	given    uint64
	deadline time.Time
}

// OpenMPILine must be called in answer to MPIAsksFinalize. The thread goes on at
// Close, or after limit.
func (s *Stub) OpenMPILine(ranks int, limit time.Duration) (*MPILine, error) {
	line := &MPILine{stub: Stub{memory: s.memory, base: s.base}, ranks: ranks, deadline: time.Now().Add(limit)}
	return line, write(s, s.base+atMpiMailbox, &mpiMailbox{Deadline: uint64(limit)})
}

func (l *MPILine) give(order, size uint64) error {
	at := l.stub.base + atMpiMailbox
	if err := procfs.WriteWords(l.stub.memory, at, order, size); err != nil {
		return err
	}
	l.given++
	return procfs.WriteWords(l.stub.memory, at+uint64(unsafe.Offsetof(mpiMailbox{}.Given)), l.given)
}

func (l *MPILine) order(order, size uint64) (uint64, error) {
	err := l.give(order, size)
	at := l.stub.base + atMpiMailbox
	for done := uint64(0); err == nil && done != l.given; {
		if time.Now().After(l.deadline) {
			return 0, errors.New("the other ranks did not answer in time")
		}
		time.Sleep(100 * time.Microsecond)
		done, err = procfs.ReadWord(l.stub.memory, at+uint64(unsafe.Offsetof(mpiMailbox{}.Done)))
	}
	result, _ := procfs.ReadWord(l.stub.memory, at+uint64(unsafe.Offsetof(mpiMailbox{}.Result)))
	if err == nil && result == 0 {
		err = errors.New("a collective failed or timed out")
	}
	return result, err
}

// run lends the stub input, has it carry out an order, and returns size bytes from offset on.
func (l *MPILine) run(order, argument uint64, input []byte, offset, size int) ([]byte, error) {
	area, err := l.order(mpiOrderMap, uint64(offset+size+1))
	if err == nil {
		_, err = l.stub.memory.WriteAt(input, int64(area))
	}
	if err == nil {
		_, err = l.order(order, argument)
	}
	output := make([]byte, size)
	if err == nil {
		_, err = l.stub.memory.ReadAt(output, int64(area)+int64(offset))
	}
	return output, err
}

// Exchange sends data to one rank, and receives so many bytes from each of first
// and the ranks after it. It returns them end to end. All ranks must call it.
func (l *MPILine) Exchange(to int, data []byte, first int, sizes []int) ([]byte, error) {
	input := make([]byte, 16*l.ranks, 16*l.ranks+len(data)+1)
	put := func(array, rank, value int) {
		binary.NativeEndian.PutUint32(input[4*(array*l.ranks+rank):], uint32(value))
	}
	put(0, to, len(data))
	total := 0
	for i, size := range sizes {
		put(2, first+i, size)
		put(3, first+i, total)
		total += size
	}
	if total > math.MaxInt32 || len(data) > math.MaxInt32 {
		return nil, errors.New("the profiles are too large for one collective")
	}
	input = append(append(input, data...), 0) // MPI refuses two buffers at one address
	return l.run(mpiOrderExchange, uint64(len(data)+1), input, len(input), total)
}

// Broadcast returns rank 0's value. All ranks must call it.
func (l *MPILine) Broadcast(value byte) (byte, error) {
	output, err := l.run(mpiOrderBroadcast, 0, []byte{value}, 0, 1)
	return output[0], err
}

// Close lets the real MPI_Finalize run.
func (l *MPILine) Close() { _ = l.give(mpiOrderLeave, 0) } // the process may be gone
