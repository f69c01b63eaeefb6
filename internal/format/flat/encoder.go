package flat

import (
	"slices"
	"strconv"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/format"
	"github.com/plainrow/plainrow/internal/jsontext"
)

type column struct {
	// key is `,"name":`.
	key    []byte
	append appendValue
}

// step is fixed text and the one varying field that follows it, if any.
type step struct {
	text   []byte
	append func(dst []byte, batch *change.Batch, c *change.Change) []byte
}

type encoder struct {
	columns                       []column
	metadata                      map[change.Op][]step
	omitNulls                     bool
	rawKey, missingKey, rereadKey []byte
}

var operationTypes = map[change.Op]string{
	change.Create: "CREATE", change.Update: "UPDATE", change.Delete: "DELETE", change.Read: "READ", change.Truncate: "TRUNCATE",
}

func quote(s string) []byte { return jsontext.AppendString(nil, []byte(s)) }

func key(name string) []byte { return slices.Concat([]byte{','}, quote(name), []byte{':'}) }

// Encoder implements format.Format.
func (f *Format) Encoder(table *change.Table) (format.Encoder, error) {
	fields := slices.DeleteFunc(slices.Clone(f.fields), func(name string) bool { return name == "source_schema" && table.Schema == "" })
	names, err := f.fieldNames(table, append(slices.Clone(fields), rawValuesField, missingColumnsField, rereadColumnsField))
	if err != nil {
		return nil, err
	}
	e := &encoder{
		metadata: map[change.Op][]step{}, omitNulls: f.options.OmitNulls,
		rawKey: key(names[rawValuesField]), missingKey: key(names[missingColumnsField]), rereadKey: key(names[rereadColumnsField]),
	}
	for _, c := range table.Columns {
		e.columns = append(e.columns, column{key(c.Name), f.options.appender(c.Type)})
	}
	for op := range operationTypes {
		var steps []step
		var text []byte
		for _, field := range fields {
			text = append(text, key(names[field])...)
			if fixed := f.fixedField(field, table, op); fixed != nil {
				text = append(text, fixed...)
			} else {
				steps, text = append(steps, step{text, f.varyingField(field)}), nil
			}
		}
		e.metadata[op] = append(steps, step{text: text})
	}
	return e, nil
}

func (f *Format) fixedField(field string, table *change.Table, op change.Op) []byte {
	switch field {
	case "op":
		return quote(string(op))
	case "operation_type":
		return quote(operationTypes[op])
	case "is_insert":
		return strconv.AppendBool(nil, op == change.Create)
	case "is_update":
		return strconv.AppendBool(nil, op == change.Update)
	case "is_delete":
		return strconv.AppendBool(nil, op == change.Delete)
	case "source_name":
		return quote(f.options.SourceName)
	case "source_db":
		return quote(table.Database)
	case "source_schema":
		return quote(table.Schema)
	case "source_table":
		return quote(table.Name)
	}
	return nil
}

func (f *Format) varyingField(field string) func([]byte, *change.Batch, *change.Change) []byte {
	switch field {
	case "ts_ms":
		return func(dst []byte, b *change.Batch, _ *change.Change) []byte {
			return strconv.AppendInt(dst, b.Millis, 10)
		}
	case "source_ts_ms":
		return func(dst []byte, _ *change.Batch, c *change.Change) []byte {
			return strconv.AppendInt(dst, c.Origin.Millis, 10)
		}
	case "source_position":
		return func(dst []byte, _ *change.Batch, c *change.Change) []byte {
			return jsontext.AppendString(dst, c.Origin.Position)
		}
	case "source_seq":
		return func(dst []byte, _ *change.Batch, c *change.Change) []byte { return strconv.AppendInt(dst, c.Seq, 10) }
	}
	i := slices.IndexFunc(f.options.Details, func(c change.Column) bool { return c.Name == field })
	appendDetail := f.options.appender(f.options.Details[i].Type)
	return func(dst []byte, b *change.Batch, c *change.Change) []byte {
		if v := &c.Origin.Details[i]; v.State == change.Present {
			return appendDetail(dst, b, v)
		}
		return append(dst, "null"...)
	}
}

// Append writes every field with a leading comma, and then turns the first comma into the brace.
func (e *encoder) Append(dst []byte, batch *change.Batch, c *change.Change) []byte {
	start := len(dst)
	var anyRaw, anyMissing, anyReread bool
	for i := range c.Row {
		v, column := &c.Row[i], &e.columns[i]
		switch anyReread = anyReread || v.Reread; v.State {
		case change.Present, change.List:
			dst = column.append(append(dst, column.key...), batch, v)
		case change.Missing:
			anyMissing = true
		case change.Null, change.Raw:
			anyRaw = anyRaw || v.State == change.Raw
			if !e.omitNulls {
				dst = append(append(dst, column.key...), "null"...)
			}
		}
	}
	for _, s := range e.metadata[c.Op] {
		if dst = append(dst, s.text...); s.append != nil {
			dst = s.append(dst, batch, c)
		}
	}
	if anyRaw {
		dst = e.appendRawValues(dst, c.Row)
	}
	if anyMissing {
		dst = e.appendNames(append(dst, e.missingKey...), c.Row, func(v *change.Value) bool { return v.State == change.Missing })
	}
	if anyReread {
		dst = e.appendNames(append(dst, e.rereadKey...), c.Row, func(v *change.Value) bool { return v.Reread })
	}
	if len(dst) == start {
		dst = append(dst, ',')
	}
	dst[start] = '{'
	return append(dst, '}', '\n')
}

func (e *encoder) appendRawValues(dst []byte, row []change.Value) []byte {
	dst = append(dst, e.rawKey...)
	start := len(dst)
	for i := range row {
		if row[i].State == change.Raw {
			dst = jsontext.AppendString(append(dst, e.columns[i].key...), row[i].Bytes)
		}
	}
	dst[start] = '{'
	return append(dst, '}')
}

func (e *encoder) appendNames(dst []byte, row []change.Value, listed func(*change.Value) bool) []byte {
	start := len(dst)
	for i := range row {
		if key := e.columns[i].key; listed(&row[i]) {
			dst = append(dst, key[:len(key)-1]...)
		}
	}
	dst[start] = '['
	return append(dst, ']')
}
