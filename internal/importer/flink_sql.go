package importer

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/plainrow/plainrow/internal/importer/javaregex"
	"github.com/plainrow/plainrow/internal/transform/sql/expr"
	"github.com/plainrow/plainrow/internal/transform/sql/syntax"
)

// translator restates the expressions of one transform, where Flink CDC's mean something else than Flink SQL's.
type translator struct {
	// names holds the text that takes the place of a column.
	names map[string]string
	// grown counts the text that names has brought in.
	grown int
	// deciding holds the parts of a filter in which NULL and FALSE have the same effect.
	deciding []*syntax.Node
	usesZone bool
	err      error
}

const mostGrown = 100_000

// translateQuery returns the select list and the condition of a transform.
func (j *job) translateQuery(rule options) (columns, where string) {
	t := &translator{names: j.metadata()}
	for _, part := range []struct {
		key       string
		translate func(string) (string, error)
		into      *string
	}{{"projection", t.projection, &columns}, {"filter", t.filter, &where}} {
		text := rule.get(part.key)
		if text == "" {
			continue
		}
		var err error
		t.err, t.usesZone = nil, false
		if *part.into, err = part.translate(text); err == nil && t.usesZone {
			err = j.checkZone()
		}
		if mistake, isSyntax := errors.AsType[*syntax.Error](err); isSyntax {
			rule.refuse(part.key, mistake.Message)
		} else if err != nil {
			rule.refuse(part.key, err.Error())
		}
	}
	return columns, where
}

func (j *job) metadata() map[string]string {
	names := map[string]string{
		"__namespace_name__": "CAST(NULL AS STRING)",
		"__schema_name__":    "source_schema",
		"__table_name__":     "source_table",
		"__data_event_type__": "CASE operation_type WHEN 'DELETE' THEN '-D' WHEN 'UPDATE' THEN '+U' " +
			"ELSE '+I' END",
	}
	if j.database.scheme == mysql {
		names["__schema_name__"] = "source_db"
	}
	if j.idPrefix != "" {
		names["__namespace_name__"] = "source_db"
	}
	if j.hasOpTime {
		names["op_ts"] = "CASE WHEN operation_type = 'READ' THEN 0 ELSE source_ts_ms END"
	}
	return names
}

var utcNames = regexp.MustCompile(`(?i)^((Etc/)?(UTC|GMT)|Z)?([+-]00?(:00)?)?$`)

func (j *job) checkZone() error {
	for _, key := range []string{"pipeline.local-time-zone", "source.server-time-zone"} {
		if !utcNames.MatchString(j.raw(key)) {
			return fmt.Errorf("plainrow computes dates and hours in UTC, but %s names another zone; "+
				"plainrow sql takes a zone", key)
		}
	}
	j.differs("Expressions compute dates and hours in UTC, whatever the machine's zone is.")
	return nil
}

// projection also notes the computed columns, which the filter sees.
func (t *translator) projection(text string) (string, error) {
	if strings.HasPrefix(text, `\*`) {
		text = text[1:]
	}
	items, err := syntax.ParseItems(text)
	if err != nil {
		return "", err
	}
	hasStar := slices.Contains(items, syntax.Item{})
	var list []string
	computed := map[string]string{}
	for _, item := range items {
		if item.Value == nil {
			list = append(list, "*")
			continue
		}
		value, alias := t.expression(item.Value), item.Alias
		if item.Value.Kind == syntax.Column && value != item.Value.Source {
			alias = cmp.Or(alias, item.Value.Name)
		}
		if hasStar && reads(item.Value, item.Alias) {
			return "", fmt.Errorf("%s cannot replace a column of the star; list the columns", syntax.Quote(alias))
		}
		if alias != "" {
			computed[alias] = "(" + value + ")"
			value += " AS " + quoteName(alias)
		}
		list = append(list, value)
	}
	for name, value := range computed {
		t.names[name] = cmp.Or(t.names[name], value)
	}
	return strings.Join(list, ", "), t.err
}

func reads(n *syntax.Node, column string) (found bool) {
	n.Walk(func(each *syntax.Node) { found = found || each.Kind == syntax.Column && each.Name == column })
	return found
}

func (t *translator) filter(text string) (string, error) {
	n, err := syntax.ParseExpression(text)
	if err != nil {
		return "", err
	}
	t.deciding = operands(n)
	return t.expression(n), t.err
}

// operands returns what AND and OR join.
func operands(n *syntax.Node) []*syntax.Node {
	if isCall(n, "AND", "OR") {
		return append(operands(n.Arguments[0]), operands(n.Arguments[1])...)
	}
	return []*syntax.Node{n}
}

var zoneFunctions = strings.Fields(`DATE_FORMAT FROM_UNIXTIME TO_TIMESTAMP_LTZ TO_DATE CURRENT_DATE LOCALTIMESTAMP
	EXTRACT YEAR QUARTER MONTH WEEK DAYOFYEAR DAYOFMONTH DAYOFWEEK HOUR MINUTE`)

// expression has plainrow's own parser judge the result.
func (t *translator) expression(n *syntax.Node) string {
	n.Walk(func(each *syntax.Node) {
		isZoned := each.Kind == syntax.Call && slices.Contains(zoneFunctions, each.Name)
		t.usesZone = t.usesZone || isZoned
	})
	text := t.restate(n)
	parsed, err := syntax.ParseExpression(text)
	if err == nil {
		err = expr.CheckCalls(parsed)
	}
	t.err = cmp.Or(t.err, err)
	return text
}

func isCall(n *syntax.Node, names ...string) bool {
	return n.Kind == syntax.Call && slices.Contains(names, n.Name)
}

// isSearch holds for LIKE with no ESCAPE, which in Flink CDC searches for a regular expression.
func isSearch(n *syntax.Node) bool { return isCall(n, "LIKE") && len(n.Arguments) == 2 }

// isNegatedSearch holds for NOT LIKE, whose two nodes have the same text.
func isNegatedSearch(n *syntax.Node) bool {
	return isCall(n, "NOT") && isSearch(n.Arguments[0]) && n.Arguments[0].Start == n.Start
}

// Flink CDC's comparisons are never NULL. With a NULL operand, these are false, and their negations true.
func isComparison(n *syntax.Node) bool { return isCall(n, "=", "<", "<=", ">", ">=", "BETWEEN", "IN") }

func isNegatedComparison(n *syntax.Node) bool {
	return isCall(n, "<>") || isCall(n, "NOT") && isComparison(n.Arguments[0]) && n.Arguments[0].Start == n.Start
}

func (t *translator) differs(n *syntax.Node) bool {
	if isComparison(n) {
		return !slices.Contains(t.deciding, n)
	}
	return n.Kind == syntax.Column && t.names[n.Name] != "" ||
		isNegatedComparison(n) || isSearch(n) || isNegatedSearch(n) ||
		isCall(n, "||", "CONCAT") || isCall(n, "REGEXP_REPLACE", "REGEXP_EXTRACT") && len(n.Arguments) > 1
}

// restate keeps the user's spelling of all that means the same.
func (t *translator) restate(n *syntax.Node) string {
	if t.differs(n) {
		return t.replacement(n)
	}
	return t.restateInside(n)
}

func (t *translator) restateInside(n *syntax.Node) string {
	parts := t.outermost(n.Arguments)
	slices.SortFunc(parts, func(a, b *syntax.Node) int { return a.Start - b.Start })
	var text strings.Builder
	done := 0
	for _, part := range slices.Compact(parts) {
		text.WriteString(n.Source[done:part.Start-n.Start] + t.replacement(part))
		done = part.Start - n.Start + len(part.Source)
	}
	return text.String() + n.Source[done:]
}

// outermost returns the nodes that differ, without those inside them.
func (t *translator) outermost(nodes []*syntax.Node) (found []*syntax.Node) {
	for _, n := range nodes {
		if t.differs(n) {
			found = append(found, n)
		} else {
			found = append(found, t.outermost(n.Arguments)...)
		}
	}
	return found
}

func (t *translator) replacement(n *syntax.Node) string {
	switch {
	case n.Kind == syntax.Column:
		if t.grown += len(t.names[n.Name]); t.grown > mostGrown {
			t.err = errors.New("grows too long once its computed columns are written out")
			return n.Source
		}
		return t.names[n.Name]
	case isComparison(n):
		return "((" + t.restateInside(n) + ") IS TRUE)"
	case isCall(n, "<>"):
		return "((" + t.restateInside(n) + ") IS NOT FALSE)"
	case isNegatedComparison(n):
		return "((" + t.restateInside(n.Arguments[0]) + ") IS NOT FALSE)" // its text has the NOT
	case isNegatedSearch(n):
		return "(NOT " + t.replacement(n.Arguments[0]) + ")"
	case isCall(n, "||", "CONCAT"):
		return "CONCAT(" + strings.Join(t.concatenated(n), ", ") + ")"
	}
	name := n.Name
	if isSearch(n) {
		name = "REGEXP"
	}
	arguments := []string{t.restate(n.Arguments[0]), t.pattern(n.Arguments[1])}
	for _, argument := range n.Arguments[2:] {
		arguments = append(arguments, t.restate(argument))
	}
	return name + "(" + strings.Join(arguments, ", ") + ")"
}

// concatenated returns the parts of a concatenation, in which Flink CDC spells NULL as a word.
func (t *translator) concatenated(n *syntax.Node) (parts []string) {
	for _, argument := range n.Arguments {
		if isCall(argument, "||", "CONCAT") {
			parts = append(parts, t.concatenated(argument)...)
			continue
		}
		text := t.restate(argument)
		if argument.Kind != syntax.String && text != "source_db" && text != "source_table" {
			text = "COALESCE(" + text + ", 'null')"
		}
		parts = append(parts, text)
	}
	return parts
}

func (t *translator) pattern(n *syntax.Node) string {
	translated, err := javaregex.Translate(n.Name)
	if n.Kind != syntax.String {
		err = errors.New("a regular expression must be a literal")
	}
	t.err = cmp.Or(t.err, err)
	return syntax.QuoteString(translated)
}
