package report

import (
	"fmt"
	"reflect"
	"strings"
	"sync"
)

// maxFigure is beyond any counter, and sums of such stay finite.
const maxFigure = 1e30

// inRange is false for NaN too.
func inRange(figure float64) bool { return -maxFigure <= figure && figure <= maxFigure }

// A search returns the JSON path, from v on, of a figure that is out of range.
type search func(v reflect.Value) (path string, found bool)

var searches sync.Map // by reflect.Type

// outOfRange looks at every floating-point number in v. It goes by the type, so that no new field is forgotten.
func outOfRange(v reflect.Value) (path string, found bool) {
	s, known := searches.Load(v.Type())
	if !known {
		s, _ = searches.LoadOrStore(v.Type(), searchOf(v.Type()))
	}
	if s := s.(search); s != nil {
		return s(v)
	}
	return "", false
}

// searchOf returns nil for a type that holds no such number. Like the binary encoding, it takes
// no maps, interfaces or recursive types.
func searchOf(t reflect.Type) search {
	switch t.Kind() {
	case reflect.Float32, reflect.Float64:
		return func(v reflect.Value) (string, bool) { return "", !inRange(v.Float()) }
	case reflect.Struct:
		return searchOfFields(t)
	case reflect.Pointer:
		if element := searchOf(t.Elem()); element != nil {
			return func(v reflect.Value) (string, bool) {
				if v.IsNil() {
					return "", false
				}
				return element(v.Elem())
			}
		}
	case reflect.Slice, reflect.Array:
		if element := searchOf(t.Elem()); element != nil {
			return func(v reflect.Value) (string, bool) {
				for i := range v.Len() {
					if path, found := element(v.Index(i)); found {
						return fmt.Sprintf("[%d]%s", i, path), true
					}
				}
				return "", false
			}
		}
	}
	return nil
}

func searchOfFields(t reflect.Type) search {
	type field struct {
		index  int
		path   string
		search search
	}
	var fields []field
	for f := range t.Fields() {
		if !f.IsExported() && !f.Anonymous {
			continue
		}
		if s := searchOf(f.Type); s != nil && f.Anonymous {
			fields = append(fields, field{f.Index[0], "", s})
		} else if s != nil {
			fields = append(fields, field{f.Index[0], "." + jsonName(f), s})
		}
	}
	if len(fields) == 0 {
		return nil
	}
	return func(v reflect.Value) (string, bool) {
		for _, f := range fields {
			if path, found := f.search(v.Field(f.index)); found {
				return f.path + path, true
			}
		}
		return "", false
	}
}

func jsonName(f reflect.StructField) string {
	name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
	return name
}
