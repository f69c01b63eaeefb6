package importer

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/plainrow/plainrow/internal/base/pattern"
	"github.com/plainrow/plainrow/internal/importer/javaregex"
	"github.com/plainrow/plainrow/internal/transform/route"
)

// pipeline is the result.
type pipeline struct {
	tool             Tool
	source, name, to string
	tables, excluded javaregex.Names
	routes           []routeRule
	perTable         []tableSettings
	// others are further keys, in the order in which they are printed.
	others []setting
}

type setting struct{ key, value string }

type routeRule struct {
	// origin is the key that the rule comes from.
	origin     string
	tables, to string
	merges     bool
}

type tableSettings struct{ tables, where, columns, partitionBy string }

func (p *pipeline) set(key, value string) {
	if !slices.Contains(p.others, setting{key, value}) {
		p.others = append(p.others, setting{key, value})
	}
}

// check has plainrow's own parsers judge the patterns and the rules.
func (p *pipeline) check(r *report) {
	patterns := []string{p.tables.String(), p.excluded.String()}
	for _, entry := range p.perTable {
		patterns = append(patterns, entry.tables)
	}
	if _, err := pattern.Compile("the tables", patterns); err != nil {
		addOnce(&r.problems, err.Error())
	}
	for i, rule := range p.routes {
		if _, err := route.ParseRule(rule.tables, rule.to, rule.merges); err != nil {
			addOnce(&r.problems, rule.origin+": "+err.Error())
		}
		for _, earlier := range p.routes[:i] {
			overtakes := rule.merges == p.mergesComeFirst() && earlier.merges != rule.merges
			if overtakes && javaregex.Overlap(rule.tables, earlier.tables) {
				addOnce(&r.problems, rule.origin+": shares tables with "+earlier.origin+"; give each table one rule")
			}
		}
	}
}

// mergesComeFirst chooses the order of the file's two lists. It keeps the last rule last, which may match all tables.
// Any other rule may come to stand before an earlier one.
func (p *pipeline) mergesComeFirst() bool {
	return len(p.routes) > 0 && !p.routes[len(p.routes)-1].merges
}

func (p *pipeline) print(r *report) string {
	var w yamlWriter
	w.comment("", "Imported from "+string(p.tool)+". Try it with plainrow check -c FILE, and run it with "+
		"plainrow run -c FILE.")
	w.notes("Before the first run:", r.steps)
	w.notes("What differs:", r.differences)
	w.WriteString("\n")

	w.line("source: ", p.source)
	w.line("name: ", p.name)
	w.line("tables: ", p.tables.String())
	w.line("exclude-tables: ", p.excluded.String())
	w.line("to: ", p.to)
	for _, s := range p.others {
		w.line(s.key+": ", s.value)
	}
	w.rules(p.routes, p.mergesComeFirst())
	w.rules(p.routes, !p.mergesComeFirst())
	for i, entry := range p.perTable {
		if i == 0 {
			w.WriteString("per-table:\n")
		}
		w.line("  - tables: ", entry.tables)
		w.line("    where: ", entry.where)
		w.line("    columns: ", entry.columns)
		w.line("    partition-by: ", entry.partitionBy)
	}

	if r.notNeeded != nil {
		w.WriteString("\n# Not needed:\n")
	}
	for _, key := range r.notNeeded {
		w.WriteString("#   " + key + "\n")
	}
	return w.String()
}

// yamlWriter writes by hand, since the file is for people and has comments.
type yamlWriter struct{ strings.Builder }

func (w *yamlWriter) line(start, value string) {
	if value != "" {
		w.WriteString(start + quoteYAML(value) + "\n")
	}
}

func (w *yamlWriter) rules(rules []routeRule, merges bool) {
	heading := "route:\n"
	if merges {
		heading = "merge:\n"
	}
	for _, rule := range rules {
		if rule.merges == merges {
			w.line(heading+"  - ", rule.tables+"="+rule.to)
			heading = ""
		}
	}
}

func (w *yamlWriter) notes(heading string, notes []string) {
	if notes != nil {
		w.WriteString("#\n# " + heading + "\n")
	}
	for _, note := range notes {
		w.comment("- ", note)
	}
}

func (w *yamlWriter) comment(bullet, text string) {
	const width = 100
	line := strings.TrimSpace("# " + bullet)
	for _, word := range strings.Fields(text) {
		if len(line)+len(word) >= width {
			w.WriteString(line + "\n")
			line = "#" + strings.Repeat(" ", len(bullet))
		}
		line += " " + word
	}
	w.WriteString(line + "\n")
}

var plainValue = regexp.MustCompile(`^[a-zA-Z0-9][\w./@:-]*\w$`)

func quoteYAML(value string) string {
	switch {
	case plainValue.MatchString(value) && !strings.EqualFold(value, "null"):
		return value
	case !strings.ContainsFunc(value, func(r rune) bool { return !strconv.IsPrint(r) }):
		return "'" + strings.ReplaceAll(value, "'", "''") + "'"
	}
	return fmt.Sprintf("%q", value)
}
