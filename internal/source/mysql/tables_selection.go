package mysql

import (
	"regexp"
	"slices"
	"strings"

	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/source/mysql/schema"
)

// selection says which tables the flags ask for.
type selection struct {
	options    *source.Options
	session    *session
	dictionary *dictionary
	tables     *tables

	// listed is the server's last list of tables, by which shadows are told from other tables.
	listed map[schema.Name]bool
	// uncaptured holds selected tables that the server has, but that the log has not made so far.
	uncaptured []schema.Name
}

// matches is the part of the selection that depends on the name alone.
func (s *selection) matches(name schema.Name) bool {
	return s.session.follows(name.Database) && s.options.Selects(name.Database, name.Table)
}

func (s *selection) selects(name schema.Name) bool {
	return s.matches(name) && (len(s.options.Tables) > 0 || !s.isShadow(name))
}

func (s *selection) resnapshots(name schema.Name) bool {
	return s.options.Resnapshot.Match(name.Database, name.Table)
}

// list returns the tables that the server has today in the databases that are read, selected or not.
func (s *selection) list() ([]schema.Name, error) {
	names, err := s.dictionary.tablesWhere(isBaseTable)
	s.listed = map[schema.Name]bool{}
	for _, name := range names {
		s.listed[name] = true
	}
	return names, err
}

// listSelected sorts them.
func (s *selection) listSelected() ([]schema.Name, error) {
	names, err := s.list()
	if err != nil {
		return nil, err
	}
	slices.SortFunc(names, schema.Name.Compare)
	return slices.DeleteFunc(names, func(n schema.Name) bool { return !s.selects(n) }), nil
}

func (s *selection) noteUncaptured(present []schema.Name) {
	for _, name := range present {
		if !s.tables.isCaptured(name) && s.selects(name) {
			s.uncaptured = append(s.uncaptured, name)
		}
	}
}

// shadowName matches the working tables of gh-ost and pt-online-schema-change.
var shadowName = regexp.MustCompile(`(?s)^_+(.+)_(gho|ghc|del|new|old)$`)

// shadowTime is what gh-ost may add to the name of the old table.
var shadowTime = regexp.MustCompile(`_\d{14}$`)

// isShadow reports whether a table is named like the working table of another one that exists.
// One that is already captured stays so.
func (s *selection) isShadow(name schema.Name) bool {
	const longestName = 64
	match := shadowName.FindStringSubmatch(name.Table)
	if match == nil || s.tables.isCaptured(name) {
		return false
	}
	if len(name.Table) == longestName {
		return true // the tools cut the other table's name to fit
	}
	exists := func(table string) bool {
		other := schema.Name{Database: name.Database, Table: table}
		return s.tables.exists(other) || s.listed[other]
	}
	// The other table's name may itself begin with underscores.
	stem := strings.TrimSuffix(name.Table, "_"+match[2])
	for found := true; found; {
		stem, found = strings.CutPrefix(stem, "_")
		if exists(stem) || exists(shadowTime.ReplaceAllString(stem, "")) {
			return true
		}
	}
	return false
}

// isSetAside reports whether a table has become the old one of an online schema change,
// whose new one may be yet to come.
func (s *selection) isSetAside(e schema.Effect) bool {
	return e.Outcome == schema.Arrived && len(s.options.Tables) == 0 && !s.tables.isCaptured(e.Table) &&
		shadowRole(e.Table, e.From) != ""
}

// shadowRole returns the suffix that makes shadow a working table of table, or nothing.
func shadowRole(shadow, table schema.Name) string {
	match := shadowName.FindStringSubmatch(shadow.Table)
	stem := strings.TrimLeft(table.Table, "_")
	if match == nil || match[1] != stem && shadowTime.ReplaceAllString(match[1], "") != stem {
		return ""
	}
	return match[2]
}
