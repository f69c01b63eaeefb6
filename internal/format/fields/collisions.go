package fields

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/format"
)

// renamedPrefix goes before the name of a metadata field that a column has too.
const renamedPrefix = "__"

// ErrTakesOver is in the error for a new column that has a name which consumers or a query know as metadata.
// Reading the table again gets past it.
var ErrTakesOver = errors.New("would take over the metadata field of that name")

// ResnapshotFlag spells the flag that reads one table again.
func ResnapshotFlag(table *change.Table) string {
	pattern := regexp.QuoteMeta(table.String())
	return "--resnapshot '" + strings.ReplaceAll(pattern, "'", `\x27`) + "'"
}

// foldedNames ignores letter case, as many readers do.
func foldedNames(table *change.Table) map[string]bool {
	names := map[string]bool{}
	for _, column := range table.Columns {
		names[strings.ToLower(column.Name)] = true
	}
	return names
}

// names gives each metadata field of a table a name that no column has.
func (r *Record) names(table *change.Table, roles []string) (_ map[string]string, err error) {
	taken := foldedNames(table)
	used := r.memory.MetadataNames(format.RememberedName(table))
	names := map[string]string{}
	for _, role := range roles {
		if names[role], err = r.name(table, r.options.MetaPrefix+role, taken, used); err != nil {
			return nil, err
		}
	}
	return names, nil
}

func (r *Record) name(table *change.Table, usual string, taken map[string]bool, used []string) (string, error) {
	renamed := renamedPrefix + usual
	wasRenamed := slices.Contains(used, renamed)
	wasUsed := slices.Contains(used, usual)
	if !wasRenamed && !taken[strings.ToLower(usual)] {
		if !wasUsed && len(table.Columns) > 0 {
			r.memory.AddMetadataName(format.RememberedName(table), usual)
		}
		return usual, nil
	}
	if taken[strings.ToLower(renamed)] {
		return "", takeoverError(table, renamed)
	}
	if wasRenamed {
		return renamed, nil
	}

	if !wasUsed {
		r.memory.AddMetadataName(format.RememberedName(table), renamed)
	} else if !r.revise(table, renamed) {
		return "", r.lateColumnError(table, usual)
	}
	r.options.Log.Warn("a column has the name of a metadata field, which is renamed",
		"table", table.String(), "field", renamed)
	return renamed, nil
}

func (r *Record) revise(table *change.Table, name string) (allowed bool) {
	if format.IsShard(table) {
		return r.memory.ReviseMergedName(format.MergedName(table), table.String(), name)
	}
	return r.memory.ReviseMetadataName(table.String(), name)
}

func takeoverError(table *change.Table, name string) error {
	return fmt.Errorf("column %s of %s would take over the metadata field of that name; "+
		"rename the metadata with --meta-prefix, or leave the field out with --meta", name, table)
}

func (r *Record) lateColumnError(table *change.Table, name string) error {
	if !r.options.CanResnapshot {
		return takeoverError(table, name)
	}
	flag := ResnapshotFlag(table)
	if format.IsShard(table) {
		flag = "--resnapshot for all shards of " + format.DestinationName(table)
	}
	return fmt.Errorf("column %s of %s %w; run with %s to read the table again and call the field %s "+
		"in its records alone, or rename the metadata of all tables with --meta-prefix",
		name, table, ErrTakesOver, flag, renamedPrefix+name)
}

// latest notes a layout, or gives that of a t record the latest columns, so that it needs no schema of its own.
func (r *Record) latest(table *change.Table) *change.Table {
	latest := r.memory.Latest(table)
	if len(table.Columns) > 0 {
		return latest
	}

	// The latest layout may be one at which a run has stopped. The names that consumers know come first.
	used := r.memory.MetadataNames(format.RememberedName(table))
	reserved := map[string]bool{}
	for _, role := range slices.Concat(r.chosen, r.lastRoles()) {
		name := r.options.MetaPrefix + role
		if slices.Contains(used, renamedPrefix+name) {
			name = renamedPrefix + name
		}
		reserved[strings.ToLower(name)] = slices.Contains(used, name)
	}
	return withoutColumns(latest, reserved)
}

func withoutColumns(table *change.Table, folded map[string]bool) *change.Table {
	rest := *table
	rest.Columns, rest.Key = nil, nil
	places := map[int]int{}
	for i, column := range table.Columns {
		if !folded[strings.ToLower(column.Name)] {
			places[i] = len(rest.Columns)
			rest.Columns = append(rest.Columns, column)
		}
	}
	for _, i := range table.Key {
		if place, stays := places[i]; stays {
			rest.Key = append(rest.Key, place)
		}
	}
	return &rest
}
