package debezium

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/external/hive"
	"github.com/plainrow/plainrow/internal/source"
)

// question is all that the catalog's answer rests on.
type question struct {
	system, database, schema, table string
	// statesDatabase is false if the database is from the name of the file or topic, or from --source-table.
	statesDatabase bool
}

func (q question) String() string {
	return owner{Database: q.database, Schema: q.schema}.spell(cmp.Or(q.schema, q.database) + "." + q.table)
}

// family gives one name to the systems that share their types.
func family(system string) string {
	system = strings.ToLower(system)
	switch system {
	case "mariadb":
		return "mysql"
	case "postgres":
		return "postgresql"
	}
	return system
}

// lookUp finds the event's own table, or the counterpart that the user has named.
// It never takes a mere namesake.
func (s *Source) lookUp(q question) (*change.Table, error) {
	system := family(s.config.CatalogSystem)
	if system == hive.System {
		return s.config.Catalog.Describe(s.catalogContext, q.database, q.schema, q.table)
	}
	if q.system != "" && family(q.system) != system || q.schema != "" && system == "mysql" {
		return nil, fmt.Errorf("it is a %s database, but %s is from %s, whose types may differ; "+
			"name the events' own database or a metastore, or give --types instead",
			system, q, cmp.Or(q.system, "a system with schemas"))
	}
	for _, rule := range s.config.CatalogTables {
		inNamespace := rule.Tables.Match(cmp.Or(q.schema, q.database), q.table)
		if !inNamespace && !rule.Tables.Match(q.database+"."+q.schema, q.table) {
			continue
		}
		namespace, table, err := rule.Counterpart(q.database, q.schema, q.table)
		if err != nil {
			return nil, err
		}
		return s.lookIn(namespace, table)
	}
	switch {
	case !q.statesDatabase:
		return s.lookUpByGivenName(q)
	case system == "mysql":
		return s.lookUpInMySQL(q)
	}
	found, err := s.config.Catalog.Describe(s.catalogContext, q.database, q.schema, q.table)
	if other, isOther := errors.AsType[source.OtherDatabaseError](err); isOther {
		schema := "{schema}"
		if q.schema == "" {
			schema = "SCHEMA"
		}
		return nil, fmt.Errorf("it sees only the database %s, and not %s; %s",
			other.Own, q, waysOn(q, other.Own, schema))
	}
	return found, err
}

// lookIn asks for a table of a MySQL database, or of a schema in the URL's database. No namespace means the URL's.
func (s *Source) lookIn(namespace, table string) (*change.Table, error) {
	if family(s.config.CatalogSystem) == "mysql" {
		return s.config.Catalog.Describe(s.catalogContext, namespace, "", table)
	}
	return s.config.Catalog.Describe(s.catalogContext, "", namespace, table)
}

// lookUpByGivenName serves events that state no database. What a name has before the table may be one, or a schema.
func (s *Source) lookUpByGivenName(q question) (*change.Table, error) {
	if q.schema != "" || q.database == "" || q.database == defaultDatabase {
		return s.lookIn(q.schema, q.table)
	}
	found, err := s.lookIn(q.database, q.table)
	if found != nil || err != nil {
		return found, err
	}
	return s.lookIn("", q.table)
}

// lookUpInMySQL fails if only the URL's database has the table: that may be a copy, or something else altogether.
func (s *Source) lookUpInMySQL(q question) (*change.Table, error) {
	found, err := s.lookIn(q.database, q.table)
	if found != nil {
		return found, err
	}
	namesake, namesakeErr := s.lookIn("", q.table)
	if namesake == nil || namesakeErr != nil {
		if err != nil {
			return nil, err
		}
		return nil, namesakeErr
	}
	ways := waysOn(q, namesake.Database, namesake.Database)
	if err != nil {
		return nil, fmt.Errorf("it has %s, but cannot describe %s (%w); %s", namesake, q, err, ways)
	}
	return nil, fmt.Errorf("it has %s, but not %s; %s", namesake, q, ways)
}

func waysOn(q question, catalogDatabase, itsNamespace string) string {
	return fmt.Sprintf(`name a catalog that has the database %s, or leave that out with --databases; `+
		`or, if the tables of %s have the same columns, add --catalog-tables '%s\..*=%s.{table}'`,
		q.database, catalogDatabase, regexp.QuoteMeta(q.database), itsNamespace)
}
