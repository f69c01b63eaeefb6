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
	if err != nil {
		return err
	}
	for i := range fields {
		if err := r.setField(into, &fields[i], fields[i].column); err != nil {
			return err
		}
	}
	return nil
}

// ErrNoKey is a struct whose key would be nothing but zeros.
var ErrNoKey = errors.New("no field takes a column of the key")

// Key sets the fields of the key's columns. Other fields that keep a state are missing.
func (r Row) Key(into reflect.Value) error {
	fields, err := r.fieldsOf(into.Type())
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(fields, func(f field) bool { return f.isKey }) {
		return ErrNoKey
	}
	for i := range fields {
		f := &fields[i]
		if f.isKey {
			err = r.setField(into, f, f.column)
		} else if f.keepsState {
			err = r.setField(into, f, -1)
		}
		if err != nil {
			return err
		}
	}
	return nil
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
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(fields, func(f field) bool { return f.column >= 0 }) {
		return nil, fmt.Errorf("%s has no exported field for any column of %s", t, l.Table)
	}
	l.structs.Store(t, fields)
	return fields, nil
}

// match pairs the fields of the last of the structs, each of which is embedded in the one before, with columns.
func (l *Layout) match(structs []reflect.Type, index []int) (fields []field, err error) {
	t := structs[len(structs)-1]
	for f := range t.Fields() {
		tag := tagOf(f)
		if tag == "-" || f.Name == "_" {
			continue
		}
		path := slices.Concat(index, f.Index)
		var more []field
		if embedded(f) != nil && tag == "" {
			more, err = l.matchEmbedded(f, structs, path)
		} else {
			more, err = l.matchField(f, path)
		}
		if err != nil {
			return nil, err
		}
		fields = append(fields, more...)
	}
	return fields, nil
}

func tagOf(f reflect.StructField) string {
	own, common := f.Tag.Get("plainrow"), f.Tag.Get("db")
	name, _, _ := strings.Cut(cmp.Or(own, common), ",")
	return name
}

func (l *Layout) matchEmbedded(f reflect.StructField, outer []reflect.Type, path []int) ([]field, error) {
	inner := embedded(f)
	isPointer := f.Type != inner
	if slices.Contains(outer, inner) || isPointer && !f.IsExported() {
		return nil, fmt.Errorf("the embedded %s cannot be filled; "+
			"embed it without a pointer, or tag it `plainrow:\"-\"`", f.Type)
	}
	return l.match(append(slices.Clip(outer), inner), path)
}

// matchField returns one field, or none for an unexported one that no column is meant for.
func (l *Layout) matchField(f reflect.StructField, path []int) ([]field, error) {
	name := fmt.Sprintf("%s (%s)", f.Name, f.Type)
	tag := tagOf(f)
	wanted := cmp.Or(tag, f.Name)
	column, err := l.Find(wanted)
	switch {
	case err != nil:
		return nil, fmt.Errorf("the field %s: %w in a tag", name, err)
	case !f.IsExported() && (column >= 0 || tag != ""):
		return nil, fmt.Errorf("the field %s is not exported, so it cannot take its column of %s; "+
			"export it, or tag it `plainrow:\"-\"`", name, l.Table)
	case !f.IsExported():
		return nil, nil
	case column < 0 && !KeepsState(f.Type):
		return nil, fmt.Errorf("%s has no column %s for the field %s; "+
			"name its column in a tag such as `plainrow:\"name\"`, tag it `plainrow:\"-\"`, "+
			"make it a plainrow.Value if the column comes and goes, or leave the table out of Config.Tables",
			l.Table, wanted, name)
	}
	return []field{{
		name:       name,
		index:      path,
		column:     column,
		isKey:      slices.Contains(l.Table.Key, column),
		keepsState: KeepsState(f.Type),
		set:        setterOf(f.Type),
	}}, nil
}

// embedded returns the struct whose fields count as the outer one's.
// A struct that holds one value, such as time.Time, is no such.
func embedded(f reflect.StructField) reflect.Type {
	t := f.Type
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if !f.Anonymous || t.Kind() != reflect.Struct {
		return nil
	}
	pointer := reflect.PointerTo(t)
	if KeepsState(t) || pointer.Implements(scannerType) || pointer.Implements(textType) {
		return nil
	}
	return t
}
