// Package flat writes one JSON object per change: the row's columns, then the metadata.
package flat

import (
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/format/jsonvalue"
)

// Options are the user's choices.
type Options struct {
	// SourceName is empty to keep that of the input.
	SourceName string
	jsonvalue.Style
	OmitNulls bool
	// Meta lists metadata fields, or is "all" or "none". Empty means the standard ones.
	Meta       []string
	MetaPrefix string
	// Details are the source's own metadata fields.
	Details []change.Column
	Log     *slog.Logger
}

var standardFields = []string{
	"op", "operation_type", "is_insert", "is_update", "is_delete", "ts_ms",
	"source_name", "source_db", "source_schema", "source_table", "source_ts_ms", "source_position", "source_seq",
}

const (
	rawValuesField      = "raw_values"
	missingColumnsField = "missing_columns"
	rereadColumnsField  = "reread_columns"
)

// Names remembers, across runs, what a table's metadata fields have been called.
type Names interface {
	MetadataNames(table string) []string
	AddMetadataName(table, name string)
}

// Format is the flat format with its options applied.
type Format struct {
	options Options
	fields  []string
	names   Names
}

// New checks the options.
func New(options Options, names Names) (*Format, error) {
	known := slices.Clone(standardFields)
	for _, detail := range options.Details {
		known = append(known, detail.Name)
	}
	chosen := map[string]bool{}
	for _, name := range options.Meta {
		name = strings.ToLower(strings.TrimSpace(name))
		if name != "all" && name != "none" && !slices.Contains(known, name) {
			return nil, fmt.Errorf("--meta %s: use all, none or some of %s", name, strings.Join(known, ", "))
		}
		chosen[name] = true
	}
	fields := standardFields
	if len(chosen) > 0 {
		fields = slices.DeleteFunc(known, func(name string) bool { return !chosen[name] && !chosen["all"] })
	}
	return &Format{options: options, fields: fields, names: names}, nil
}

// InfersFlags implements format.Format.
func (*Format) InfersFlags() bool { return true }

// fieldNames gives each metadata field of a table a name that no column has.
// Letter case is ignored, as many readers of JSON ignore it.
func (f *Format) fieldNames(table *change.Table, fields []string) (map[string]string, error) {
	taken := map[string]bool{}
	for _, column := range table.Columns {
		taken[strings.ToLower(column.Name)] = true
	}
	names, used := map[string]string{}, f.names.MetadataNames(table.String())
	for _, field := range fields {
		name := f.options.MetaPrefix + field
		if slices.Contains(used, "__"+name) {
			name = "__" + name
		} else if !slices.Contains(used, name) && len(table.Columns) > 0 {
			if taken[strings.ToLower(name)] {
				name = "__" + name
				f.options.Log.Warn("a column has the name of a metadata field, which is renamed", "table", table.String(), "field", name)
			}
			f.names.AddMetadataName(table.String(), name)
		}
		if taken[strings.ToLower(name)] {
			return nil, fmt.Errorf("column %s of %s would take over the metadata field of that name; "+
				"rename the metadata with --meta-prefix, or leave the field out with --meta", name, table)
		}
		names[field] = name
	}
	return names, nil
}
