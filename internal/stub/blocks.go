package stub

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/peak-profiler/peak/internal/procfs"
)

// A block is what one thread measures with: private frames and shared counters.
type block struct {
	thread  uint64 // address of its struct thread
	address uint64 // of its counters in the process
	offset  uint64 // of its counters in the shared file
	number  int
	tid     int // of the first thread that was seen to use it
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

// Blocks returns how many there are, and how many of those no thread uses.
func (s *Stub) Blocks() (all, free int) {
	for _, b := range s.blocks {
		if atomic.LoadUint32(&s.control.Users[b.number]) == 0 {
			free++
		}
	}
	return len(s.blocks), free
}

// RefuseBlocks keeps threads from asking for one, until one is free again.
func (s *Stub) RefuseBlocks() { atomic.StoreUint32(&s.control.BlocksRefused, 1) }

// Grow makes room for so many threads.
func (s *Stub) Grow(call Caller, threads int) error {
	for len(s.blocks) < threads {
		if len(s.blocks) > maxBlocks-maxChunk {
			return fmt.Errorf("%d threads have counters, which is the limit", len(s.blocks))
		}
		count := uint64(min(max(threads-len(s.blocks), len(s.blocks)), maxChunk))
		size := count * s.framesSize()
		frames, err := call(unix.SYS_MMAP, 0, size, readWrite, private, noFile, 0)
		if err != nil {
			return fmt.Errorf("mapping memory for threads: %w", err)
		}
		_, _ = call(later|unix.SYS_MADVISE, frames, size, unix.MADV_NOHUGEPAGE)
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
	if len(s.blocks) == 0 {
		if err := procfs.WriteWords(s.memory, s.rootField(unsafe.Offsetof(roots{}.First)), noThread); err != nil {
			return err
		}
	}
	for at := uint64(0); at < r.size; at, frames = at+s.countersSize(), frames+s.framesSize() {
		var old thread
		if err := read(s, frames, &old); err != nil {
			return err
		}
		if old.Top != old.Bottom {
			s.LoseFrames()
		}
		b := &block{frames, r.address + at, r.offset + at, len(s.blocks), 0}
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
		Tables: b.address + s.tablesOffset(), Number: uint64(b.number),
	}, frame{ReturnSlot: ^uint64(0), Sink: b.thread + uint64(unsafe.Offsetof(thread{}.Idle))}}
	b.tid = 0
	atomic.StoreUint32(&s.control.Users[b.number], 0)
	return errors.Join(write(s, b.thread, &fresh), procfs.WriteWords(s.memory, b.thread, 0))
}

// freeSlots takes out of the table what leads from a key to a thread.
func (s *Stub) freeSlots(key, thread uint64) {
	first := s.rootField(unsafe.Offsetof(roots{}.First))
	if found := new(slot); read(s, first, found) == nil && found.Thread == thread {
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
		if found.Key == key && found.Thread == thread {
			_ = procfs.WriteWords(s.memory, table+(home+uint64(i))%(1<<slotBits)*sizeOf[slot](), 0)
		}
	}
}

// userOf returns the id of a block's thread in its own PID namespace, or 0 if that is not known.
// It stays the same when later threads go on in the block.
func (s *Stub) userOf(b *block) int {
	if b.tid == 0 && b.thread != 0 {
		b.tid = int(atomic.LoadUint32(&s.control.Users[b.number]) % userUnknown)
	}
	return b.tid
}

// TID returns the id, as in Thread, of the thread that has a thread pointer.
func (s *Stub) TID(pointer uint64) int {
	for _, b := range s.blocks {
		if owner, _ := procfs.ReadWord(s.shared, b.offset); owner == ^pointer {
			return s.userOf(b)
		}
	}
	return 0
}

// Retire passes on the events and tallies of each thread that has ended, and frees its block.
// ended is asked about the ids, as in Thread, of those that the stub has not found to have.
func (s *Stub) Retire(r Reading, ended func(tid int) bool, events func(*Events), visit func(*Thread)) (retired int) {
	for _, b := range s.blocks {
		user := &s.control.Users[b.number]
		s.userOf(b)
		switch now := atomic.LoadUint32(user); {
		case !s.Intact():
			return retired
		case now&^(2*userUnknown-1) == userEnded:
		case now == 0 || now >= userUnknown || !ended(int(now)) || !atomic.CompareAndSwapUint32(user, now, userRetiring):
			continue
		default:
			key, _ := procfs.ReadWord(s.memory, b.thread)
			s.freeSlots(key, b.thread)
		}
		s.takeEvents(b, events)
		visit(s.readBlock(b, r))
		s.discard(b.offset, s.countersSize())
		_ = s.resetBlock(b)
		atomic.StoreUint32(&s.control.BlocksRefused, 0)
		retired++
	}
	return retired
}

// LoseFrames records that some stack may hold a thunk that no frame tells of.
func (s *Stub) LoseFrames() {
	_ = procfs.WriteWords(s.memory, s.stateField(unsafe.Offsetof(state{}.FramesLost)), 1)
}
