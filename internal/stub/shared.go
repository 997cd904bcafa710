package stub

import (
	"errors"
	"fmt"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/peak-profiler/peak/internal/procfs"
)

const sharedName = "peak"

// A region is a mapping of the shared file. It reaches one page into the next
// region, from which mremap can then make that one: the program keeps no descriptor.
type region struct {
	address, offset, size uint64
}

func (s *Stub) countersSize() uint64 {
	return wholePages(sizeOf[blockHead]()+s.capacity*sizeOf[counter]()) + tablesSize() + ringSize
}

func looseOffset() uint64 { return wholePages(sizeOf[control]()) }

// Connect gives the stub new, zeroed counters, in place of any that it had.
// All threads of the process must be stopped. systemClock is as in Clock.
func (s *Stub) Connect(pid int, call Caller, systemClock uint64) error {
	if err := s.Disconnect(); err != nil {
		return err
	}
	name := s.rootField(unsafe.Offsetof(roots{}.Padding))
	if _, err := s.memory.WriteAt([]byte(sharedName+"\x00"), int64(name)); err != nil {
		return err
	}
	descriptor, err := call(unix.SYS_MEMFD_CREATE, name, unix.MFD_CLOEXEC)
	if err != nil {
		return fmt.Errorf("creating shared memory: %w", err)
	}
	err = s.mapShared(pid, call, descriptor)
	if _, closeErr := call(unix.SYS_CLOSE, descriptor); err != nil || closeErr != nil {
		return errors.Join(err, closeErr)
	}

	view, err := unix.Mmap(int(s.shared.Fd()), 0, int(looseOffset()), readWrite, unix.MAP_SHARED)
	if err != nil {
		return err
	}
	s.control = (*control)(unsafe.Pointer(&view[0]))
	s.control.Image = s.base
	first := s.regions[0].address
	return errors.Join(
		procfs.WriteWords(s.memory, s.stateField(unsafe.Offsetof(state{}.SystemClock)), systemClock),
		procfs.WriteWords(s.memory, s.base+atRoots, first, first+looseOffset()+sizeOf[blockHead]()),
		procfs.WriteWords(s.memory, s.rootField(unsafe.Offsetof(roots{}.First)), noThread),
		s.describe(pid), s.reuseBlocks())
}

// mapShared maps a new file over the regions of the journal, or makes the first.
func (s *Stub) mapShared(pid int, call Caller, descriptor uint64) (err error) {
	if s.shared, err = os.OpenFile(procfs.Path(pid, fmt.Sprint("fd/", descriptor)), os.O_RDWR, 0); err != nil {
		return err
	}
	records := s.recordsOf(recordRegion)
	fresh, flags := len(records) == 0, uint64(unix.MAP_SHARED|unix.MAP_FIXED)
	if fresh {
		records, flags = []record{{Value: looseOffset() + s.countersSize()}}, unix.MAP_SHARED
	}
	s.regions = nil
	var offset uint64
	for _, r := range records {
		if err := s.extend(offset + r.Value); err != nil {
			return err
		}
		address, err := call(unix.SYS_MMAP, r.Address, r.Value+pageSize, readWrite, flags, descriptor, offset)
		if err != nil {
			return fmt.Errorf("mapping shared memory: %w", err)
		}
		// A core dump would fill in every page.
		_, _ = call(unix.SYS_MADVISE, address, r.Value+pageSize, unix.MADV_DONTDUMP)
		s.regions = append(s.regions, region{address, offset, r.Value})
		offset += r.Value
	}
	if fresh {
		return s.addRecords(record{Kind: recordRegion, Address: s.regions[0].address, Value: s.regions[0].size})
	}
	return nil
}

// extend sizes the shared file, to which a limit on the size of files applies too.
func (s *Stub) extend(size uint64) error {
	var limit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_FSIZE, &limit) == nil && limit.Cur < size+pageSize {
		_ = unix.Setrlimit(unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: limit.Max, Max: limit.Max})
		defer func() { _ = unix.Setrlimit(unix.RLIMIT_FSIZE, &limit) }()
	}
	if err := s.shared.Truncate(int64(size + pageSize)); err != nil {
		return fmt.Errorf("sizing shared memory to %d MiB (raise ulimit -f): %w", size>>20+1, errors.Unwrap(err))
	}
	return nil
}

func (s *Stub) addRegion(call Caller, size uint64) (region, error) {
	last := s.regions[len(s.regions)-1]
	r := region{offset: last.offset + last.size, size: size}
	err := s.extend(r.offset + size)
	if err == nil {
		r.address, err = call(unix.SYS_MREMAP, last.address+last.size, 0, size+pageSize, unix.MREMAP_MAYMOVE)
	}
	if err == nil {
		s.regions = append(s.regions, r)
	}
	return r, err
}

func (s *Stub) discard(offset, size uint64) {
	_ = unix.Fallocate(int(s.shared.Fd()), unix.FALLOC_FL_PUNCH_HOLE|unix.FALLOC_FL_KEEP_SIZE, int64(offset), int64(size))
}

// Disconnect has the stub measure nothing more. All threads must be stopped.
func (s *Stub) Disconnect() error {
	if err := procfs.WriteWords(s.memory, s.base+atRoots, 0, 0, 0); err != nil {
		return err
	}
	for _, address := range s.threadAddresses() {
		if key, _ := procfs.ReadWord(s.memory, address); key != 0 {
			s.freeSlots(key)
		}
	}
	return nil
}

// Close frees the counters, and the supervisor's hold on the process.
func (s *Stub) Close() {
	s.StopListening()
	if s.control != nil {
		s.discard(looseOffset(), 1<<40)
		_ = unix.Munmap(unsafe.Slice((*byte)(unsafe.Pointer(s.control)), looseOffset()))
	}
	if s.shared != nil {
		_ = s.shared.Close()
	}
	s.control, s.shared = nil, nil
}
