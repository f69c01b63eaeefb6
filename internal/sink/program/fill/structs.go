package fill

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// field is a struct's field with its column.
type field struct {
	name  string
	index []int
	// column is -1 if the table has none for it.
	column            int
	isKey, keepsState bool
	set               setter
}

// Struct sets every field of into, which is an addressable struct.
func (r Row) Struct(into reflect.Value) error {
	fields, err := r.fieldsOf(into.Type())
	for i := 0; i < len(fields) && err == nil; i++ {
		err = r.setField(into, &fields[i], fields[i].column)
	}
	return err
}

// ErrNoKey is a struct whose key would be nothing but zeros.
var ErrNoKey = errors.New("no field takes a column of the key")

// Key sets the fields of the key's columns. Other fields that keep a state are missing.
func (r Row) Key(into reflect.Value) error {
	fields, err := r.fieldsOf(into.Type())
	if err == nil && !slices.ContainsFunc(fields, func(f field) bool { return f.isKey }) {
		return ErrNoKey
	}
	for i := 0; i < len(fields) && err == nil; i++ {
		if f := &fields[i]; f.isKey {
			err = r.setField(into, f, f.column)
		} else if f.keepsState {
			err = r.setField(into, f, -1)
		}
	}
	return err
}

func (r Row) setField(into reflect.Value, f *field, column int) error {
	if err := f.set(reach(into, f.index), r.cell(column)); err != nil {
		return r.misfit(column, "the field "+f.name, err)
	}
	return nil
}

// reach makes the embedded structs on the way to a field.
func reach(v reflect.Value, index []int) reflect.Value {
	for _, i := range index {
		if v.Kind() == reflect.Pointer {
			if v.IsNil() {
				v.Set(reflect.New(v.Type().Elem()))
			}
			v = v.Elem()
		}
		v = v.Field(i)
	}
	return v
}

func (l *Layout) fieldsOf(t reflect.Type) ([]field, error) {
	if known, ok := l.structs.Load(t); ok {
		return known.([]field), nil
	}
	fields, err := l.match([]reflect.Type{t}, nil)
	if err == nil && !slices.ContainsFunc(fields, func(f field) bool { return f.column >= 0 }) {
		err = fmt.Errorf("%s has no exported field for any column of %s", t, l.Table)
	}
	if err == nil {
		l.structs.Store(t, fields)
	}
	return fields, err
}

// match pairs the fields of the last of the structs, each of which is embedded in the one before, with columns.
func (l *Layout) match(structs []reflect.Type, index []int) (fields []field, err error) {
	t := structs[len(structs)-1]
	for f := range t.Fields() {
		tag, _, _ := strings.Cut(cmp.Or(f.Tag.Get("plainrow"), f.Tag.Get("db")), ",")
		if tag == "-" || f.Name == "_" {
			continue
		}
		path, name := slices.Concat(index, f.Index), fmt.Sprintf("%s (%s)", f.Name, f.Type)
		if inner := embedded(f); inner != nil && tag == "" {
			if slices.Contains(structs, inner) || f.Type != inner && !f.IsExported() {
				return nil, fmt.Errorf("the embedded %s cannot be filled; embed it without a pointer, or tag it `plainrow:\"-\"`", f.Type)
			}
			more, err := l.match(append(slices.Clip(structs), inner), path)
			if fields = append(fields, more...); err != nil {
				return nil, err
			}
			continue
		}
		column, err := l.Find(cmp.Or(tag, f.Name))
		switch {
		case err != nil:
			return nil, fmt.Errorf("the field %s: %w in a tag", name, err)
		case !f.IsExported() && (column >= 0 || tag != ""):
			return nil, fmt.Errorf("the field %s is not exported, so it cannot take its column of %s; export it, or tag it `plainrow:\"-\"`", name, l.Table)
		case !f.IsExported():
		case column < 0 && !KeepsState(f.Type):
			return nil, fmt.Errorf("%s has no column %s for the field %s; name its column in a tag such as `plainrow:\"name\"`, tag it `plainrow:\"-\"`, "+
				"make it a plainrow.Value if the column comes and goes, or leave the table out of Config.Tables", l.Table, cmp.Or(tag, f.Name), name)
		default:
			fields = append(fields, field{name, path, column, slices.Contains(l.Table.Key, column), KeepsState(f.Type), setterOf(f.Type)})
		}
	}
	return fields, nil
}

// embedded returns the struct whose fields count as the outer one's. A struct that holds one value, such as time.Time, is no such.
func embedded(f reflect.StructField) reflect.Type {
	t := f.Type
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if pointer := reflect.PointerTo(t); !f.Anonymous || t.Kind() != reflect.Struct || KeepsState(t) || pointer.Implements(scannerType) || pointer.Implements(textType) {
		return nil
	}
	return t
}
