package clickhouse

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/sink/table/database"
)

// Where the order does not lead to a row, indexes let a search skip most of the table. No result rests on them.

// soughtBy lists the columns whose fingerprint has an index. It is nil if rows are found by the order.
func (s *storage) soughtBy() []string {
	if len(s.Key) > 0 && s.OrderBy == nil {
		return nil
	}
	if len(s.Key) > 0 {
		return s.Key
	}
	isOwn := func(name string) bool {
		return name == database.RawColumn || name == database.DeletedColumn || name == database.SerialColumn ||
			name == change.ShardColumn || s.typeOf(name).family == unknown
	}
	return slices.DeleteFunc(s.written(), isOwn)
}

// fingerprint is the same for equal values, whether or not their columns allow NULL. It takes quoted names.
func fingerprint(values []string) string {
	return "sipHash64(" + spellAll(values, func(v string) string { return "ifNull(sipHash64(" + v + "), 0)" }) + ")"
}

func quoteEach(names []string) (quoted []string) {
	for _, name := range names {
		quoted = append(quoted, quote(name))
	}
	return quoted
}

// wantedIndexes has a name that changes with the types, since a part keeps the files of an index by its name.
func (s *storage) wantedIndexes() (names, declarations []string) {
	columns := s.soughtBy()
	if len(columns) == 0 {
		return nil, nil
	}
	declarations = []string{fingerprint(quoteEach(columns)) + " TYPE bloom_filter(0.001) GRANULARITY 1"}
	// A snapshot comes in the order of the key, so this one spares it all searching.
	if len(s.Key) > 0 {
		declarations = append(declarations, "("+quoteAll(columns)+") TYPE minmax GRANULARITY 1")
	}
	types := spellAll(columns, func(name string) string { return s.column(name).declared })
	for _, declaration := range declarations {
		names = append(names, ownPrefix+digest(declaration+types))
	}
	return names, declarations
}

var ownIndex = regexp.MustCompile(`, INDEX (` + ownPrefix + `[0-9a-f]{16}) `)

func (s *storage) presentIndexes() (names []string) {
	for _, match := range ownIndex.FindAllStringSubmatch(s.statement, -1) {
		names = append(names, match[1])
	}
	return names
}

// indexChanges returns the commands of an ALTER that leaves just the wanted indexes.
func (s *storage) indexChanges() (commands []string) {
	present := s.presentIndexes()
	names, declarations := s.wantedIndexes()
	for _, name := range present {
		if !slices.Contains(names, name) {
			commands = append(commands, "DROP INDEX IF EXISTS "+name)
		}
	}
	for i, name := range names {
		if !slices.Contains(present, name) {
			commands = append(commands, fmt.Sprintf("ADD INDEX IF NOT EXISTS %s %s", name, declarations[i]))
		}
	}
	return commands
}

func (s *storage) indexRemovals() (commands []string) {
	for _, name := range s.presentIndexes() {
		commands = append(commands, "DROP INDEX IF EXISTS "+name)
	}
	return commands
}
