package fields

import (
	"cmp"
	"slices"

	"github.com/plainrow/plainrow/change"
)

// These are the only fields that differ among the changes of one op and origin.
const (
	sequence        = "source_seq"
	TransactionRow  = "source_transaction_row"
	TransactionLast = "source_transaction_last"
)

var standard = []string{
	"op", "operation_type", "is_insert", "is_update", "is_delete", "ts_ms",
	"source_name", "source_db", "source_schema", "source_table", "source_ts_ms", "source_position", sequence,
}

// operationTypes has the ops that every encoding writes.
var operationTypes = map[change.Op]string{
	change.Create:   "CREATE",
	change.Update:   "UPDATE",
	change.Delete:   "DELETE",
	change.Read:     "READ",
	change.Truncate: "TRUNCATE",
}

func operationType(op change.Op) string {
	if op == change.Define {
		return "SCHEMA"
	}
	return operationTypes[op]
}

// setter is given an empty value. It makes it Missing for a detail that the change's source does not have.
type setter func(*change.Value, *change.Batch, *change.Change)

var (
	textType = change.Type{Kind: change.Text}
	boolType = change.Type{Kind: change.Bool}
	longType = change.Type{Kind: change.Int, Precision: 64}
)

// Field is one field of metadata.
type Field struct {
	// Role is the field's name in the manual, and Name is what this table's records call it.
	Role, Name string
	Type       change.Type
	set        setter
	// varies is false if the table and the op decide the value.
	varies bool
}

func textField(of func(change.Op) string) Field {
	return Field{Type: textType, set: func(v *change.Value, _ *change.Batch, c *change.Change) {
		v.Bytes = []byte(of(c.Op))
	}}
}

func constant(text string) Field { return textField(func(change.Op) string { return text }) }

func opField(op change.Op) Field {
	return Field{Type: boolType, set: func(v *change.Value, _ *change.Batch, c *change.Change) {
		if c.Op == op {
			v.Int = 1
		}
	}}
}

var forAllTables = map[string]Field{
	"op":              textField(func(op change.Op) string { return string(op) }),
	"operation_type":  textField(operationType),
	"is_insert":       opField(change.Create),
	"is_update":       opField(change.Update),
	"is_delete":       opField(change.Delete),
	"ts_ms":           {Type: longType, varies: true, set: setHandledTime},
	sequence:          {Type: longType, varies: true, set: setSequence},
	"source_ts_ms":    {Type: longType, varies: true, set: setSourceTime},
	"source_position": {Type: textType, varies: true, set: setPosition},
	TransactionRow:    {Type: longType, varies: true, set: setTransactionRow},
	TransactionLast:   {Type: boolType, varies: true, set: setTransactionLast},
}

func setHandledTime(v *change.Value, batch *change.Batch, c *change.Change) { v.Int = batch.Handled(c) }

func setSequence(v *change.Value, _ *change.Batch, c *change.Change) { v.Int = c.Seq }

func setTransactionRow(v *change.Value, _ *change.Batch, c *change.Change) {
	v.Int = int64(c.TransactionRow)
	if c.TransactionRow == 0 {
		v.State = change.Null
	}
}

func setTransactionLast(v *change.Value, _ *change.Batch, c *change.Change) {
	if c.TransactionRow == 0 {
		v.State = change.Null
	} else if c.TransactionLast {
		v.Int = 1
	}
}

func setSourceTime(v *change.Value, _ *change.Batch, c *change.Change) {
	v.Int = c.Origin.Millis
	if v.Int == change.UnknownTime {
		v.State = change.Null
	}
}

func setPosition(v *change.Value, _ *change.Batch, c *change.Change) {
	v.Bytes = c.Origin.Position
	if v.Bytes == nil {
		v.State = change.Null
	}
}

func (r *Record) field(role string, table *change.Table) Field {
	if field, found := forAllTables[role]; found {
		return field
	}
	switch role {
	case "source_name":
		return constant(cmp.Or(r.options.SourceName, table.SourceName))
	case "source_db":
		return constant(table.Database)
	case "source_schema":
		return constant(table.Schema)
	case "source_table":
		return constant(table.Name)
	}
	i := slices.IndexFunc(r.options.Details, func(c change.Column) bool { return c.Name == role })
	setDetail := func(v *change.Value, _ *change.Batch, c *change.Change) { *v = c.Origin.Details[i] }
	return Field{Type: r.options.Details[i].Type, varies: true, set: setDetail}
}

// Value returns the field of one change.
func (f *Field) Value(batch *change.Batch, c *change.Change) (v change.Value) {
	f.set(&v, batch, c)
	return v
}
