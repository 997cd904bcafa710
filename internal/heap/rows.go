package heap

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

const header = "ts_ns,delta,current,tid,op\n"

const (
	allocateOp = 1
	freeOp     = 2
)

// A row is a line of the log.
type row struct {
	time       int64
	size, live uint64
	tid, op    uint32
}

// appendRows is several times as fast as strconv, which a busy program would wait for.
func appendRows(text []byte, rows []row) []byte {
	const longest = 96 // with the eight bytes that each write may spill
	at := len(text)
	text = slices.Grow(text, longest*len(rows))
	text = text[:cap(text)]
	var tid [24]byte
	var tidLength int
	for i := range rows {
		r := &rows[i]
		at = putNumber(text, at, uint64(r.time))
		text[at], text[at+1] = ',', '-'
		if at++; r.op == freeOp && r.size > 0 {
			at++
		}
		at = putNumber(text, at, r.size)
		text[at] = ','
		at = putNumber(text, at+1, r.live)
		if i == 0 || r.tid != rows[i-1].tid {
			tid[0] = ','
			tidLength = putNumber(tid[:], 1, uint64(r.tid))
		}
		*(*[16]byte)(text[at:]) = [16]byte(tid[:])
		at += tidLength
		binary.LittleEndian.PutUint32(text[at:], ','|('0'+r.op)<<8|'\n'<<16)
		at += 3
	}
	return text[:at]
}

// putNumber writes n in decimal, and returns where it ends.
func putNumber(text []byte, at int, n uint64) int {
	const zeros = 0x3030303030303030
	if n >= 1e8 {
		at = putNumber(text, at, n/1e8)
		binary.LittleEndian.PutUint64(text[at:], eightDigits(n%1e8)|zeros)
		return at + 8
	}
	digits := eightDigits(n)
	leading := bits.TrailingZeros64(digits|1<<56) / 8
	binary.LittleEndian.PutUint64(text[at:], (digits|zeros)>>(8*leading))
	return at + 8 - leading
}

// eightDigits spreads n over a byte a digit, the first lowest, by halving all parts at once.
func eightDigits(n uint64) uint64 {
	fours := n/10000 | n%10000<<32
	hundreds := fours * 10486 >> 20 & 0x0000007f0000007f
	twos := hundreds | (fours-100*hundreds)<<16
	tens := twos * 103 >> 10 & 0x000f000f000f000f
	return tens | (twos-10*tens)<<8
}
