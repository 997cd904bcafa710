package symbols

import (
	"slices"
	"strings"
)

// DisplayName returns the best known name of the function that starts at addr, or "".
func (f *File) DisplayName(addr uint64) string {
	var hits []hit
	for _, t := range f.allTables() {
		for _, e := range t.at(addr) {
			if raw := t.name(e); raw != "" {
				hits = append(hits, hit{entry: e, raw: strings.Clone(raw), clone: f.parseName(addr, raw).IsClone()})
			}
		}
	}
	if len(hits) == 0 {
		return ""
	}
	return f.parseName(addr, slices.MinFunc(hits, comparePreference).raw).Display()
}
