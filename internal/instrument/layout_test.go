package instrument

import (
	"slices"
	"testing"

	"github.com/peak-profiler/peak/internal/procfs"
)

const (
	kib = 1 << 10
	mib = 1 << 20
	gib = 1 << 30
)

func span(start, end uint64, path string) procfs.Mapping {
	return procfs.Mapping{Start: start, End: end, Path: path}
}

func TestGapNear(t *testing.T) {
	const base, size = 100 * gib, 64 * kib
	module := span(base, base+mib, "module")
	const full = base - 2*gib // a mapping from here to base leaves no gap below in reach
	for name, test := range map[string]struct {
		layout procfs.Maps
		want   uint64
	}{
		"just below":           {procfs.Maps{module}, base - size},
		"the nearest below":    {procfs.Maps{span(base-9*mib, base-8*mib, ""), span(base-mib, base, ""), module, span(base+9*mib, base+10*mib, "")}, base - mib - size},
		"an exact fit":         {procfs.Maps{span(full, base-size, ""), module}, base - size},
		"too small":            {procfs.Maps{span(full, base-size+4*kib, ""), module}, 0},
		"else the first above": {procfs.Maps{span(full, base, ""), module, span(base+4*mib, base+5*mib, ""), span(base+9*mib, base+10*mib, "")}, base + 4*mib - size},
		"out of reach":         {procfs.Maps{span(full, base, ""), module, span(base+3*gib, base+4*gib, "")}, 0},
		"under the stack":      {procfs.Maps{span(full, base, ""), module, span(base+9*mib, base+10*mib, "[stack]")}, 0},
		"around the heap":      {procfs.Maps{span(full, base, ""), module, span(base+4*mib, base+5*mib, "[heap]"), span(base+9*mib, base+10*mib, "")}, 0},
	} {
		if got := gapNear(test.layout, base, size); got != test.want {
			t.Errorf("%s: got %#x, want %#x", name, got, test.want)
		}
	}
}

func TestGapNearLeavesTheLowestPagesAlone(t *testing.T) {
	layout := procfs.Maps{span(4*mib, 5*mib, "not PIE")}
	if fits, not := gapNear(layout, 4*mib, 4*mib-64*kib), gapNear(layout, 4*mib, 4*mib-60*kib); fits != 64*kib || not != 0 {
		t.Errorf("got %#x and %#x, want 0x10000 and none", fits, not)
	}
}

func TestHeaders(t *testing.T) {
	const page = 4 * kib
	data := func(at, offset, inode uint64) procfs.Mapping {
		return procfs.Mapping{Start: at * page, End: (at + 1) * page, Offset: offset * page, File: procfs.FileID{Inode: inode}}
	}
	code := func(at, offset, inode uint64) procfs.Mapping {
		m := data(at, offset, inode)
		m.Exec = true
		return m
	}
	shared := code(1, 0, 7)
	shared.Shared = true
	for name, test := range map[string]struct {
		layout procfs.Maps
		want   []int // places in layout
	}{
		"the usual layout":        {procfs.Maps{data(1, 0, 7), code(2, 1, 7), data(3, 2, 7)}, []int{0}},
		"code first":              {procfs.Maps{code(1, 0, 7), data(2, 1, 7)}, []int{0}},
		"code in two parts":       {procfs.Maps{data(1, 0, 7), code(2, 1, 7), data(3, 2, 7), code(4, 3, 7)}, []int{0}},
		"all in the first page":   {procfs.Maps{data(1, 0, 7), code(2, 0, 7), data(3, 0, 7), data(4, 0, 7)}, []int{0}},
		"two libraries":           {procfs.Maps{data(1, 0, 7), code(2, 1, 7), data(3, 0, 8), code(4, 1, 8)}, []int{0, 2}},
		"one loaded twice":        {procfs.Maps{data(1, 0, 7), code(2, 1, 7), data(3, 0, 7), code(4, 1, 7)}, []int{0, 2}},
		"also mapped to be read":  {procfs.Maps{data(1, 0, 7), data(5, 0, 7), code(6, 1, 7)}, []int{1}},
		"data, and no code":       {procfs.Maps{data(1, 0, 7), data(2, 1, 7)}, nil},
		"anonymous code":          {procfs.Maps{code(1, 0, 0)}, nil},
		"shared code":             {procfs.Maps{shared}, nil},
		"code without its header": {procfs.Maps{code(2, 1, 7)}, nil},
	} {
		var want []procfs.Mapping
		for _, i := range test.want {
			want = append(want, test.layout[i])
		}
		if got := headers(test.layout); !slices.Equal(got, want) {
			t.Errorf("%s: got %+v, want %+v", name, got, want)
		}
	}
}
