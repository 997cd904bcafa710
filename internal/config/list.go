package config

import (
	"strings"
	"unicode"
)

const openers, closers = "(<[{", ")>]}"

// splitList splits at the commas that are no part of a C++ name. A bracket that
// is never closed, as in the glob "vector<*", hides no comma.
func splitList(text string) []string {
	var commas []int
	var open [len(openers)][]int // where each kind of bracket was opened
	for i := 0; i < len(text); i++ {
		if n := operatorLength(text, i); n > 0 {
			i += n - 1
		} else if text[i] == ',' || text[i] == '\n' {
			commas = append(commas, i)
		} else if kind := strings.IndexByte(openers, text[i]); kind >= 0 {
			open[kind] = append(open[kind], i)
		} else if kind := strings.IndexByte(closers, text[i]); kind >= 0 && len(open[kind]) > 0 {
			start := open[kind][len(open[kind])-1]
			commas = before(commas, start)
			for k := range open {
				open[k] = before(open[k], start)
			}
		}
	}
	var names []string
	start := 0
	for _, end := range append(commas, len(text)) {
		if name := trimName(text[start:end]); name != "" {
			names = append(names, name)
		}
		start = end + 1
	}
	return names
}

// before drops the positions from limit on.
func before(positions []int, limit int) []int {
	for len(positions) > 0 && positions[len(positions)-1] >= limit {
		positions = positions[:len(positions)-1]
	}
	return positions
}

// operatorLength measures the operator at text[i], if it looks like a bracket or a comma.
func operatorLength(text string, i int) int {
	if strings.HasPrefix(text[i:], "->") {
		return len("->")
	}
	rest, found := strings.CutPrefix(text[i:], "operator")
	if !found || i > 0 && isIdentifier(text[i-1]) {
		return 0
	}
	rest = strings.TrimLeft(rest, " ")
	keyword := len(text) - i - len(rest)
	for _, symbol := range [...]string{"<=>", "<<", ">>", "<", ">"} {
		if strings.HasPrefix(rest, symbol) {
			return keyword + len(symbol)
		}
	}
	// Before another name the comma separates: C allows a function called "operator".
	if after, comma := strings.CutPrefix(rest, ","); comma {
		if after = strings.TrimLeft(after, " "); after == "" || strings.IndexByte("(<,\n", after[0]) >= 0 {
			return keyword + 1
		}
	}
	return 0
}

func isIdentifier(c byte) bool {
	return c == '_' || c >= '0' && c <= '9' || c >= 'a' && c <= 'z' || c >= 'A' && c <= 'Z'
}

// trimName also drops the invisible characters that come with pasted text.
func trimName(name string) string {
	return strings.TrimFunc(name, func(r rune) bool { return unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) })
}
