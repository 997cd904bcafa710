package packed

import (
	"math"
	"reflect"
	"testing"
)

type sample struct {
	Name   string
	Signed int
	Count  uint64
	Set    bool
	Time   *float64
	Rows   []struct{ Words []string }
}

func samples() []sample {
	return []sample{{}, {"\xff\x00", -1, math.MaxUint64, true, new(0.0), []struct{ Words []string }{{}, {[]string{"", "a"}}}}}
}

func TestValuesComeBackAndEveryCutIsNoticed(t *testing.T) {
	want := samples()
	data := Append(nil, &want)
	var got []sample
	if rest, err := Decode(append(data, '!'), &got); err != nil || string(rest) != "!" || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, then %q: %v", got, rest, err)
	}
	for size := range data {
		if _, err := Decode(data[:size], new([]sample)); err == nil {
			t.Errorf("%d of %d bytes pass", size, len(data))
		}
	}
}

func TestAnotherLayoutIsRefused(t *testing.T) {
	if _, err := Decode(Append(nil, &struct{ A int }{1}), new(struct{ B int })); err == nil {
		t.Error("a renamed field passes")
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(Append(nil, new(samples())))
	f.Add(append(Append(nil, new([]sample))[:4], 0xff, 0xff, 0xff, 0xff, 0x7f))
	f.Fuzz(func(t *testing.T, data []byte) {
		var got []sample
		if _, err := Decode(data, &got); err == nil && len(Append(nil, &got)) > len(data) {
			t.Errorf("%q grew into %+v", data, got)
		}
	})
}
