package config

import (
	"errors"
	"strings"
)

// Trace says whether a trace is recorded, and how large it may get.
type Trace struct {
	On    bool
	Limit int64 // bytes for one process; 0 for no limit
}

const defaultTraceLimit = 1 << 30

func parseSize(text string) (int64, error) {
	const least, most = 1 << 16, 1 << 50
	word := strings.TrimSuffix(strings.TrimSuffix(normalWord(text), "b"), "i")
	if word == "off" {
		return 0, nil
	}
	unit := 1.0
	if i := strings.IndexAny(word, "kmgt"); i >= 0 && i == len(word)-1 {
		word, unit = word[:i], float64(int64(1<<10)<<(10*strings.IndexByte("kmgt", word[i])))
	}
	number, ok := parseNumber(word)
	if !ok || number*unit < least || number*unit > most {
		return 0, errors.New("want a size from 64K to 1024T, such as 200M or 4G, or off")
	}
	return int64(number * unit), nil
}
