package breakpoint

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// program is assembly that the machine can run. It is entered at main, or else f.
type program struct {
	fakeModule
	sites map[string]Site
	start uint64
}

// "fn NAME" and "end" enclose a function; "data" names 128 writable bytes, and
// "tables" starts constants.
const preamble = `
	.macro fn name
	.type \name, @function
	\name:
	.macro end
	.size \name, . - \name
	.purgem end
	.endm
	.endm
	.macro tables
	.text 1
	.org 0x2000, 0xcc
	data: .rept 16; .quad 0x0123456789abcdef * (. - data + 1); .endr
	.org 0x2100
	.endm
	.fill 16, 1, 0xcc
`

func assembleProgram(t *testing.T, source string) *program {
	t.Helper()
	if !strings.Contains(source, "tables") {
		source += "\ntables\n"
	}
	path := filepath.Join(t.TempDir(), "program")
	compile(t, preamble+strings.ReplaceAll(source, ";", "\n")+"\n", "-x", "assembler", "-nostdlib", "-static", "-o", path,
		fmt.Sprintf("-Wl,-Ttext=%#x,-e0,--build-id=none,-z,noexecstack", linkBase))
	m := openModule(t, path)
	p := &program{fakeModule{bytes: make([]byte, imageSize), functions: m.functions}, m.sites, m.sites["f"].Addr}
	copy(p.bytes, must(m.Section(".text").Data()))
	if main, ok := m.sites["main"]; ok {
		p.start = main.Addr
	}
	return p
}

// check runs p with each prefix of each breakpoint's patches, on top of the
// breakpoints before it. Only the handlers' counts may differ from a run alone.
func (p *program) check(t *testing.T, m *machine, state machineState, sites []Site, plans []*Plan, calls []uint64) {
	t.Helper()
	want := m.run(t, p.bytes, p.start, state)
	img := image(slices.Clone(p.bytes))
	var installed []*Breakpoint
	var counts [15]uint64
	for n, plan := range plans {
		b := img.place(n, sites[n], plan)
		for i := range b.Patches {
			if err := (&Breakpoint{Patches: b.Patches[:i+1]}).Install(img); err != nil {
				t.Fatal(err)
			}
			if i == len(b.Patches)-1 {
				counts[n] = calls[n]
			}
			got := m.run(t, img, p.start, state)
			if !sameBut(got, want) || [15]uint64(got.Counters[:15]) != counts {
				t.Fatalf("breakpoint %d, patch %d of %x, body % x: want counts %v\ngot  %x\nwant %x", n, i, b.Patches, b.Body, counts, got, want)
			}
		}
		installed = append(installed, b)
	}
	for _, b := range installed {
		if err := b.Remove(img); err != nil {
			t.Fatal(err)
		}
	}
	if !slices.Equal(img[:dataAt], p.bytes[:dataAt]) {
		t.Fatal("Remove did not restore the code")
	}
}
