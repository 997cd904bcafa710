package breakpoint

// walk visits the instructions of r, with their bytes, while visit returns true.
// It returns the end of the last that it visited. visit must not read.
func (rd *reader) walk(r Range, visit func(*instruction, []byte) bool) uint64 {
	var in instruction
	for addr := r.Start; ; {
		code, from := rd.read(Range{addr, r.End}), addr
		for in.measure(code, addr) {
			addr = in.end()
			if !visit(&in, code) {
				return addr
			}
			code = code[in.size:]
		}
		if addr == from { // else the buffer may have cut an instruction
			return addr
		}
	}
}
