package hive

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/plainrow/plainrow/internal/base/pattern"
)

// Rule is one of --catalog-tables. It names the counterparts that some tables have in a catalog.
type Rule struct {
	Tables          pattern.List
	database, table string
}

// sameName is the rule for the tables that no other matches.
var sameName = Rule{database: "{namespace}", table: "{table}"}

const namePart = `((?:[^.{}\s]|\{(?:db|schema|namespace|table)\})+)`

var counterpartName = regexp.MustCompile(`^` + namePart + `\.` + namePart + `$`)

// ParseRules takes texts of the form REGEX=DB.TABLE.
func ParseRules(texts []string) ([]Rule, error) {
	var rules []Rule
	for _, text := range texts {
		at := strings.LastIndex(text, "=")
		name := counterpartName.FindStringSubmatch(strings.TrimSpace(text[at+1:]))
		if at <= 0 || name == nil {
			return nil, fmt.Errorf("--catalog-tables %s: write REGEX=DB.TABLE, in which {db}, {schema}, {namespace} "+
				"and {table} stand for the source's, as in '.*=ods.ods_{table}'", text)
		}
		tables, err := pattern.Compile("--catalog-tables", []string{text[:at]})
		if err != nil {
			return nil, err
		}
		rules = append(rules, Rule{tables, name[1], name[2]})
	}
	return rules, nil
}

// Counterpart returns the two parts of the name that the rule gives a table's counterpart.
func (r Rule) Counterpart(database, schema, table string) (itsDatabase, itsTable string, err error) {
	namespace := cmp.Or(schema, database)
	if schema == "" && strings.Contains(r.database+r.table, "{schema}") {
		return "", "", fmt.Errorf("--catalog-tables: %s.%s has no schema for {schema} to stand for; "+
			"use {db} or {namespace}", namespace, table)
	}
	names := strings.NewReplacer("{db}", database, "{schema}", schema, "{namespace}", namespace, "{table}", table)
	return names.Replace(r.database), names.Replace(r.table), nil
}
