package procfs

import (
	"encoding/binary"
	"os"
	"sort"
	"strconv"
	"strings"
)

// A Mapping is one line of /proc/PID/maps.
type Mapping struct {
	Start, End, Offset uint64
	Exec, Shared       bool
	File               FileID
	Path               string
	Deleted            bool
}

// A FileID identifies a mapped file. Inode is 0 for anonymous memory.
type FileID struct {
	Device string
	Inode  uint64
}

// Maps is an address space, in ascending order.
type Maps []Mapping

// ReadMaps reads the address space of a thread.
func ReadMaps(tid int) (Maps, error) {
	text, err := os.ReadFile(Path(tid, "maps"))
	return parseMaps(string(text)), err
}

func parseMaps(text string) Maps {
	maps := make(Maps, 0, strings.Count(text, "\n"))
	for line := range strings.Lines(text) {
		next := func(separator string) (field string) {
			field, line, _ = strings.Cut(line, separator)
			return field
		}
		var m Mapping
		m.Start = hexadecimal(next("-"))
		m.End = hexadecimal(next(" "))
		rights := next(" ")
		m.Exec, m.Shared = strings.Contains(rights, "x"), strings.Contains(rights, "s")
		m.Offset = hexadecimal(next(" "))
		m.File.Device = next(" ")
		m.File.Inode, _ = strconv.ParseUint(next(" "), 10, 64)
		m.Path, m.Deleted = strings.CutSuffix(strings.TrimLeft(next("\n"), " "), " (deleted)")
		// The kernel repeats a range that changes between two reads.
		for len(maps) > 0 && maps[len(maps)-1].End > m.Start && m.Start < m.End {
			maps = maps[:len(maps)-1]
		}
		if m.Start < m.End {
			maps = append(maps, m)
		}
	}
	return maps
}

// hexadecimal trusts the kernel's digits, which makes it several times as quick as strconv.
func hexadecimal(digits string) (n uint64) {
	for i := range len(digits) {
		n = n<<4 | uint64(digits[i]&15+digits[i]>>6*9)
	}
	return n
}

// At returns the mapping that holds an address.
func (maps Maps) At(address uint64) (Mapping, bool) {
	i := sort.Search(len(maps), func(i int) bool { return maps[i].End > address })
	if i < len(maps) && maps[i].Start <= address {
		return maps[i], true
	}
	return Mapping{}, false
}

// Keys of the auxiliary vector.
const (
	AuxHardware = 16
	AuxRandom   = 25
	AuxExecName = 31
	AuxVDSO     = 33
)

// Aux returns a value of a process's auxiliary vector, or 0.
func Aux(pid int, key uint64) uint64 {
	vector := own.auxv
	if vector == nil || pid != os.Getpid() {
		vector, _ = os.ReadFile(Path(pid, "auxv"))
	}
	for ; len(vector) >= 16; vector = vector[16:] {
		if binary.NativeEndian.Uint64(vector) == key {
			return binary.NativeEndian.Uint64(vector[8:])
		}
	}
	return 0
}
