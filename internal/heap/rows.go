package heap

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"strconv"
)

const header = "ts_ns,delta,current,tid,op\n"

const (
	allocateOp = 1
	freeOp     = 2
)

// A row is a line of the log. With a fifth field it would no longer be kept in registers.
type row struct {
	time       int64
	size, live uint64
	tidAndOp   uint64
}

const opBits = 2

func newRow(time int64, size, live uint64, tid int, op uint64) row {
	return row{time, size, live, uint64(uint32(tid))<<opBits | op}
}

// A formatter is several times as fast as strconv, which a busy program would wait
// for: from row to row, mostly just the last four digits of a number change.
type formatter struct {
	digits                [lastFour]uint32
	time, size, live, tid number
}

const lastFour = 10_000

// A number remembers the text of all but its last four digits.
type number struct {
	base   uint64 // a multiple of lastFour
	text   [16]byte
	length int
}

func newFormatter() *formatter {
	f := &formatter{}
	for n := range uint32(lastFour) {
		f.digits[n] = n/1000 | n/100%10<<8 | n/10%10<<16 | n%10<<24
	}
	return f
}

// A line has room for any offset that fits a byte, which spares the checks of bounds.
type line = [256 + 32]byte

// put writes a value and a comma, and returns where they end.
func (f *formatter) put(out *line, at uint8, n *number, value uint64) uint8 {
	const zeros = 0x30303030
	if value < lastFour {
		digits := f.digits[value]
		leading := uint8(bits.TrailingZeros32(digits|1<<24) / 8)
		binary.LittleEndian.PutUint64(out[at:], (uint64(digits)|zeros|','<<32)>>(8*leading&63))
		return at + 5 - leading
	}
	if value-n.base >= lastFour {
		n.base, n.length = value-value%lastFour, len(strconv.AppendUint(n.text[:0], value/lastFour, 10))
	}
	*(*[16]byte)(out[at:]) = n.text
	at += uint8(n.length)
	binary.LittleEndian.PutUint64(out[at:], uint64(f.digits[value-n.base])|zeros|','<<32)
	return at + 5
}

func (f *formatter) append(text []byte, rows []row) []byte {
	const longest = 80
	end := len(text)
	text = slices.Grow(text, longest*len(rows)+len(line{}))
	var tid [16]byte // with its comma
	var tidLength uint8
	lastTID := ^uint64(0)
	for _, r := range rows {
		out, op := (*line)(text[end:end+len(line{})]), r.tidAndOp&(1<<opBits-1)
		at := f.put(out, 0, &f.time, uint64(r.time))
		if out[at] = '-'; op == freeOp && r.size > 0 {
			at++
		}
		at = f.put(out, at, &f.size, r.size)
		at = f.put(out, at, &f.live, r.live)
		if r.tidAndOp>>opBits != lastTID {
			lastTID = r.tidAndOp >> opBits
			tidLength = f.put(out, at, &f.tid, lastTID) - at
			tid = [16]byte(out[at:])
		}
		*(*[16]byte)(out[at:]) = tid
		at += tidLength
		binary.LittleEndian.PutUint16(out[at:], ('0'+uint16(op))|'\n'<<8)
		end += int(at) + 2
	}
	return text[:end]
}
