package mysql

import (
	"regexp"
	"strings"

	"github.com/plainrow/plainrow/internal/source/mysql/schema"
)

// shadowName matches the working tables of gh-ost and pt-online-schema-change.
var shadowName = regexp.MustCompile(`(?s)^_+(.+)_(gho|ghc|del|new|old)$`)

// shadowTime is what gh-ost may add to the name of the old table.
var shadowTime = regexp.MustCompile(`_\d{14}$`)

// isShadow reports whether a table is named like the working table of another one that exists.
// One that is already captured stays so.
func (r *reader) isShadow(name schema.Name) bool {
	const longestName = 64
	match := shadowName.FindStringSubmatch(name.Table)
	if match == nil || r.tables.has(name) {
		return false
	}
	if len(name.Table) == longestName {
		return true // the tools cut the other table's name to fit
	}
	// The other table's name may itself begin with underscores.
	stem := strings.TrimSuffix(name.Table, "_"+match[2])
	for found := true; found; {
		stem, found = strings.CutPrefix(stem, "_")
		if r.exists(name.Database, stem) || r.exists(name.Database, shadowTime.ReplaceAllString(stem, "")) {
			return true
		}
	}
	return false
}

func (r *reader) exists(database, table string) bool {
	name := schema.Name{Database: database, Table: table}
	_, known := r.tables.known.Tables[name]
	return known || r.listed[name]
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
