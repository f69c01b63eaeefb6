package program

import (
	"cmp"
	"encoding"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"
)

func marshalsItself(t reflect.Type) bool {
	return t.Implements(reflect.TypeFor[json.Marshaler]()) || t.Implements(reflect.TypeFor[encoding.TextMarshaler]())
}

func isStored(f reflect.StructField) bool {
	isLock := f.Type == reflect.TypeFor[sync.Mutex]() || f.Type == reflect.TypeFor[sync.RWMutex]()
	return f.Tag.Get("json") != "-" && !isLock
}

// isRow also recognises plainrow.Row, which is defined as a Row.
func isRow(t reflect.Type) bool {
	return t.ConvertibleTo(reflect.TypeFor[Row]()) || t.ConvertibleTo(reflect.TypeFor[*Row]())
}

// survivesJSON refuses a type of which encoding/json would lose a part without a word.
func survivesJSON(t reflect.Type, addressable bool, outer []reflect.Type) error {
	if slices.Contains(outer, t) {
		return nil
	}
	outer = append(slices.Clip(outer), t)
	switch kind := t.Kind(); {
	case kind == reflect.Interface, isRow(t):
		return fmt.Errorf("a value of type %s does not come back from JSON as it was; use a type of your own", t)
	case marshalsItself(t), addressable && marshalsItself(reflect.PointerTo(t)):
		return checkEmbeddedMarshaler(t)
	case marshalsItself(reflect.PointerTo(t)):
		return fmt.Errorf("JSON would lose a %s in a map; use a pointer to it", t)
	case kind == reflect.Pointer, kind == reflect.Slice:
		return survivesJSON(t.Elem(), true, outer)
	case kind == reflect.Array:
		return survivesJSON(t.Elem(), addressable, outer)
	case kind == reflect.Map:
		return survivesJSON(t.Elem(), false, outer)
	case kind == reflect.Struct:
		return checkFields(t, addressable, outer)
	}
	return nil
}

func checkFields(t reflect.Type, addressable bool, outer []reflect.Type) error {
	for f := range t.Fields() {
		if !isStored(f) {
			continue
		}
		if !f.IsExported() {
			return fmt.Errorf("JSON would lose the field %s of %s; export it, or tag it `json:\"-\"`", f.Name, t)
		}
		if err := survivesJSON(f.Type, addressable, outer); err != nil {
			return err
		}
	}
	return checkNames(t, map[string]bool{}, nil)
}

// checkEmbeddedMarshaler refuses a struct that may have its encoding from one of several fields.
func checkEmbeddedMarshaler(t reflect.Type) error {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if t.Kind() != reflect.Struct {
		return nil
	}
	stored := slices.DeleteFunc(slices.Collect(t.Fields()), func(f reflect.StructField) bool { return !isStored(f) })
	for _, f := range stored {
		if !f.Anonymous || !marshalsItself(f.Type) && !marshalsItself(reflect.PointerTo(f.Type)) {
			continue
		}
		if len(stored) > 1 {
			return fmt.Errorf("JSON would lose all of %s but the embedded %s; give that field a name", t, f.Type)
		}
		if f.Type.Kind() == reflect.Struct {
			return checkEmbeddedMarshaler(f.Type)
		}
	}
	return nil
}

// checkNames refuses two fields of one name, of which encoding/json keeps one or none.
func checkNames(t reflect.Type, names map[string]bool, outer []reflect.Type) error {
	for f := range t.Fields() {
		if !isStored(f) {
			continue
		}
		tag, _, _ := strings.Cut(f.Tag.Get("json"), ",")
		name := cmp.Or(tag, f.Name)
		inner := f.Type
		if inner.Kind() == reflect.Pointer {
			inner = inner.Elem()
		}
		flattened := f.Anonymous && tag == "" && inner.Kind() == reflect.Struct
		switch {
		case names[name] && !flattened, flattened && slices.Contains(outer, inner):
			return fmt.Errorf("JSON would lose the field %s of %s, whose name another has too; "+
				"give it its own in a json tag", f.Name, t)
		case flattened:
			if err := checkNames(inner, names, append(outer, inner)); err != nil {
				return err
			}
		default:
			names[name] = true
		}
	}
	return nil
}

// isAllUTF8 reports whether encoding/json leaves the strings and keys in v as they are.
func isAllUTF8(v reflect.Value) bool {
	switch v.Kind() {
	case reflect.String:
		return utf8.ValidString(v.String()) || marshalsItself(reflect.PointerTo(v.Type()))
	case reflect.Pointer:
		return isAllUTF8(v.Elem())
	case reflect.Slice, reflect.Array:
		for _, item := range v.Seq2() {
			if !isAllUTF8(item) {
				return false
			}
		}
	case reflect.Map:
		for key, item := range v.Seq2() {
			if !isAllUTF8(key) || !isAllUTF8(item) {
				return false
			}
		}
	case reflect.Struct:
		for f, field := range v.Fields() {
			if f.IsExported() && isStored(f) && !marshalsItself(reflect.PointerTo(v.Type())) && !isAllUTF8(field) {
				return false
			}
		}
	}
	return true
}
