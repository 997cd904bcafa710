package harness

import (
	"encoding/json"
	"testing"
)

// Decode reads the whole report into a value, for the sections that Report lacks.
func (r Report) Decode(t testing.TB, into any) {
	t.Helper()
	Must(t, json.Unmarshal([]byte(r.text), into))
}
