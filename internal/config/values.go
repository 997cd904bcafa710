package config

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A value is a type bound to the place where it is stored. A failed set leaves
// that place as it was.
type value struct {
	kind string // for the reference
	set  func(text string) error
}

// bind makes a value of a parser. With a nil place it only checks the text.
func bind[T any](kind string, place *T, parse func(string) (T, error)) value {
	return value{kind, func(text string) error {
		parsed, err := parse(text)
		if err == nil && place != nil {
			*place = parsed
		}
		return err
	}}
}

func verbatim(kind string, place *string) value {
	return bind(kind, place, func(text string) (string, error) { return text, nil })
}

// list adds to its place, so that all sources of targets are merged.
func list(place *[]string) value {
	return value{"list", func(text string) error {
		names := splitList(text)
		if len(names) == 0 {
			return errors.New("the list names nothing")
		}
		if place != nil {
			*place = append(*place, names...)
		}
		return nil
	}}
}

func paths(place *[]string) value {
	return value{"path", func(text string) error {
		*place = append(*place, text)
		return nil
	}}
}

func normalWord(text string) string { return strings.ToLower(strings.TrimSpace(text)) }

func parseSwitch(text string) (bool, error) {
	switch normalWord(text) {
	case "1", "true", "yes", "on":
		return true, nil
	case "0", "false", "no", "off":
		return false, nil
	}
	return false, errors.New("want 1, true, yes or on, or 0, false, no or off")
}

func onOff(place *bool) value { return bind("switch", place, parseSwitch) }

func choice(place *Choice) value {
	return bind("switch or auto", place, func(text string) (Choice, error) {
		switch on, err := parseSwitch(text); {
		case normalWord(text) == "auto":
			return Auto, nil
		case err != nil:
			return Auto, errors.New("want 1, 0 or auto")
		case on:
			return Always, nil
		}
		return Never, nil
	})
}

// pick passes use the index of the option given. An option lists its spellings
// with slashes between them.
func pick(use func(index int), options ...string) value {
	kind := strings.Join(options, ", ")
	return value{kind, func(text string) error {
		index := slices.IndexFunc(options, func(option string) bool {
			return slices.Contains(strings.Split(option, "/"), normalWord(text))
		})
		if index < 0 {
			return fmt.Errorf("want one of %s", kind)
		}
		if use != nil {
			use(index)
		}
		return nil
	}}
}

// either sets its place for the first of two words and clears it for the second.
func either(place *bool, yes, no string) value {
	return pick(func(index int) { *place = index == 0 }, yes, no)
}

const unbounded = math.MaxInt64

func parseNumber(text string) (float64, bool) {
	number, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	return number, err == nil && !math.IsNaN(number) && !math.IsInf(number, 0)
}

func whole[T int | uint64](place *T, least, most int64) value {
	kind := fmt.Sprintf("integer, %d to %d", least, most)
	if most == unbounded {
		kind = fmt.Sprintf("integer, %d or more", least)
	}
	return bind(kind, place, func(text string) (T, error) {
		n, ok := parseNumber(text) // takes 1e6 too
		if !ok || n != math.Trunc(n) || n < float64(least) || n > float64(most) {
			return 0, fmt.Errorf("want an %s", kind)
		}
		return T(min(n, 1<<62)), nil
	})
}

func atLeast(place *float64, least float64) value {
	kind := fmt.Sprintf("number, %g or more", least)
	return bind(kind, place, func(text string) (float64, error) {
		if n, ok := parseNumber(text); ok && n >= least {
			return n, nil
		}
		return 0, fmt.Errorf("want a %s", kind)
	})
}

func fraction(place *float64) value {
	const kind = "number above 0, up to 1"
	return bind(kind, place, func(text string) (float64, error) {
		if n, ok := parseNumber(text); ok && n > 0 && n <= 1 {
			return n, nil
		}
		return 0, errors.New("want a " + kind)
	})
}

func parseRatio(text string) (float64, error) {
	digits, percent := strings.CutSuffix(strings.TrimSpace(text), "%")
	n, ok := parseNumber(digits)
	if !ok || n < 0 {
		return 0, errors.New("want a share of the run time, such as 0.1 or 2%")
	}
	if percent {
		n /= 100
	}
	return n, nil
}

func ratio(place *float64) value { return bind("ratio", place, parseRatio) }

// longestSpan stands for "for ever", and leaves room to add spans up.
const longestSpan = 50 * 365 * 24 * time.Hour

func parseSpan(text string, unit time.Duration) (time.Duration, bool) {
	n, ok := parseNumber(text)
	if !ok || n < 0 {
		return 0, false
	}
	if n == 0 {
		return 0, true
	}
	// 0 means "off", so nothing else may round to it.
	return max(time.Duration(math.Round(min(n*float64(unit), float64(longestSpan)))), 1), true
}

func span(place *time.Duration, unit time.Duration, unitName string) value {
	return bind(unitName, place, func(text string) (time.Duration, error) {
		if d, ok := parseSpan(text, unit); ok {
			return d, nil
		}
		return 0, fmt.Errorf("want a number of %s, 0 or more", unitName)
	})
}

func seconds(place *time.Duration) value { return span(place, time.Second, "seconds") }
func millis(place *time.Duration) value  { return span(place, time.Millisecond, "milliseconds") }
func micros(place *time.Duration) value  { return span(place, time.Microsecond, "microseconds") }

// parseDuration reads a flag's duration. A bare number is seconds, as for sleep.
func parseDuration(text string) (time.Duration, error) {
	d, ok := parseSpan(text, time.Second)
	if !ok {
		d, _ = time.ParseDuration(strings.TrimSpace(text))
	}
	if d <= 0 {
		return 0, errors.New("want a time above zero, such as 500ms, 30s or 1h30m")
	}
	return min(d, longestSpan), nil
}

// templateFields are the names that a path template may hold in braces.
func templateFields() []string {
	return []string{"{jobid}", "{stepid}", "{host}", "{rank}", "{pid}", "{session}"}
}

func template(place *string) value {
	return bind("path template", place, func(text string) (string, error) {
		rest := text
		for _, field := range templateFields() {
			rest = strings.ReplaceAll(rest, field, "")
		}
		if strings.ContainsAny(rest, "{}") {
			return "", fmt.Errorf("only %s can stand in braces", strings.Join(templateFields(), " "))
		}
		return text, nil
	})
}
