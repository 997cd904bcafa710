package api

import (
	"bytes"
	"testing"
)

// FuzzReadRequest checks that whatever is let through has what the server relies on.
func FuzzReadRequest(f *testing.F) {
	for _, seed := range []string{
		`{"version":1,"op":"attach","pids":[1],"dir":"/","umask":18}`, `{"version":1,"op":"attach","pids":[-1],"dir":"/"}`,
		`{"version":1,"op":"attach","pids":[4294967297],"dir":"/"}`, `{"version":1,"op":"add","id":"a","groups":["BLAS"]}`,
		"\ufeff\r\n\n{\"version\":1,\"op\":\"list\"}\r\n", `{"version":1,"op":"stop"}`, `null`, `{"version":2}`, "",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		r, refusal := ReadRequest(bytes.NewReader(data))
		if refusal.Error != nil {
			return
		}
		if r.Version != Version || r.Op == Attach && (len(r.PIDs) == 0 || r.PIDs[0] <= 0 || int(int32(r.PIDs[0])) != r.PIDs[0]) ||
			r.Op != Attach && r.Op != List && r.ID == "" {
			t.Errorf("let through %+v", r)
		}
	})
}
