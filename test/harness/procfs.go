package harness

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

// A Mapping is a line of /proc/PID/maps.
type Mapping struct {
	Start, End  uint64
	Perms, Path string
}

// Mappings returns a process's mappings.
func Mappings(t testing.TB, pid int) []Mapping {
	t.Helper()
	var mappings []Mapping
	for line := range strings.Lines(ReadFile(t, fmt.Sprintf("/proc/%d/maps", pid))) {
		var m Mapping
		_, err := fmt.Sscanf(line, "%x-%x %s", &m.Start, &m.End, &m.Perms)
		Must(t, err)
		m.Path = strings.Join(strings.Fields(line)[5:], " ")
		mappings = append(mappings, m)
	}
	return mappings
}

// Memory reads a process's memory through /proc/PID/mem.
func Memory(t testing.TB, pid int, address, size uint64) []byte {
	t.Helper()
	mem, err := os.Open(fmt.Sprintf("/proc/%d/mem", pid))
	Must(t, err)
	defer closeAll(mem)
	data := make([]byte, size)
	_, err = mem.ReadAt(data, int64(address))
	Must(t, err)
	return data
}

// Status returns a field of /proc/PID/status, such as "TracerPid".
func Status(t testing.TB, pid int, field string) string {
	t.Helper()
	for line := range strings.Lines(ReadFile(t, fmt.Sprintf("/proc/%d/status", pid))) {
		if value, ok := strings.CutPrefix(line, field+":"); ok {
			return strings.TrimSpace(value)
		}
	}
	t.Fatalf("no %s in the status of process %d", field, pid)
	return ""
}

// Code is a copy of the code that a process has mapped from files.
type Code map[Mapping][]byte

// CopyCode copies the code of a process's program and libraries.
func CopyCode(t testing.TB, pid int) Code {
	t.Helper()
	code := Code{}
	for _, m := range Mappings(t, pid) {
		if strings.Contains(m.Perms, "x") && strings.HasPrefix(m.Path, "/") {
			code[m] = Memory(t, pid, m.Start, m.End-m.Start)
		}
	}
	return code
}

// Change describes a byte that differs from the copy now, or is "" if none does.
func (c Code) Change(t testing.TB, pid int) string {
	t.Helper()
	for m, before := range c {
		for i, now := range Memory(t, pid, m.Start, m.End-m.Start) {
			if now != before[i] {
				return fmt.Sprintf("byte %#x of the code of %s was %#x and is %#x", i, m.Path, before[i], now)
			}
		}
	}
	return ""
}
