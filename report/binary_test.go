package report

import (
	"math"
	"reflect"
	"strings"
	"testing"
)

func TestBinaryFormKeepsEverySection(t *testing.T) {
	asJSON := func(p *Profile) string {
		var text strings.Builder
		must(t, WriteJSON(&text, Merge(p)))
		return text.String()
	}
	for _, folder := range []string{"testdata/format1", "../test/testdata/format1/job", "../test/testdata/format1/gpu"} {
		sent, _ := open(t, folder)
		data, err := sent.MarshalBinary()
		must(t, err)
		received := new(Profile)
		must(t, received.UnmarshalBinary(data))
		if got, want := asJSON(received), asJSON(sent); got != want {
			t.Errorf("%s became\n%s\nwant\n%s", folder, got, want)
		}
	}
}

func TestBinaryFormKeepsAProfileAndChecksIt(t *testing.T) {
	want, got := Merge(rankWith(0, 2, 1), rankWith(1, 2, 3)), new(Profile)
	want.Notes = []string{"a note"}
	data, err := want.MarshalBinary()
	if err == nil {
		err = got.UnmarshalBinary(data)
	}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v: %v", got, want, err)
	}

	want.Functions[0].Spread.Total.Max = math.NaN()
	if data, _ = want.MarshalBinary(); got.UnmarshalBinary(data) != nil || got.Functions[0].Spread != nil || got.Functions[0].Count != 4 {
		t.Errorf("a bad time must cost only the times; got %+v", got.Functions)
	}
	want.Ranks = maxRanks + 1
	if data, _ = want.MarshalBinary(); got.UnmarshalBinary(data) == nil {
		t.Error("too many ranks pass")
	}
}

func FuzzUnmarshalBinary(f *testing.F) {
	data, _ := Merge(rankWith(0, 2, 1), rankWith(1, 2, 3)).MarshalBinary()
	f.Add(data)
	f.Fuzz(func(t *testing.T, data []byte) {
		if p := new(Profile); p.UnmarshalBinary(data) == nil {
			if _, err := Merge(p).MarshalBinary(); err != nil {
				t.Errorf("it cannot be passed on: %v", err)
			}
		}
	})
}
