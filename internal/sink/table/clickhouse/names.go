package clickhouse

import (
	"regexp"
	"slices"
	"strings"

	client "github.com/plainrow/plainrow/internal/external/clickhouse"
	"github.com/plainrow/plainrow/internal/sink/table/database"
)

// Stored tables are found by these names, so they must never change.
const (
	// ownPrefix begins all of plainrow's tables, indexes and aliases.
	ownPrefix     = "_plainrow_"
	storagePrefix = ownPrefix + "rows_"
	sessionPrefix = ownPrefix + "stage_"
	ledgerName    = ownPrefix + "state"

	versionColumn = "_version"
	removedColumn = "_is_removed"
)

// longestName is that of a table, in the bytes of its file's name. It leaves room for the database's name.
const longestName = 120

// reservedColumns has the virtual columns of a MergeTree, and the storage's own.
var reservedColumns = []string{
	versionColumn, removedColumn,
	"_part", "_part_index", "_part_starting_offset", "_part_uuid", "_partition_id", "_partition_value",
	"_sample_factor", "_part_offset", "_part_granule_offset", "_part_data_version", "_disk_name", "_distance",
	"_table", "_database", "_row_exists", "_block_number", "_block_offset",
}

func (d dialect) Place(_, table string) database.Name {
	start := table
	for fileNameLength(start) > longestName {
		start = strings.ToValidUTF8(start[:len(start)-1], "")
	}
	if isOwn(table) {
		start = "t" + start
	}
	if start != table || table == "" {
		table = database.Shorten(start, table, longestName)
	}
	return database.Name{Namespace: d.database, Table: table}
}

// StorageOf implements database.Viewed.
func (dialect) StorageOf(name database.Name) database.Name {
	name.Table = storagePrefix + name.Table
	return name
}

// fileNameLength counts three for each byte that is not a letter, a digit or an underscore.
func fileNameLength(name string) int {
	return len(name) + 2*len(plainCharacters.ReplaceAllString(name, ""))
}

var plainCharacters = regexp.MustCompile(`\w+`)

func isOwn(name string) bool { return strings.HasPrefix(name, ownPrefix) }

func (d dialect) ColumnName(name string) string {
	// The server would take these for a part of another column.
	isSubcolumn := strings.HasSuffix(name, ".null") || strings.HasSuffix(name, ".size")
	losesQuotes := d.isOld && slices.Contains(unquotedWords, strings.ToLower(name))
	switch {
	case isOwn(name):
		return database.Shorten("c"+name, name, longestName)
	case name == "", isSubcolumn, losesQuotes, slices.Contains(reservedColumns, name):
		return database.Shorten(name, name, longestName)
	}
	return name
}

// Fold changes nothing, since ClickHouse heeds letter case.
func (dialect) Fold(name string) string { return name }

func quote(name string) string { return client.Name(name) }

func literal(text string) string { return client.Text(text) }

// spellAll lists some names or values, with commas between them.
func spellAll[T any](all []T, spell func(T) string) string {
	parts := make([]string, len(all))
	for i, one := range all {
		parts[i] = spell(one)
	}
	return strings.Join(parts, ", ")
}

func quoteAll(names []string) string { return spellAll(names, quote) }
