//go:build !amd64 && !arm64

package breakpoint

import "runtime"

func (p *Planner) outline(s Site, _ func(uint64) bool) (Outline, error) {
	return Outline{Entry: s.Addr, Untimed: "peak does not look for return instructions on " + runtime.GOARCH}, nil
}
