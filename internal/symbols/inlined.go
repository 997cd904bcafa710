package symbols

import (
	"debug/dwarf"
	"slices"
	"time"
)

// The search for inlined copies reads at most this much DWARF, for at most this long, per file.
const (
	maxDWARF     = 64 << 20
	maxDWARFTime = time.Second
	// For a library's separate debug file. Reading glibc's would triple peak's memory for -t malloc.
	maxLibraryDWARF = 2 << 20
)

// A sourceFunction identifies a function across compilation units.
type sourceFunction struct {
	linkage, name string
	line          int64 // tells static functions of one name apart
}

type inlining struct {
	inlined map[sourceFunction]bool
	bodies  map[uint64]sourceFunction // of the addresses asked for
}

// Inlined returns the Display names of the matches that DWARF shows to be also inlined
// somewhere in this file. It stops after a second, and skips a file with over 64 MiB of
// DWARF, or over 2 MiB in a library's separate debug file. It borrows the file.
func (f *File) Inlined(matches []Match) ([]string, error) {
	if len(matches) == 0 || f.closed && !f.hadDWARF() {
		return nil, nil
	}
	addresses := map[uint64]bool{}
	for _, m := range matches {
		addresses[m.Addr] = true
	}
	var found inlining
	err := f.Borrow(func() { found = f.readInlining(addresses) })
	var names []string
	for _, m := range matches {
		if function, ok := found.bodies[m.Addr]; ok && found.inlined[function] && !slices.Contains(names, m.Display) {
			names = append(names, m.Display)
		}
	}
	return names, err
}

// readInlining returns what it had found when it met damage or a limit.
func (f *File) readInlining(addresses map[uint64]bool) inlining {
	found := inlining{map[sourceFunction]bool{}, map[uint64]sourceFunction{}}
	source, limit := &f.object, uint64(maxDWARF)
	if debug := f.debugFile(); debug != nil {
		source = &debug.object
		if !f.isProgram {
			limit = maxLibraryDWARF
		}
	}
	if source.section(".debug_info") != nil {
		_ = found.read(source, limit, addresses)
	}
	return found
}

func (found inlining) read(source *object, limit uint64, addresses map[uint64]bool) (err error) {
	defer recoverDamage(&err)
	deadline := time.Now().Add(maxDWARFTime)
	data, err := source.loadDWARF(limit)
	if err != nil {
		return err
	}
	entries := data.Reader()
	origins := origins{data.Reader(), map[dwarf.Offset]sourceFunction{}}
	var enclosing dwarf.Offset
	for count := 0; count%1024 != 0 || time.Now().Before(deadline); count++ {
		e, err := entries.Next()
		if e == nil {
			return err
		}
		origin, hasOrigin := e.Val(dwarf.AttrAbstractOrigin).(dwarf.Offset)
		switch e.Tag {
		case dwarf.TagSubprogram:
			enclosing = origin
			if e.Val(dwarf.AttrLowpc) == nil && e.Val(dwarf.AttrRanges) == nil {
				entries.SkipChildren()
				continue
			}
			ranges, _ := data.Ranges(e)
			for _, r := range ranges {
				if addresses[r[0]] {
					found.bodies[r[0]] = origins.resolve(e.Offset)
				}
			}
		case dwarf.TagInlinedSubroutine:
			// GCC may split a function and inline the part back, at the line of its declaration.
			if hasOrigin && (origin != enclosing || !origins.declaredAt(origin, e.Val(dwarf.AttrCallLine))) {
				found.inlined[origins.resolve(origin)] = true
			}
		case dwarf.TagEnumerationType, dwarf.TagSubroutineType, dwarf.TagArrayType:
			entries.SkipChildren()
		}
	}
	return nil
}

func (o *object) loadDWARF(left uint64, more ...string) (*dwarf.Data, error) {
	loaded := map[string][]byte{}
	added := []string{".debug_addr", ".debug_line_str", ".debug_str_offsets", ".debug_rnglists"}
	for _, name := range slices.Concat([]string{".debug_info", ".debug_abbrev", ".debug_str", ".debug_ranges"}, added, more) {
		s := o.section(name)
		if s == nil {
			continue
		}
		contents, err := o.contents(s, left)
		if err == nil {
			loaded[name], err = contents.read()
		}
		if err != nil {
			return nil, err
		}
		left -= contents.size
	}
	data, err := dwarf.New(loaded[".debug_abbrev"], nil, nil, loaded[".debug_info"], loaded[".debug_line"], nil, loaded[".debug_ranges"], loaded[".debug_str"])
	for _, name := range added {
		if err == nil {
			err = data.AddSection(name, loaded[name])
		}
	}
	return data, err
}

// origins follows a function's entry to its declaration.
type origins struct {
	reader *dwarf.Reader
	known  map[dwarf.Offset]sourceFunction
}

func (o origins) entry(offset dwarf.Offset) *dwarf.Entry {
	o.reader.Seek(offset)
	if e, _ := o.reader.Next(); e != nil {
		return e
	}
	return &dwarf.Entry{}
}

func (o origins) declaredAt(offset dwarf.Offset, line any) bool {
	declared, ok := o.entry(offset).Val(dwarf.AttrDeclLine).(int64)
	return ok && line == declared
}

func (o origins) resolve(start dwarf.Offset) sourceFunction {
	function, ok := o.known[start]
	if ok {
		return function
	}
	const maxLinks = 8
	for offset, links, more := start, 0, true; more && links < maxLinks; links++ {
		e := o.entry(offset)
		if linkage, ok := e.Val(dwarf.AttrLinkageName).(string); ok {
			function.linkage = linkage
		}
		if name, ok := e.Val(dwarf.AttrName).(string); ok {
			function.name = name
			function.line, _ = e.Val(dwarf.AttrDeclLine).(int64)
		}
		if offset, more = e.Val(dwarf.AttrAbstractOrigin).(dwarf.Offset); !more {
			offset, more = e.Val(dwarf.AttrSpecification).(dwarf.Offset)
		}
	}
	o.known[start] = function
	return function
}
