// Package packed encodes plain data for a peer that has the same types. It is
// many times faster than JSON; unlike gob it costs nothing for each new stream,
// and keeps a pointer to zero.
package packed

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"math"
	"reflect"
	"sync"
)

var layouts sync.Map // reflect.Type to uint32

// layout is a checksum of a type's field names and kinds. The type must not be recursive.
func layout(t reflect.Type) uint32 {
	sum, known := layouts.Load(t)
	if !known {
		sum = crc32.ChecksumIEEE(describe(nil, t))
		layouts.Store(t, sum)
	}
	return sum.(uint32)
}

func describe(text []byte, t reflect.Type) []byte {
	text = append(text, t.Kind().String()...)
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice:
		text = describe(text, t.Elem())
	case reflect.Struct:
		for field := range t.Fields() {
			if !field.IsExported() {
				panic(fmt.Sprintf("packed: %v has the unexported field %s", t, field.Name))
			}
			text = describe(append(text, field.Name...), field.Type)
		}
	case reflect.Bool, reflect.Int, reflect.Int64, reflect.Uint64, reflect.Float64, reflect.String:
	default:
		panic(fmt.Sprintf("packed: there is no encoding for %v", t))
	}
	return append(text, ';')
}

// Append encodes a value. It panics on a type that it cannot encode.
func Append[T any](data []byte, value *T) []byte {
	v := reflect.ValueOf(value).Elem()
	return appendValue(binary.LittleEndian.AppendUint32(data, layout(v.Type())), v)
}

func appendValue(data []byte, v reflect.Value) []byte {
	switch v.Kind() {
	case reflect.Bool:
		return appendBool(data, v.Bool())
	case reflect.Int, reflect.Int64:
		return binary.AppendUvarint(data, uint64(v.Int()))
	case reflect.Uint64:
		return binary.AppendUvarint(data, v.Uint())
	case reflect.Float64:
		return binary.LittleEndian.AppendUint64(data, math.Float64bits(v.Float()))
	case reflect.String:
		return append(binary.AppendUvarint(data, uint64(v.Len())), v.String()...)
	case reflect.Pointer:
		if data = appendBool(data, !v.IsNil()); !v.IsNil() {
			data = appendValue(data, v.Elem())
		}
	case reflect.Slice:
		data = binary.AppendUvarint(data, uint64(v.Len()))
		for i := range v.Len() {
			data = appendValue(data, v.Index(i))
		}
	case reflect.Struct:
		for i := range v.NumField() {
			data = appendValue(data, v.Field(i))
		}
	}
	return data
}

func appendBool(data []byte, set bool) []byte {
	if set {
		return append(data, 1)
	}
	return append(data, 0)
}

// Decode fills a zero value from the start of data, and returns the rest.
func Decode[T any](data []byte, value *T) ([]byte, error) {
	v := reflect.ValueOf(value).Elem()
	if len(data) < 4 || binary.LittleEndian.Uint32(data) != layout(v.Type()) {
		return nil, errors.New("it comes from another version of peak")
	}
	const growth = 16 // a byte becomes a string's header at worst
	d := decoder{rest: data[4:], room: growth * uint64(len(data))}
	if d.value(v); d.broken {
		return nil, errors.New("it is cut short or damaged")
	}
	return d.rest, nil
}

// A decoder reads zeros once it is broken.
type decoder struct {
	rest   []byte
	room   uint64 // bytes that slices may still take
	broken bool
}

func (d *decoder) fail() { d.rest, d.broken = nil, true }

func (d *decoder) number() uint64 {
	n, size := binary.Uvarint(d.rest)
	if size <= 0 {
		d.fail()
		return 0
	}
	d.rest = d.rest[size:]
	return n
}

func (d *decoder) bytes(n uint64) (taken []byte) {
	if n > uint64(len(d.rest)) {
		d.fail()
		return nil
	}
	taken, d.rest = d.rest[:n], d.rest[n:]
	return taken
}

func (d *decoder) value(v reflect.Value) {
	switch v.Kind() {
	case reflect.Bool:
		v.SetBool(d.number() != 0)
	case reflect.Int, reflect.Int64:
		v.SetInt(int64(d.number()))
	case reflect.Uint64:
		v.SetUint(d.number())
	case reflect.Float64:
		if bits := d.bytes(8); bits != nil {
			v.SetFloat(math.Float64frombits(binary.LittleEndian.Uint64(bits)))
		}
	case reflect.String:
		v.SetString(string(d.bytes(d.number())))
	case reflect.Pointer:
		if d.number() != 0 {
			v.Set(reflect.New(v.Type().Elem()))
			d.value(v.Elem())
		}
	case reflect.Slice:
		d.slice(v)
	case reflect.Struct:
		for i := range v.NumField() {
			d.value(v.Field(i))
		}
	}
}

func (d *decoder) slice(v reflect.Value) {
	n := d.number()
	if n == 0 {
		return
	}
	size := n * uint64(v.Type().Elem().Size())
	if n > uint64(len(d.rest)) || size > d.room {
		d.fail()
		return
	}
	d.room -= size
	v.Grow(int(n))
	v.SetLen(int(n))
	for i := range int(n) {
		d.value(v.Index(i))
	}
}
