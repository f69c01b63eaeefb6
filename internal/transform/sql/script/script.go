// Package script turns a Flink SQL script into the databases to read and the queries to run on them.
package script

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // a script names its zone, on a host that may have no table of them

	"github.com/agnivade/levenshtein"

	"github.com/plainrow/plainrow/internal/transform/sql/query"
	"github.com/plainrow/plainrow/internal/transform/sql/syntax"
)

// Script is the statements of a file, with the tables that they declare.
type Script struct {
	Statements []syntax.Statement
	// Sources holds the tables of a CDC connector.
	Sources []*Source
	// Unused lists the options and settings that were accepted and have no effect.
	Unused []Unused

	// zones holds the zone that a SET has given each statement, or nil.
	zones  []*time.Location
	tables map[string]*syntax.Table
}

// Parse checks the tables of CDC connectors. Mistakes elsewhere only count for Plan.
func Parse(text string) (*Script, error) {
	statements, err := syntax.ParseScript(text)
	if err != nil {
		return nil, err
	}
	s := &Script{Statements: statements, tables: map[string]*syntax.Table{}}
	var zone *time.Location
	var database string
	for i := range statements {
		switch statement := &statements[i]; {
		case statement.Err != nil && strings.Contains(strings.ToLower(statement.Source), "-cdc'"):
			err = statement.Err
		case statement.Err != nil:
		case statement.Table != nil:
			statement.Table.Database = cmp.Or(statement.Table.Database, database)
			err = s.declare(statement)
		case statement.Used != "":
			database = statement.Used
		case statement.Dropped != "" && s.tables[strings.ToLower(statement.Dropped)] != nil:
			statement.Err = needsFlink(statement.Line, "dropping a table that the script declares")
		case statement.Setting == nil:
		case statement.Setting.Key == ZoneSetting:
			zone, err = parseZone(*statement.Setting)
		case resemblesZoneSetting(statement.Setting.Key):
			err = syntax.Errorf(statement.Line, "there is no setting %s; the nearest is '%s'",
				syntax.QuoteString(statement.Setting.Key), ZoneSetting)
		}
		if err != nil {
			return nil, err
		}
		s.zones = append(s.zones, zone)
	}
	return s, nil
}

// ZoneSetting is Flink's name for the zone of a session.
const ZoneSetting = "table.local-time-zone"

// resemblesZoneSetting guards the one setting that changes results, since all others are passed over.
func resemblesZoneSetting(key string) bool {
	key = strings.ToLower(key)
	return len(key) < 2*len(ZoneSetting) && levenshtein.ComputeDistance(key, ZoneSetting) <= 3 ||
		strings.HasSuffix(key, "time-zone") && !strings.Contains(key, ".")
}

func parseZone(o syntax.Option) (*time.Location, error) {
	offset := strings.TrimPrefix(strings.TrimPrefix(o.Value, "GMT"), "UTC")
	for _, layout := range []string{"-07:00", "-07"} {
		if t, err := time.Parse(layout, offset); err == nil {
			_, seconds := t.Zone()
			return time.FixedZone("GMT"+t.Format("-07:00"), seconds), nil
		}
	}
	if len(offset) == 2 && offset != o.Value { // GMT+8
		return parseZone(syntax.Option{Key: o.Key, Line: o.Line, Value: offset[:1] + "0" + offset[1:]})
	}
	zone, err := time.LoadLocation(o.Value)
	if err != nil || o.Value == "" || o.Value == "Local" {
		return nil, syntax.Errorf(o.Line, "%s must be a zone such as UTC, Asia/Shanghai or GMT+08:00", o.Key)
	}
	return zone, nil
}

func (s *Script) declare(statement *syntax.Statement) error {
	t := statement.Table
	if s.tables[strings.ToLower(t.Name)] != nil {
		return syntax.Errorf(t.Line, "table %s is declared twice", t.Name)
	}
	if t.Like != nil {
		var model *syntax.Table
		if model, statement.Err = s.table(t.Like.Table, t.Line); model == nil {
			return nil // it may be in one of Flink's catalogs
		}
		inherit(t, model)
	}
	s.tables[strings.ToLower(t.Name)] = t
	if err := checkColumns(t); err != nil || !strings.HasSuffix(connectorOf(t), "-cdc") {
		return err
	}
	source, err := s.newSource(t)
	s.Sources = append(s.Sources, source)
	return err
}

func connectorOf(t *syntax.Table) string { return strings.ToLower(t.Option("connector").Value) }

func inherit(t, model *syntax.Table) {
	excluded := t.Like.Excluded
	t.Columns = append(slices.DeleteFunc(slices.Clone(model.Columns), func(d syntax.Declaration) bool {
		return d.Value != nil && excluded["GENERATED"] || d.Metadata != "" && excluded["METADATA"]
	}), t.Columns...)
	if t.Key == nil && !excluded["CONSTRAINTS"] {
		t.Key = model.Key
	}
	if t.PartitionedBy == nil && !excluded["PARTITIONS"] {
		t.PartitionedBy = model.PartitionedBy
	}
	if t.Watermark == nil && !excluded["WATERMARKS"] {
		t.EventTime, t.Watermark = model.EventTime, model.Watermark
	}
	if !excluded["OPTIONS"] {
		t.Options = slices.Concat(model.Options, t.Options)
	}
}

// checkColumns also gives the names of the key and the event time their columns' spelling.
func checkColumns(t *syntax.Table) error {
	seen := map[string]bool{}
	for _, d := range t.Columns {
		if seen[d.Name] {
			return syntax.Errorf(d.Line, "column %s is declared twice", d.Name)
		}
		seen[d.Name] = true
	}
	var names []*string
	for i := range t.Key {
		names = append(names, &t.Key[i])
	}
	if t.Watermark != nil {
		names = append(names, &t.EventTime)
	}
	for _, name := range names {
		i := query.FindDeclaration(t, *name)
		if i < 0 {
			return syntax.Errorf(t.Line, "table %s declares no column %s for its key or its watermark", t.Name, *name)
		}
		*name = t.Columns[i].Name
	}
	return nil
}

func (s *Script) table(name string, line int) (*syntax.Table, error) {
	if t := s.tables[strings.ToLower(name)]; t != nil {
		return t, nil
	}
	return nil, syntax.Errorf(line, "no CREATE TABLE declares %s", name)
}

func needsFlink(line int, what string) error {
	return &syntax.Error{Line: line, Message: what + " is Flink's job", NeedsFlink: true}
}

// Plan is a script that plainrow can run by itself.
type Plan struct {
	Database *Database
	Queries  []Query
}

// Query is a query with its destination, as --to would give it. That is empty for a SELECT.
type Query struct {
	*query.Query
	To string
}

// Plan fails with an error for which syntax.NeedsFlink holds if only Flink can run the script.
func (s *Script) Plan() (plan Plan, err error) {
	var read []*Source
	var insertions []insertion
	for i, statement := range s.Statements {
		if statement.Err != nil {
			return plan, statement.Err
		}
		if o := statement.Setting; o != nil && o.Key != ZoneSetting {
			s.noteUnused("", o.Key, changesResults(o.Key, settingsThatMatter))
		}
		if statement.Query == nil {
			continue
		}
		q, source, err := s.query(statement, s.zones[i])
		if err != nil {
			return plan, err
		}
		plan.Queries = append(plan.Queries, q)
		if q.Place != nil {
			insertions = append(insertions, insertion{q, source, statement.Line})
		}
		read = append(read, source)
		if len(Databases(read)) > 1 {
			return plan, syntax.Errorf(statement.Line,
				"this query reads another server, login or start than the one before it; "+
					"give each a script of its own")
		}
	}
	if len(read) == 0 {
		return plan, errors.New("there is nothing to run; add a SELECT or an INSERT INTO")
	}
	plan.Database = Databases(read)[0]
	return plan, sharePlaces(insertions)
}

func (s *Script) query(statement syntax.Statement, zone *time.Location) (q Query, source *Source, err error) {
	from, err := s.table(statement.Query.From, statement.Line)
	if err != nil {
		return q, nil, err
	}
	i := slices.IndexFunc(s.Sources, func(source *Source) bool { return source.Table == from })
	if i < 0 && connectorOf(from) == "jdbc" {
		const message = "a jdbc table can only be written; read a database with the connector mysql-cdc, " +
			"postgres-cdc or oracle-cdc"
		return q, nil, &syntax.Error{Line: statement.Line, Message: message, NeedsFlink: true}
	}
	if i < 0 {
		connector := syntax.QuoteString(connectorOf(from))
		return q, nil, needsFlink(statement.Line, "reading a table of the connector "+connector)
	}
	source = s.Sources[i]
	q.Query = &query.Query{
		Query: *statement.Query, Source: from, Reads: source.Reads, AppendOnly: source.AppendOnly,
		Zone: cmp.Or(zone, source.zone, time.UTC),
	}
	if q.Into == "" {
		return q, source, nil
	}
	if q.Target, err = s.table(q.Into, statement.Line); err == nil {
		err = s.route(&q)
	}
	return q, source, err
}
