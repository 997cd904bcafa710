package stub

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/peak-profiler/peak/internal/procfs"
)

// A block is what one thread measures with: private frames and shared counters.
type block struct {
	thread  uint64 // address of its struct thread
	address uint64 // of its counters in the process
	offset  uint64 // of its counters in the shared file
}

const (
	maxChunk = 64
	noThread = 1 // 0 is the thread pointer of Go's threads
)

func (s *Stub) framesSize() uint64 {
	return wholePages(sizeOf[thread]() + (s.maxFrames+1)*sizeOf[frame]())
}

func (s *Stub) threadAddresses() []uint64 {
	var addresses []uint64
	for _, r := range s.recordsOf(recordFrames) {
		for i := range r.Value {
			addresses = append(addresses, r.Address+i*s.framesSize())
		}
	}
	return addresses
}

// Lacks tells whether so many threads need Grow.
func (s *Stub) Lacks(threads int) bool { return len(s.blocks) < min(threads, maxBlocks-maxChunk) }

// Grow makes room for so many threads.
func (s *Stub) Grow(call Caller, threads int) error {
	for s.Lacks(threads) {
		count := uint64(min(max(threads-len(s.blocks), len(s.blocks)), maxChunk))
		size := count * s.framesSize()
		frames, err := call(unix.SYS_MMAP, 0, size, readWrite, private, noFile, 0)
		if err != nil {
			return fmt.Errorf("mapping memory for threads: %w", err)
		}
		_, _ = call(unix.SYS_MADVISE, frames, size, unix.MADV_NOHUGEPAGE)
		r, err := s.addRegion(call, count*s.countersSize())
		if err != nil {
			_, _ = call(unix.SYS_MUNMAP, frames, size)
			return fmt.Errorf("mapping counters for threads: %w", err)
		}
		if err := errors.Join(
			s.addRecords(record{Kind: recordFrames, Address: frames, Value: count}, record{Kind: recordRegion, Address: r.address, Value: r.size}),
			s.offerChunk(frames, r)); err != nil {
			return err
		}
	}
	return nil
}

func (s *Stub) reuseBlocks() error {
	s.blocks = nil
	for i, r := range s.recordsOf(recordFrames) {
		if i+1 >= len(s.regions) {
			return errors.New("the record of an earlier profile in the process is damaged")
		}
		if err := s.offerChunk(r.Address, s.regions[i+1]); err != nil {
			return err
		}
	}
	return nil
}

// offerChunk adds blocks to the pool that threads take theirs from.
func (s *Stub) offerChunk(frames uint64, r region) error {
	pool := s.rootField(unsafe.Offsetof(roots{}.Pool)) + 8*uint64(len(s.blocks))
	var offered []uint64
	for at := uint64(0); at < r.size; at, frames = at+s.countersSize(), frames+s.framesSize() {
		var old thread
		if err := read(s, frames, &old); err != nil {
			return err
		}
		if old.Top != old.Bottom {
			s.LoseFrames()
		}
		b := &block{frames, r.address + at, r.offset + at}
		if err := s.resetBlock(b); err != nil {
			return err
		}
		s.blocks, offered = append(s.blocks, b), append(offered, frames)
	}
	return errors.Join(
		procfs.WriteWords(s.memory, pool, offered...),
		procfs.WriteWords(s.memory, s.rootField(unsafe.Offsetof(roots{}.Blocks)), uint64(len(s.blocks))))
}

func (s *Stub) resetBlock(b *block) error {
	bottom := b.thread + sizeOf[thread]()
	fresh := struct {
		thread
		sentinel frame
	}{thread{
		Owner: ^uint64(0), // no thread may take it half-written
		Top:   bottom, Bottom: bottom, Limit: bottom + (s.maxFrames+1)*sizeOf[frame](),
		Head: b.address, Ring: b.address + s.countersSize() - ringSize, Random: rand.Uint64(),
		Tables: b.address + s.tablesOffset(),
	}, frame{ReturnSlot: ^uint64(0), Sink: b.thread + uint64(unsafe.Offsetof(thread{}.Idle))}}
	return errors.Join(write(s, b.thread, &fresh), procfs.WriteWords(s.memory, b.thread, 0))
}

// freeSlots takes a key out of the table, and returns the threads it led to.
func (s *Stub) freeSlots(key uint64) (threads []uint64) {
	first := s.rootField(unsafe.Offsetof(roots{}.First))
	if pointer, _ := procfs.ReadWord(s.memory, first); pointer == ^key {
		_ = procfs.WriteWords(s.memory, first, noThread)
	}
	const hashFactor = 0x9e3779b1
	home := uint64(uint32(key) * hashFactor >> (32 - slotBits))
	table := s.rootField(unsafe.Offsetof(roots{}.Slots))
	var window [slotProbes]slot
	before := min(slotProbes, 1<<slotBits-home) // the end of the table
	_, _ = s.memory.ReadAt(bytesOf(window[:before]...), int64(table+home*sizeOf[slot]()))
	_, _ = s.memory.ReadAt(bytesOf(window[before:]...), int64(table))
	for i, found := range window {
		if found.Key == key {
			_ = procfs.WriteWords(s.memory, table+(home+uint64(i))%(1<<slotBits)*sizeOf[slot](), 0)
			threads = append(threads, found.Thread)
		}
	}
	return threads
}

// Retire passes on the events and tallies of a thread that has ended, and frees its
// block. If the process is gone too, it leaves them for TakeEvents and Read.
func (s *Stub) Retire(threadPointer uint64, r Reading, events func(*Events), visit func(*Thread)) {
	for _, address := range s.freeSlots(^threadPointer) {
		for _, b := range s.blocks {
			if b.thread == address {
				s.takeEvents(b, events)
				visit(s.readBlock(b, r))
				s.discard(b.offset, s.countersSize())
				_ = s.resetBlock(b)
			}
		}
	}
}

// LoseFrames records that some stack may hold a thunk that no frame tells of.
func (s *Stub) LoseFrames() {
	_ = procfs.WriteWords(s.memory, s.stateField(unsafe.Offsetof(state{}.FramesLost)), 1)
}
