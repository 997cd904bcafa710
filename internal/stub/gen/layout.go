package main

import (
	"debug/dwarf"
	"debug/elf"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
)

// camel turns max_frames into MaxFrames.
func camel(name string) string {
	var out strings.Builder
	for word := range strings.SplitSeq(strings.ToLower(name), "_") {
		out.WriteString(strings.ToUpper(word[:1]) + word[1:])
	}
	return out.String()
}

func unexported(name string) string {
	name = camel(name)
	return strings.ToLower(name[:1]) + name[1:]
}

// writeSymbols declares the offset of each peak_name as atName.
func writeSymbols(out io.Writer, f *elf.File) (map[string]uint64, error) {
	symbols, err := f.Symbols()
	if err != nil {
		return nil, err
	}
	offsets := map[string]uint64{}
	for _, s := range symbols {
		if strings.HasPrefix(s.Name, "peak_") && !strings.Contains(s.Name, ".") {
			offsets[s.Name] = s.Value
		}
	}
	text := "// Offsets into the image.\nconst (\n"
	for _, name := range slices.Sorted(maps.Keys(offsets)) {
		text += fmt.Sprintf("at%s = %#x\n", camel(strings.TrimPrefix(name, "peak_")), offsets[name])
	}
	_, err = io.WriteString(out, text+")\n\n")
	return offsets, err
}

// writeLayout declares the structs and constants of the headers named *layout.h.
func writeLayout(out io.Writer, f *elf.File) error {
	data, err := f.DWARF()
	if err != nil {
		return err
	}
	declarations := map[string]string{}
	var files []*dwarf.LineFile
	for r := data.Reader(); ; {
		entry, err := r.Next()
		if err != nil {
			return err
		}
		if entry == nil {
			break
		}
		if entry.Tag == dwarf.TagCompileUnit {
			lines, err := data.LineReader(entry)
			if err != nil {
				return err
			}
			files = lines.Files()
		}
		if entry.Tag != dwarf.TagStructType && entry.Tag != dwarf.TagEnumerationType {
			continue
		}
		if file, ok := entry.Val(dwarf.AttrDeclFile).(int64); !ok || !strings.HasSuffix(files[file].Name, "layout.h") {
			continue
		}
		t, err := data.Type(entry.Offset)
		if err != nil {
			return err
		}
		declarations[t.String()] = declare(t)
	}
	for _, name := range slices.Sorted(maps.Keys(declarations)) {
		if _, err := io.WriteString(out, declarations[name]); err != nil {
			return err
		}
	}
	return nil
}

func declare(t dwarf.Type) string {
	var text string
	switch t := t.(type) {
	case *dwarf.EnumType:
		for _, value := range t.Val {
			text += fmt.Sprintf("%s = %d\n", unexported(value.Name), value.Val)
		}
		return "const (\n" + text + ")\n\n"
	case *dwarf.StructType:
		for _, field := range t.Field {
			text += camel(field.Name) + " " + goType(field.Type) + "\n"
		}
		text = "type " + goType(t) + " struct {\n" + text + "}\n\n"
	}
	return text
}

// goType relies on Go aligning these types as C does.
func goType(t dwarf.Type) string {
	switch t := t.(type) {
	case *dwarf.TypedefType:
		return goType(t.Type)
	case *dwarf.ArrayType:
		return fmt.Sprintf("[%d]%s", t.Count, goType(t.Type))
	case *dwarf.StructType:
		return unexported(t.StructName)
	case *dwarf.IntType:
		return fmt.Sprintf("int%d", 8*t.Size())
	default:
		return fmt.Sprintf("uint%d", 8*t.Size())
	}
}
