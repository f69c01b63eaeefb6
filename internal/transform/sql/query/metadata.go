package query

import (
	"slices"
	"strings"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/format/fields"
	"github.com/plainrow/plainrow/internal/transform/decisions"
	"github.com/plainrow/plainrow/internal/transform/sql/expr"
	"github.com/plainrow/plainrow/internal/transform/sql/syntax"
)

var textType = change.Type{Kind: change.Text}

// flatFields returns the standard metadata of the flat record.
func flatFields(sourceName string, table change.Table) []fields.Field {
	// With neither options nor columns, nothing can fail and no name is decided.
	table.Columns = nil
	record, _ := fields.New(fields.Options{SourceName: sourceName}, new(decisions.Store))
	layout, _ := record.Layout(&table)
	return layout.Metadata
}

// MetadataFields lists their names.
func MetadataFields() (names []string) {
	for _, f := range flatFields("", change.Table{Schema: "any"}) {
		names = append(names, f.Role)
	}
	return names
}

var ofTable = []string{"source_name", "source_db", "source_schema", "source_table"}

// metadata returns the flat record's field of that name, or nil.
func (b *binder) metadata(name string) *expr.Expr {
	name = strings.ToLower(name)
	switch i := slices.IndexFunc(b.fields, func(f fields.Field) bool { return f.Role == name }); {
	case i < 0 && name == "source_schema":
		return expr.Constant(textType, change.Value{State: change.Null})
	case i < 0:
		return nil
	case slices.Contains(ofTable, name):
		return expr.Constant(textType, b.fields[i].Value(nil, new(change.Change)))
	default:
		f := b.fields[i]
		return &expr.Expr{Type: f.Type, Eval: func(r *expr.Row) change.Value { return f.Value(r.Batch, &r.Event) }}
	}
}

var rowKinds = map[change.Op][]byte{
	change.Create: []byte("+I"),
	change.Read:   []byte("+I"),
	change.Update: []byte("+U"),
	change.Delete: []byte("-D"),
}

// flinkMetadata returns Flink CDC's metadata column of that key, or nil.
func (b *binder) flinkMetadata(key string) *expr.Expr {
	switch key {
	case "op_ts":
		return &expr.Expr{Type: change.Type{Kind: change.Instant, Scale: 3}, Eval: func(r *expr.Row) change.Value {
			if r.Event.Op == change.Read {
				return expr.Instant(0)
			}
			return expr.Instant(r.Event.Origin.Millis)
		}}
	case "row_kind":
		return &expr.Expr{Type: textType, Eval: func(r *expr.Row) change.Value {
			if r.Old {
				return change.Value{Bytes: []byte("-U")}
			}
			return change.Value{Bytes: rowKinds[r.Event.Op]}
		}}
	}
	return b.metadata(flatNames[key])
}

// flatNames maps the metadata keys of Flink CDC to the flat record's fields of the same meaning.
var flatNames = map[string]string{
	"database_name": "source_db",
	"schema_name":   "source_schema",
	"table_name":    "source_table",
}

// NoMetadata is the error for an unknown key.
func NoMetadata(d syntax.Declaration) error {
	return syntax.Errorf(d.Line, "there is no metadata %s; "+
		"use database_name, schema_name, table_name, op_ts, row_kind, "+
		"or a field of the flat record such as operation_type", syntax.QuoteString(d.Metadata))
}
