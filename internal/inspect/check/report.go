package check

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize/english"

	"github.com/plainrow/plainrow/internal/base/printable"
	"github.com/plainrow/plainrow/internal/base/rawjson"
	"github.com/plainrow/plainrow/internal/source"
)

// Report is what a run would meet.
type Report struct {
	// Findings has failures first, and then warnings.
	Findings []Finding `json:"findings"`
	Formats  []string  `json:"formats"`
	Tables   []Table   `json:"tables"`
	// Boolean and NotBoolean are patterns that pin the decisions of the flag rule.
	Boolean    []string `json:"boolean,omitempty"`
	NotBoolean []string `json:"not-boolean,omitempty"`
}

// Finding is one setting, privilege, output, or property of a table.
type Finding struct {
	// Severity is failure if a run would stop, warning, or ok.
	Severity source.Severity `json:"severity"`
	Subject  string          `json:"subject"`
	Message  string          `json:"message"`
	Fix      string          `json:"fix,omitempty"`
}

// Table is what one table's columns become.
type Table struct {
	Name    string   `json:"name"`
	Key     []string `json:"key"`
	Columns []Column `json:"columns"`
}

// Column is one column of the database or of the records.
type Column struct {
	Name string `json:"name"`
	// DatabaseType is empty for a column that a query makes.
	DatabaseType string `json:"database_type"`
	// Types has an entry for each format whose records have the column.
	Types map[string]string `json:"types"`
	Why   string            `json:"why,omitempty"`
}

var severities = []source.Severity{source.Failure, source.Warning, source.Fine}

// Add keeps the findings in order, and leaves out a failure that was found before.
func (r *Report) Add(findings ...source.Finding) {
	for _, f := range findings {
		if f.Fails() && slices.ContainsFunc(r.Findings, func(other Finding) bool { return other.Message == f.Message && other.Fix == f.Fix }) {
			continue
		}
		at, _ := slices.BinarySearchFunc(r.Findings, f.Severity, func(other Finding, s source.Severity) int {
			return cmp.Or(slices.Index(severities, other.Severity)-slices.Index(severities, s), -1)
		})
		r.Findings = slices.Insert(r.Findings, at, Finding(f))
	}
}

func (r *Report) count(severity source.Severity) (n int) {
	for _, f := range r.Findings {
		if f.Severity == severity {
			n++
		}
	}
	return n
}

// Err is nil unless a run would fail.
func (r *Report) Err() error {
	if n := r.count(source.Failure); n > 0 {
		return fmt.Errorf("a run would fail; the report begins with %s", english.Plural(n, "failure", ""))
	}
	return nil
}

func (r *Report) String() string {
	var out strings.Builder
	labels := map[source.Severity]string{source.Failure: "FAIL", source.Warning: "WARN", source.Fine: "ok"}
	for _, f := range r.Findings {
		fmt.Fprintf(&out, "%-5s %s: %s\n", labels[f.Severity], printable.Text(f.Subject), printable.Text(f.Message))
		if f.Fix != "" {
			fmt.Fprintf(&out, "      %s\n", printable.Text(f.Fix))
		}
	}
	for _, t := range r.Tables {
		r.writeTable(&out, t)
	}
	if len(r.Boolean)+len(r.NotBoolean) > 0 {
		out.WriteString("\n# To give other servers the same flags, put this in the YAML file:\n")
		writeList(&out, "boolean", r.Boolean)
		writeList(&out, "not-boolean", r.NotBoolean)
	}
	fmt.Fprintf(&out, "\n%s, %s, %s.\n", english.Plural(len(r.Tables), "table", ""),
		english.Plural(r.count(source.Failure), "failure", ""), english.Plural(r.count(source.Warning), "warning", ""))
	return out.String()
}

func (r *Report) writeTable(out *strings.Builder, t Table) {
	const longestType = 40
	fmt.Fprintf(out, "\n%s (key: %s)\n", printable.Text(t.Name), printable.Text(cmp.Or(strings.Join(t.Key, ", "), "none")))
	var table strings.Builder
	cells := tabwriter.NewWriter(&table, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintf(cells, "  COLUMN\tDATABASE\t%s\tWHY\n", strings.ToUpper(strings.Join(r.Formats, "\t"))) // a Builder cannot fail
	for _, c := range t.Columns {
		if runes := []rune(c.DatabaseType); len(runes) > longestType {
			c.DatabaseType = string(runes[:longestType]) + "…"
		}
		line := []string{printable.Text(c.Name), printable.Text(cmp.Or(c.DatabaseType, "-"))}
		for _, format := range r.Formats {
			line = append(line, cmp.Or(c.Types[format], "-"))
		}
		_, _ = fmt.Fprintf(cells, "  %s\t%s\n", strings.Join(line, "\t"), c.Why)
	}
	_ = cells.Flush()
	for line := range strings.Lines(table.String()) {
		out.WriteString(strings.TrimRight(line, " \n") + "\n")
	}
}

// writeList falls back on JSON's quotes, which are YAML's too.
func writeList(out *strings.Builder, key string, patterns []string) {
	if len(patterns) > 0 {
		out.WriteString(key + ":\n")
	}
	for _, pattern := range patterns {
		if printable.Text(pattern) == pattern {
			fmt.Fprintf(out, "  - '%s'\n", strings.ReplaceAll(pattern, "'", "''"))
		} else {
			fmt.Fprintf(out, "  - %s\n", rawjson.Quote(pattern))
		}
	}
}

// NewReport returns one whose lists are empty in JSON, and not null.
func NewReport() *Report { return &Report{Formats: []string{}, Tables: []Table{}} }
