// Package fields lays out the flat record for every encoding of it: the row's
// columns, then the metadata, then an update's old row if that is wanted, then three fields that few records need.
package fields

import (
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/plainrow/plainrow/change"
)

// Options are the user's choices.
type Options struct {
	// SourceName is empty to keep that of the input.
	SourceName string
	// Meta lists metadata fields, or is "all" or "none". Empty means the standard ones.
	Meta       []string
	MetaPrefix string
	// IncludeBefore adds the fields Before and ChangedColumns.
	IncludeBefore bool
	// TransactionID names the metadata fields that tell transactions apart. If it is set, records get those,
	// and TransactionRow and TransactionLast.
	TransactionID []string
	// Details are the source's own metadata fields.
	Details []change.Column
	// CanResnapshot says that the source can read a table again.
	CanResnapshot bool
	Log           *slog.Logger
}

// Memory keeps, across runs, what consumers have seen of a table.
type Memory interface {
	MetadataNames(table string) []string
	AddMetadataName(table, name string)
	// ReviseMetadataName adds a name that replaces one in use, if the table is just being read again.
	ReviseMetadataName(table, name string) (allowed bool)
	// ReviseMergedName does so for a merged table, if the shard is just being read again.
	ReviseMergedName(merged, shard, name string) (allowed bool)
	// Latest notes the layout of a table that has columns. For one that has none it returns the last that was noted.
	Latest(table *change.Table) *change.Table
}

// Record is the choice of fields.
type Record struct {
	options Options
	chosen  []string
	memory  Memory
}

// Layout is the fields of one table's records.
type Layout struct {
	Table *change.Table
	// IsKey says that this is a message's key, which has only its columns and Raw.
	IsKey    bool
	Metadata []Field
	// Old is nil unless updates have their old row.
	Old *Old
	// These are the names of the last three fields.
	Raw, Missing, Reread string
}

// The names of the last three fields, unless they are prefixed.
const (
	RawValues      = "raw_values"
	MissingColumns = "missing_columns"
	RereadColumns  = "reread_columns"
)

// New checks the options.
func New(options Options, memory Memory) (*Record, error) {
	known := slices.Clone(standard)
	for _, detail := range options.Details {
		known = append(known, detail.Name)
	}
	named := map[string]bool{}
	for _, name := range options.Meta {
		name = strings.ToLower(strings.TrimSpace(name))
		if name == TransactionRow || name == TransactionLast {
			return nil, fmt.Errorf("--meta %s: that field comes with --include-transactions", name)
		}
		if name != "all" && name != "none" && !slices.Contains(known, name) {
			return nil, fmt.Errorf("--meta %s: use all, none or some of %s", name, strings.Join(known, ", "))
		}
		named[name] = true
	}
	chosen := slices.DeleteFunc(known, func(name string) bool {
		isUsual := len(named) == 0 && slices.Contains(standard, name)
		return !isUsual && !named[name] && !named["all"] && !slices.Contains(options.TransactionID, name)
	})
	if options.TransactionID != nil {
		chosen = append(chosen, TransactionRow, TransactionLast)
	}
	return &Record{options: options, chosen: chosen, memory: memory}, nil
}

// Layout names the fields of a table.
func (r *Record) Layout(table *change.Table) (*Layout, error) {
	roles := slices.DeleteFunc(slices.Clone(r.chosen), func(role string) bool {
		return role == "source_schema" && table.Schema == ""
	})
	names, err := r.names(table, slices.Concat(roles, r.lastRoles()))
	if err != nil {
		return nil, err
	}
	l := &Layout{Table: table, Raw: names[RawValues], Missing: names[MissingColumns], Reread: names[RereadColumns]}
	for _, role := range roles {
		field := r.field(role, table)
		field.Role, field.Name = role, names[role]
		l.Metadata = append(l.Metadata, field)
	}
	if r.options.IncludeBefore {
		l.Old = newOld(l, names[Before], names[ChangedColumns])
	}
	return l, nil
}

// lastRoles lists the fields that follow the metadata.
func (r *Record) lastRoles() []string {
	if r.options.IncludeBefore {
		return []string{Before, ChangedColumns, RawValues, MissingColumns, RereadColumns}
	}
	return []string{RawValues, MissingColumns, RereadColumns}
}
