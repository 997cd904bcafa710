package procfs

import (
	"encoding/binary"
	"io"
	"os"
)

// Memory is an address space. Writes to it pass over page protections.
type Memory interface {
	io.ReaderAt
	io.WriterAt
}

// OpenMemory opens the address space that a thread has now. The file stays
// with that address space through the thread's exec or exit.
func OpenMemory(tid int) (*os.File, error) { return os.OpenFile(Path(tid, "mem"), os.O_RDWR, 0) }

// ReadWord reads eight bytes.
func ReadWord(m io.ReaderAt, address uint64) (uint64, error) {
	var word [8]byte
	_, err := m.ReadAt(word[:], int64(address))
	return binary.NativeEndian.Uint64(word[:]), err
}

// WriteWords writes consecutive words of eight bytes.
func WriteWords(m io.WriterAt, address uint64, words ...uint64) error {
	data := make([]byte, 0, 8*len(words))
	for _, word := range words {
		data = binary.NativeEndian.AppendUint64(data, word)
	}
	_, err := m.WriteAt(data, int64(address))
	return err
}
