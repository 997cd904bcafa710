package breakpoint

import (
	"encoding/binary"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
)

// The image that testdata/machine.c runs: code, data, then handlers and bodies.
const (
	linkBase    = 0x400000
	loadBias    = 0x7e0000000000
	imageSize   = 0x4000
	dataAt      = 0x2000
	countersAt  = dataAt + 128 // one for each handler
	handlersAt  = 0x3000
	handlerRoom = 0x300
	trapTableAt = 0x3f00
)

type machineState struct {
	Registers [16]uint64
	Flags     uint64
	XMM0      [2]uint64
	RedZone   [128]byte
	Data      [128]byte
	Counters  [16]uint64
}

func randomState(r *rand.Rand) (s machineState) {
	const arithmeticFlags = 0x8d5
	for i := range s.Registers {
		s.Registers[i] = r.Uint64()
	}
	for i := range s.RedZone {
		s.RedZone[i] = byte(r.Uint32())
	}
	s.Flags, s.XMM0 = r.Uint64()&arithmeticFlags, [2]uint64{r.Uint64(), r.Uint64()}
	return s
}

// machine is a process that runs images on the real processor.
type machine struct {
	requests io.Writer
	replies  io.Reader
}

func startMachine(t *testing.T) *machine {
	program := filepath.Join(t.TempDir(), "machine")
	compile(t, string(must(os.ReadFile("testdata/machine.c"))), "-x", "c", "-o", program)
	cmd := exec.Command(program)
	requests, replies := must(cmd.StdinPipe()), must(cmd.StdoutPipe())
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = requests.Close()
		if err := cmd.Wait(); err != nil {
			t.Errorf("the machine ended with %v", err)
		}
	})
	return &machine{requests, replies}
}

// run calls the code at a link-time address.
func (m *machine) run(t *testing.T, img image, start uint64, s machineState) machineState {
	t.Helper()
	request := binary.LittleEndian.AppendUint64(slices.Clone(img), loadBias+start)
	_, err := m.requests.Write(must(binary.Append(request, binary.LittleEndian, &s)))
	if err == nil {
		err = binary.Read(m.replies, binary.LittleEndian, &s)
	}
	if err != nil {
		t.Fatalf("the code crashed or hung: %v", err)
	}
	return s
}

// image is a fake Memory, at run-time addresses.
type image []byte

func (m image) ReadAt(p []byte, addr int64) (int, error) {
	return copy(p, m[addr-loadBias-linkBase:]), nil
}

func (m image) WriteAt(p []byte, addr int64) (int, error) {
	return copy(m[addr-loadBias-linkBase:], p), nil
}

// place writes the nth handler, which counts its entries, and the plan's body.
func (m image) place(n int, site Site, plan *Plan) *Breakpoint {
	le := binary.LittleEndian
	at, counter := handlersAt+n*handlerRoom, countersAt+8*n
	const scratch = countersAt + 8*15
	var code []byte
	access := func(opcode string, offset int) {
		code = le.AppendUint32(append(code, opcode...), uint32(offset-(at+len(code)+len(opcode)+4)))
	}
	access("\x48\x87\x05", scratch)            // xchg %rax, scratch
	access("\x48\x8b\x05", counter)            // mov counter, %rax
	code = append(code, "\x48\x8d\x40\x01"...) // lea 1(%rax), %rax
	access("\x48\x89\x05", counter)            // mov %rax, counter
	access("\x48\x87\x05", scratch)

	handler := uint64(loadBias + linkBase + at)
	b := must(plan.Place(loadBias, handler, handler+uint64(len(code))))
	if len(b.Body) != plan.BodySize() || len(code)+len(b.Body) > handlerRoom {
		panic("the body has the wrong size")
	}
	copy(m[at:], append(code, b.Body...))
	pair := trapTableAt
	for le.Uint64(m[pair:]) != 0 {
		pair += 16
	}
	le.PutUint64(m[pair:], loadBias+site.Addr)
	le.PutUint64(m[pair+8:], handler)
	return b
}

// fakeModule is a Module on the bytes of an image.
type fakeModule struct {
	bytes     []byte
	functions []Range // sorted
	noIslands uint64  // a function that may hold none
}

func (m *fakeModule) Text() []Range {
	return []Range{{linkBase, linkBase + uint64(min(len(m.bytes), dataAt))}}
}

func (m *fakeModule) ReadAt(p []byte, addr int64) (int, error) {
	if addr < linkBase || addr >= int64(linkBase+len(m.bytes)) {
		return 0, io.EOF
	}
	return copy(p, m.bytes[addr-linkBase:]), nil
}

func (m *fakeModule) FunctionAt(addr uint64) (start, end uint64, ok bool) {
	return findFunction(m.functions, addr)
}

func (m *fakeModule) NextFunction(addr uint64) uint64 { return findNext(m.functions, m.Text(), addr) }

func (m *fakeModule) MayHoldIsland(function, _ uint64) bool { return function != m.noIslands }

// sameBut compares two runs, apart from the handlers' counters.
func sameBut(got, want machineState) bool {
	got.Counters = want.Counters
	return got == want
}
