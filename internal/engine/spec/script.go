package spec

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/transform/sql/query"
	"github.com/plainrow/plainrow/internal/transform/sql/script"
	"github.com/plainrow/plainrow/internal/transform/sql/syntax"
)

// Script is plainrow.Script, which documents it.
type Script struct {
	Text    string
	Name    string
	AsTable bool
}

// routedScript is a script's queries, sorted by their outputs.
type routedScript struct {
	// to and queries have an entry for each output.
	to      []string
	queries []query.Several
	// meta is the metadata fields that the records need, or nil for the usual ones.
	meta []string
	// showsTable says that standard output gets a table instead of flat JSON.
	showsTable bool
}

// CompileScript is Compile for a script, which names the source, the tables and the outputs of INSERT INTO.
func CompileScript(text Script, c Config) (*Spec, error) {
	s, err := compileScript(text, c)
	if err == nil {
		return s, nil
	}
	if syntax.NeedsFlink(err) {
		err = fmt.Errorf("%w; add --for flink to get a pipeline and a Flink job that run this script", err)
	}
	return nil, &ConfigError{text.Locate(err)}
}

func compileScript(text Script, c Config) (*Spec, error) {
	parsed, err := text.Parse(c)
	if err != nil {
		return nil, err
	}
	plan, err := parsed.Plan()
	if err != nil {
		return nil, err
	}
	routed, err := sortByOutput(plan.Queries, c.To)
	if err != nil {
		return nil, err
	}
	routed.showsTable = text.AsTable && c.Format == ""
	c = ForDatabase(c, plan.Database)
	c.To = routed.to
	if len(c.Meta) == 0 && c.MetaPrefix == "" {
		c.Meta = routed.meta
	}
	s, err := compile(Request{Config: c, DeclaresFlags: true, script: routed})
	if err != nil {
		return nil, err
	}
	if err := s.checkPlaces(); err != nil {
		return nil, err
	}
	ReportUnused(parsed, s.Log)
	warnOfTrustedKeys(plan.Queries, s.Log)
	return s, nil
}

// checkPlaces fails on flags that would act on jdbc and iceberg tables too.
func (s *Spec) checkPlaces() error {
	hasPlace := func(q *query.Query) bool { return q.Place != nil }
	isSelect := func(q *query.Query) bool { return q.Target == nil }
	for _, output := range s.Outputs {
		if !slices.ContainsFunc(output.Script, hasPlace) {
			continue
		}
		if len(s.Routes.List) > 0 {
			return errors.New("a jdbc or an iceberg table has its name in the script, " +
				"so such a script takes no --route or --merge")
		}
		for _, other := range s.Outputs {
			isSame := other.Destination.String() == output.Destination.String()
			if isSame && slices.ContainsFunc(other.Script, isSelect) {
				return fmt.Errorf("--to names %s, which has a table of the script; "+
					"declare one for the SELECT too", output.Destination)
			}
		}
	}
	return nil
}

// warnOfTrustedKeys does so once for each such table, when the key of a source table is known.
func warnOfTrustedKeys(queries []script.Query, log *slog.Logger) {
	warnings := map[*syntax.Table]func(){}
	for _, q := range queries {
		if q.Place == nil {
			continue
		}
		if warnings[q.Target] == nil {
			warnings[q.Target] = sync.OnceFunc(func() {
				log.Warn("the source does not prove the declared PRIMARY KEY unique; "+
					"if two rows have the same one, the table holds at most one of them", "table", q.Target.Name)
			})
		}
		q.Place.OnTrustedKey = warnings[q.Target]
	}
}

// Locate adds the script's file to an error that has a line.
func (s Script) Locate(err error) error {
	if _, hasLine := errors.AsType[*syntax.Error](err); hasLine && s.Name != "" {
		return fmt.Errorf("%s, %w", s.Name, err)
	}
	return err
}

// Parse also refuses the fields of a Config that only the script may set.
func (s Script) Parse(c Config) (*script.Script, error) {
	if c.Source != "" || c.Where != "" || c.Columns != "" || len(c.Tables)+len(c.Boolean)+len(c.NotBoolean) > 0 {
		return nil, errors.New("the script says what to read, " +
			"so sql takes no source, --tables, --where, --columns, --boolean or --not-boolean")
	}
	return script.Parse(s.Text)
}

// ForDatabase returns c for a database of a script. What c says wins, but for the password.
func ForDatabase(c Config, d *script.Database) Config {
	c.Source = d.URL()
	c.Password = cmp.Or(d.Password, c.Password)
	c.Tables = d.Patterns()
	c.Start = cmp.Or(c.Start, d.Start)
	c.Slot = cmp.Or(c.Slot, d.Slot)
	c.Publication = cmp.Or(c.Publication, d.Publication)
	if c.ZeroDates == "" && d.NullsZeroDates() {
		c.ZeroDates = string(NullZeroDates)
	}
	return c
}

// ReportUnused logs the options of a script that have no effect.
func ReportUnused(s *script.Script, log *slog.Logger) {
	for _, unused := range s.Unused {
		details := []any{"options", strings.Join(unused.Keys, ", ")}
		if unused.Table != "" {
			details = append(details, "table", unused.Table)
		}
		if unused.Matter {
			log.Warn("these options have no effect here, so the results may differ from Flink's", details...)
		} else {
			log.Info("these options are not needed", details...)
		}
	}
}

// sortByOutput checks the queries. A SELECT goes to each of the given outputs, and an INSERT INTO to its own.
func sortByOutput(queries []script.Query, given []string) (*routedScript, error) {
	isSelect := func(q script.Query) bool { return q.To == "" }
	if len(given) == 0 {
		given = []string{"-"}
	} else if !slices.ContainsFunc(queries, isSelect) {
		return nil, errors.New("--to takes the results of a SELECT, and the script has only INSERT INTO")
	}
	routed := new(routedScript)
	var results [][]change.Column
	for _, q := range queries {
		columns, err := q.Check()
		if err != nil {
			return nil, err
		}
		results = append(results, columns)
		if isSelect(q) {
			routed.add(q.Query, given...)
		} else {
			routed.add(q.Query, q.To)
		}
	}
	routed.meta = metadataBeside(results)
	return routed, nil
}

func (r *routedScript) add(q *query.Query, outputs ...string) {
	for _, to := range outputs {
		if !slices.Contains(r.to, to) {
			r.to = append(r.to, to)
			r.queries = append(r.queries, nil)
		}
		i := slices.Index(r.to, to)
		r.queries[i] = append(r.queries[i], q)
	}
}

// partitionBy spells the PARTITIONED BY of the table in which an output has a source table's rows. It may be empty.
func (r *routedScript) partitionBy(to string, source *change.Table) string {
	for _, q := range r.queries[slices.Index(r.to, to)] {
		if q.Place == nil || !q.Reads(source) {
			continue
		}
		var quoted []string
		for _, name := range q.Place.PartitionedBy {
			quoted = append(quoted, "`"+strings.ReplaceAll(name, "`", "``")+"`")
		}
		return strings.Join(quoted, ", ")
	}
	return ""
}

// metadataBeside leaves out the fields that all results have as columns, so that none is written twice.
// It returns nil if no result has any.
func metadataBeside(results [][]change.Column) []string {
	fields := query.MetadataFields()
	selected := map[string]int{}
	for _, columns := range results {
		for _, c := range columns {
			// A column of the database may be called op, and a record must still say what happened.
			if c.Name != "op" && slices.Contains(fields, c.Name) {
				selected[c.Name]++
			}
		}
	}
	if len(selected) == 0 {
		return nil
	}
	return slices.DeleteFunc(fields, func(field string) bool { return selected[field] == len(results) })
}
