package packed

import (
	"encoding/binary"
	"errors"
	"reflect"
	"unsafe"
)

// Decode fills a zero value from the start of data, and returns the rest.
func Decode[T any](data []byte, value *T) ([]byte, error) {
	p := planOf(reflect.TypeFor[T]())
	if len(data) < 4 || binary.LittleEndian.Uint32(data) != p.layout {
		return nil, errors.New("it comes from another version of peak")
	}
	const growth = 24 // a byte becomes a slice's header at worst
	d := decoder{data: data, at: 4, room: growth * uint64(len(data)), slabs: make([]sliceHeader, p.slabs)}
	if d.fields(p.steps, unsafe.Pointer(value)); d.broken {
		return nil, errors.New("it is cut short or damaged")
	}
	return data[d.at:], nil
}

// A decoder reads zeros once it is broken.
type decoder struct {
	data   []byte
	at     int
	room   uint64 // bytes that the result may still take
	broken bool

	slabs  []sliceHeader // for each step, the elements that its next values are cut from
	recent [64]string    // by length; most rows repeat the words of the last
}

func (d *decoder) fail() { d.at, d.broken = len(d.data), true }

func (d *decoder) number() uint64 {
	n, size := binary.Uvarint(d.data[d.at:])
	if size <= 0 {
		d.fail()
		return 0
	}
	d.at += size
	return n
}

func (d *decoder) bytes(n uint64) []byte {
	if n > uint64(len(d.data)-d.at) {
		d.fail()
		return nil
	}
	d.at += int(n)
	return d.data[d.at-int(n) : d.at]
}

func (d *decoder) text() string {
	text := d.bytes(d.number())
	known := &d.recent[len(text)%len(d.recent)]
	if *known != string(text) {
		*known = string(text)
	}
	return *known
}

func (d *decoder) fields(steps []step, base unsafe.Pointer) {
	for i := range steps {
		s := &steps[i]
		switch field := unsafe.Add(base, s.offset); s.kind {
		case reflect.Bool:
			*(*bool)(field) = d.number() != 0
		case reflect.Int:
			*(*int)(field) = int(d.number())
		case reflect.Int64, reflect.Uint64:
			*(*uint64)(field) = d.number()
		case reflect.Float64:
			if bits := d.bytes(8); bits != nil {
				*(*uint64)(field) = binary.LittleEndian.Uint64(bits)
			}
		case reflect.String:
			*(*string)(field) = d.text()
		case reflect.Pointer:
			*(*unsafe.Pointer)(field) = d.elements(s, min(d.number(), 1)).data
		case reflect.Slice:
			*(*sliceHeader)(field) = d.elements(s, d.number())
		}
	}
}

func (d *decoder) elements(s *step, count uint64) sliceHeader {
	if count == 0 {
		return sliceHeader{}
	}
	size := count * uint64(s.size)
	if count > uint64(len(d.data)-d.at) || size > d.room {
		d.fail()
		return sliceHeader{}
	}
	d.room -= size
	const slabLength = 32
	n, slab := int(count), &d.slabs[s.slab]
	if slab.cap-slab.len < n {
		length := max(n, slabLength)
		*slab = sliceHeader{data: reflect.MakeSlice(s.slice, length, length).UnsafePointer(), cap: length}
	}
	list := sliceHeader{unsafe.Add(slab.data, uintptr(slab.len)*s.size), n, n}
	slab.len += n
	for i := range uintptr(n) {
		d.fields(s.element, unsafe.Add(list.data, i*s.size))
	}
	return list
}
