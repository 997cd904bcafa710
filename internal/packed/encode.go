package packed

import (
	"encoding/binary"
	"reflect"
	"unsafe"
)

// Append encodes a value. It panics on a type that it cannot encode.
func Append[T any](data []byte, value *T) []byte {
	p := planOf(reflect.TypeFor[T]())
	return appendFields(binary.LittleEndian.AppendUint32(data, p.layout), p.steps, unsafe.Pointer(value))
}

func appendFields(data []byte, steps []step, base unsafe.Pointer) []byte {
	for i := range steps {
		s := &steps[i]
		switch field := unsafe.Add(base, s.offset); s.kind {
		case reflect.Bool:
			data = appendBool(data, *(*bool)(field))
		case reflect.Int:
			data = binary.AppendUvarint(data, uint64(*(*int)(field)))
		case reflect.Int64, reflect.Uint64:
			data = binary.AppendUvarint(data, *(*uint64)(field))
		case reflect.Float64:
			data = binary.LittleEndian.AppendUint64(data, *(*uint64)(field))
		case reflect.String:
			text := *(*string)(field)
			data = append(binary.AppendUvarint(data, uint64(len(text))), text...)
		case reflect.Pointer:
			target := *(*unsafe.Pointer)(field)
			if data = appendBool(data, target != nil); target != nil {
				data = appendFields(data, s.element, target)
			}
		case reflect.Slice:
			list := (*sliceHeader)(field)
			data = binary.AppendUvarint(data, uint64(list.len))
			for i := range uintptr(list.len) {
				data = appendFields(data, s.element, unsafe.Add(list.data, i*s.size))
			}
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
