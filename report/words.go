package report

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// threeDigits never uses an exponent, and keeps trailing zeros so that columns look even.
func threeDigits(x float64) string {
	decimals := 0
	if size := math.Abs(x); size < 9.995 {
		decimals = 2
	} else if size < 99.95 {
		decimals = 1
	}
	return strconv.FormatFloat(x, 'f', decimals, 64)
}

func duration(seconds float64) string {
	switch size := math.Abs(seconds); {
	case size == 0:
		return "0 s"
	case size < 999.5e-9:
		return threeDigits(seconds*1e9) + " ns"
	case size < 999.5e-6:
		return threeDigits(seconds*1e6) + " us"
	case size < 999.5e-3:
		return threeDigits(seconds*1e3) + " ms"
	case size < 99999.5:
		return threeDigits(seconds) + " s"
	case size < 1e12:
		return threeDigits(seconds/3600) + " h"
	}
	return fmt.Sprintf("%.2e s", seconds)
}

func percent(share float64) string {
	switch {
	case share > 0 && share < 0.0005:
		return "<0.1%"
	case share < 9.9995:
		return fmt.Sprintf("%.1f%%", share*100)
	}
	return fmt.Sprintf("%.6g%%", math.Round(share*100))
}

// grouped writes a count with commas between the thousands.
func grouped(n uint64) string {
	digits := strconv.FormatUint(n, 10)
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

// roughly writes an estimated count with no more digits than it deserves.
func roughly(n uint64) string {
	if n < 1000 {
		return grouped(n)
	}
	size, prefixes := float64(n)/1000, "kMGTPE"
	for size >= 999.5 {
		size, prefixes = size/1000, prefixes[1:]
	}
	return threeDigits(size) + prefixes[:1]
}

func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// someOf lists at most limit items.
func someOf(items []string, limit int) string {
	if len(items) <= limit {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:limit], ", "), len(items)-limit)
}

// ranges writes sorted numbers as "1-3" and "7".
func ranges(numbers []int) []string {
	var spans []string
	for len(numbers) > 0 {
		last := 0
		for last+1 < len(numbers) && numbers[last+1] == numbers[last]+1 {
			last++
		}
		span := strconv.Itoa(numbers[0])
		if last > 0 {
			span += "-" + strconv.Itoa(numbers[last])
		}
		spans, numbers = append(spans, span), numbers[last+1:]
	}
	return spans
}
