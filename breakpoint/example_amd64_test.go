package breakpoint_test

import (
	"bytes"
	"fmt"
	"log"

	"github.com/peak-profiler/peak/breakpoint"
)

// oneFunction stands in for both a file and a process: it is one function at address 0.
type oneFunction []byte

func (f oneFunction) ReadAt(p []byte, addr int64) (int, error) {
	return bytes.NewReader(f).ReadAt(p, addr)
}

func (f oneFunction) WriteAt(p []byte, addr int64) (int, error) { return copy(f[addr:], p), nil }

func (f oneFunction) Text() []breakpoint.Range { return []breakpoint.Range{{End: uint64(len(f))}} }

func (f oneFunction) FunctionAt(addr uint64) (start, end uint64, ok bool) {
	return 0, uint64(len(f)), addr < uint64(len(f))
}

func (f oneFunction) NextFunction(uint64) uint64 { return uint64(len(f)) }

func Example() {
	file := oneFunction{
		0x48, 0x89, 0xf8, // mov %rdi,%rax
		0x48, 0x01, 0xf0, // add %rsi,%rax
		0xc3, // ret
	}
	outcome := breakpoint.NewPlanner(file, breakpoint.Options{}).Plan([]breakpoint.Site{{Addr: 0}})[0]
	if outcome.Err != nil {
		log.Fatal(outcome.Err)
	}
	const bias, handler, body = 0, 0x1000, 0x2000
	b, err := outcome.Plan.Place(bias, handler, body)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("a %v, with the body % x\n", outcome.Plan.Kind(), b.Body)

	// In a real process: stop the threads, write the handler and b.Body, and move
	// each thread that stands at a displaced instruction.
	for _, move := range b.Displaced() {
		fmt.Printf("a thread at %#x goes to %#x\n", move.From, move.To)
	}
	process := oneFunction(bytes.Clone(file))
	if err := b.Install(process); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("installed: % x\n", process)
	if err := b.Remove(process); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("removed:   % x\n", process)
	// Output:
	// a jump, with the body 48 89 f8 48 01 f0 e9 fb df ff ff
	// a thread at 0x3 goes to 0x2003
	// installed: e9 fb 0f 00 00 f0 c3
	// removed:   48 89 f8 48 01 f0 c3
}

func ExamplePlanner_Outline() {
	file := oneFunction{
		0x85, 0xff, // test %edi,%edi
		0x74, 0x01, // je 5
		0xc3,       // ret
		0x31, 0xc0, // xor %eax,%eax
		0xc3, // ret
	}
	frameless := func(uint64) bool { return true }
	outline, err := breakpoint.NewPlanner(file, breakpoint.Options{}).Outline(breakpoint.Site{Addr: 0}, frameless)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("enters at", outline.Entry, "and returns at", outline.Returns)
	// Output: enters at 0 and returns at [4 7]
}
