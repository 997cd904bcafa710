// Package install tries each way of installing peak.
package install

import (
	"testing"

	h "github.com/peak-profiler/peak/test/harness"
)

func TestMain(m *testing.M) { h.Main(m) }
