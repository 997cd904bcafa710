//go:build !amd64

package jit

// plainEntry declines all of V8's code, whose entries are known only for x86-64.
func plainEntry([]byte) int { return 0 }
