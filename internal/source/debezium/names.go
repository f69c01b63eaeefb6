package debezium

import (
	"cmp"
	"errors"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/pattern"
	"github.com/plainrow/plainrow/internal/source"
)

// defaultDatabase is that of a table whose given name has only one part.
const defaultDatabase = "default"

var errNoName = errors.New("the event has no source.table, and the name of the input does not give one; " +
	"name it with --source-table DB.TABLE")

// place is the fields of a source block that name a table, as JSON.
type place struct{ name, connector, db, schema, table []byte }

func (p place) namesTable() bool { return isName(p.table) }

func isName(value []byte) bool { return len(value) > len(`""`) && value[0] == '"' }

// stamp is a number, a date or a time in the name of a file.
const stamp = `\d[\d_:TZ+-]*`

var (
	// unnamedFile matches the paths under which a shell passes pipes.
	unnamedFile = regexp.MustCompile(`^(-|/dev/stdin|/dev/fd/\d+|/proc/self/fd/\d+)$`)
	// beforeEnding leaves out a file's ending, and what rotation or a copy has put after it.
	beforeEnding = regexp.MustCompile(`(?is)^(.*)\.(?:(?:jsonl?|ndjson)(?:[.-].*)?|(?:txt|log)(?:[.-]` + stamp + `)?)$`)
	lastStamps   = regexp.MustCompile(`(\.` + stamp + `|-\d{4}-\d\d-\d\d[\d_:TZ+-]*)+$`)
	// stampInName matches a name whose table or database would be a stamp.
	stampInName = regexp.MustCompile(`(^|\.)` + stamp + `(\.[^.]*)?$`)
)

// nameOfFile returns what names the table of a file's events if they do not, or nothing.
func nameOfFile(path string) string {
	if unnamedFile.MatchString(path) {
		return ""
	}
	name := strings.ToValidUTF8(filepath.Base(path), "_")
	name = beforeEnding.ReplaceAllString(name, "$1")
	return strings.Trim(lastStamps.ReplaceAllString(name, ""), ".")
}

// lacksName reports whether events that name no table need --source-table, if they come from this file.
func (s *Source) lacksName(path string) bool {
	name := nameOfFile(path)
	if name == "" {
		return !unnamedFile.MatchString(path)
	}
	return s.config.NeedsNames && stampInName.MatchString(name)
}

// givenName is for events that name no table. Debezium names a topic server.database.table.
type givenName struct{ server, database, table string }

func (n givenName) String() string { return n.server + "." + n.database + "." + n.table }

// nameFor takes the user's name, else that of the topic or the file.
func (s *Source) nameFor(inputName string) givenName {
	rest, table := cutLastPart(strings.Trim(cmp.Or(s.config.SourceTable, inputName), "."))
	server, database := cutLastPart(rest)
	return givenName{server, cmp.Or(database, defaultDatabase), table}
}

func (v *converter) givenName() givenName { return v.nameFor(cmp.Or(string(v.ownName), v.inputName)) }

// takesName reports whether the present event has its table from the user or from the name of the input.
func (v *converter) takesName(p place) bool {
	return !p.namesTable() && (len(v.ownName) == 0 || v.config.SourceTable != "")
}

// tableAt is nameTable, but fails if a name is needed and there is none.
func (v *converter) tableAt(p place) (*change.Table, error) {
	t := v.nameTable(p)
	isOpen := v.takesName(p) && v.config.SourceTable == ""
	if isOpen && (v.inputLacksName || t.Name == "" && v.config.NeedsNames) {
		return nil, notTheEvent{errNoName}
	}
	return t, nil
}

// nameTable names an event's table. What the event leaves out comes from the given name.
func (v *converter) nameTable(p place) *change.Table {
	text := func(value []byte) string { return string(content(&v.batch, value)) }
	t := &change.Table{
		System:     text(p.connector),
		SourceName: text(p.name),
		Database:   text(p.db),
		Schema:     text(p.schema),
		Name:       text(p.table),
	}
	if given := v.givenName(); !p.namesTable() && given.table != "" {
		t.SourceName = cmp.Or(t.SourceName, given.server)
		t.Database = cmp.Or(t.Database, given.database)
		t.Name = given.table
	} else if v.value.isFlat && p.namesTable() {
		completeName(t, given)
	}
	return t
}

func cutLastPart(name string) (rest, last string) {
	at := strings.LastIndexByte(name, '.')
	return name[:max(at, 0)], name[at+1:]
}

// selection is the patterns by which a run chooses events.
type selection struct {
	// tables counts only for --tables and --exclude-tables.
	tables    *source.Options
	databases pattern.List
}

func (s selection) takes(t *change.Table) bool {
	return s.takesDatabase(t.SourceName, t.Database) && s.tables.Selects(t.Namespace(), t.Name)
}

func (s selection) takesDatabase(server, database string) bool {
	return len(s.databases) == 0 || s.databases.Match(server, database)
}

func (s *Source) selection() selection {
	return selection{tables: &s.options, databases: s.config.Databases}
}

// selects reports whether the user wants a table's events, and notes the patterns that say so.
func (s *Source) selects(t *change.Table) bool {
	s.match(s.config.Databases, t.SourceName, t.Database)
	if !s.selection().takes(t) {
		return false
	}
	s.match(s.options.Tables, t.Namespace(), t.Name)
	return true
}
