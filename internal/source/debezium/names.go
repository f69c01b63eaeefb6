package debezium

import (
	"cmp"
	"errors"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/plainrow/plainrow/change"
)

// defaultDatabase is that of a table whose given name has only one part.
const defaultDatabase = "default"

var errNoName = errors.New("the event has no source.table, and the input has no name to take instead; " +
	"give one with --source-table DB.TABLE")

// place is the fields of a source block that name a table, as JSON.
type place struct{ name, connector, db, schema, table []byte }

func (p place) namesTable() bool { return len(p.table) > len(`""`) && p.table[0] == '"' }

var (
	// unnamedFile matches the paths under which a shell passes pipes.
	unnamedFile = regexp.MustCompile(`^(-|/dev/stdin|/dev/fd/\d+|/proc/self/fd/\d+)$`)
	// fileEnding takes in the number of a rotated file.
	fileEnding = regexp.MustCompile(`(?i)\.(jsonl?|ndjson|txt|log)(\.\d+)?$`)
)

// nameOfFile returns what names the table of a file's events if they do not, or nothing.
func nameOfFile(path string) string {
	if unnamedFile.MatchString(path) {
		return ""
	}
	return strings.ToValidUTF8(fileEnding.ReplaceAllString(filepath.Base(path), ""), "_")
}

// tableAt names an event's table. What the event leaves out comes from the user, else from the topic or the file.
func (v *converter) tableAt(p place) (*change.Table, error) {
	text := func(value []byte) string { return string(content(&v.batch, value)) }
	t := &change.Table{
		System:     text(p.connector),
		SourceName: text(p.name),
		Database:   text(p.db),
		Schema:     text(p.schema),
		Name:       text(p.table),
	}
	if p.namesTable() {
		return t, nil
	}
	// Debezium names a topic server.database.table.
	rest, table := cutLastPart(strings.Trim(cmp.Or(v.config.SourceTable, v.inputName), "."))
	server, database := cutLastPart(rest)
	if table == "" && v.config.NeedsNames {
		return nil, notTheEvent{errNoName}
	}
	if table != "" {
		t.SourceName = cmp.Or(t.SourceName, server)
		t.Database = cmp.Or(t.Database, database, defaultDatabase)
		t.Name = table
	}
	return t, nil
}

func cutLastPart(name string) (rest, last string) {
	at := strings.LastIndexByte(name, '.')
	return name[:max(at, 0)], name[at+1:]
}

// selects reports whether the user wants a table's events.
func (s *Source) selects(t *change.Table) bool {
	databases, tables := s.config.Databases, s.options.Tables
	if len(databases) > 0 && !s.match(databases, t.SourceName, t.Database) {
		return false
	}
	if s.options.ExcludeTables.Match(t.Namespace(), t.Name) {
		return false
	}
	return len(tables) == 0 || s.match(tables, t.Namespace(), t.Name)
}
