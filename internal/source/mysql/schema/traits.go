package schema

import (
	"strconv"
	"strings"
)

// Traits are what decides the values that a column gets when its table changes. No row image depends on them.
type Traits struct {
	// HasDefault is false for DEFAULT NULL.
	HasDefault    bool `json:"has_default,omitempty"`
	AutoIncrement bool `json:"auto_increment,omitempty"`
	// Expression is that of a generated column, as readExpression gives it.
	Expression string `json:"expression,omitempty"`
	// ByServer says that the server has spelled the expression, which it does in a way of its own.
	ByServer bool `json:"by_server,omitempty"`
	// Collation is empty for the default of the column's character set.
	Collation string `json:"collation,omitempty"`
}

// databaseCollation stands for the default that a table's database had when the table took it.
const databaseCollation = "(database)"

// servesAnyCharset reports whether a collation takes the character set that applies. A column that is given
// such a one keeps it through a CONVERT TO in the same statement.
func servesAnyCharset(collation string) bool {
	family, _, _ := strings.Cut(collation, "_")
	return family == "uca1400" || family == "default"
}

// setTraits is for a table that is being built, whose map is its own.
func setTraits(t *Table, column string, traits Traits) {
	if traits == (Traits{}) {
		delete(t.Traits, column)
		return
	}
	if t.Traits == nil {
		t.Traits = map[string]Traits{}
	}
	t.Traits[column] = traits
}

// traitsIn completes the traits of a column that is settled in a table.
func (d columnDefinition) traitsIn(t *Table) Traits {
	traits := d.traits
	switch {
	case !d.Type.HasCharset(), d.Charset == Binary:
		traits.Collation = ""
	case traits.Collation != "":
	case d.saysBinary, d.HoldsJSON && d.declared.spelling == "json":
		traits.Collation = d.Charset + "_bin"
	case !d.namesCharset:
		traits.Collation = t.Collation
	}
	return traits
}

// followTraits gives the result's columns their traits.
func (a *alteration) followTraits() {
	t := a.table
	t.Traits = nil
	for _, c := range t.Columns {
		edit := a.editOf(c)
		var traits Traits
		if edit.declared.spelling != "" {
			traits = edit.traitsIn(t)
		} else if i := a.old.Column(edit.replaces); i >= 0 {
			traits = a.old.Traits[a.old.Columns[i].Name]
		}
		if a.convert != "" && c.Type.HasCharset() && c.Charset != Binary && !servesAnyCharset(edit.traits.Collation) {
			traits.Collation = t.Collation
		}
		if hasDefault, found := a.defaults[strings.ToLower(c.Name)]; found {
			traits.HasDefault = hasDefault
		}
		if edit.declared.spelling == "" {
			traits = traits.withRenames(a.renames)
		}
		setTraits(t, c.Name, traits)
	}
}

// withRenames follows the columns that the expression names, as MariaDB does.
func (t Traits) withRenames(renames map[string]string) Traits {
	if t.Expression == "" || len(renames) == 0 {
		return t
	}
	var pairs []string
	for from, to := range renames {
		pairs = append(pairs, expressionWord(from), expressionWord(to))
	}
	t.Expression = strings.NewReplacer(pairs...).Replace(t.Expression)
	return t
}

// restsOn may hold for a column that the expression does not use.
func (t Traits) restsOn(column string) bool {
	return strings.Contains(t.Expression, expressionWord(column))
}

func expressionWord(word string) string { return "`" + strings.ToLower(word) + "`" }

// readExpression reads a group in parentheses. Its text is the same whatever the spaces, the quotes and letter case
// of names, and the parentheses around the whole.
func readExpression(p *parser) string {
	if !p.at("(") {
		p.fail("expected (")
		return ""
	}
	var parts []string
	for depth := 0; !p.done() && (depth > 0 || parts == nil); p.advance() {
		switch {
		case p.at("("):
			depth++
		case p.at(")"):
			depth--
		}
		switch {
		case p.atIdentifier():
			parts = append(parts, expressionWord(p.token.text))
		case p.token.kind == hexText:
			parts = append(parts, "x"+strconv.Quote(p.token.text))
		case p.atString():
			parts = append(parts, strconv.Quote(p.token.text))
		default:
			parts = append(parts, p.token.text)
		}
	}
	for isOneGroup(parts) {
		parts = parts[1 : len(parts)-1]
	}
	return strings.ToValidUTF8(strings.Join(parts, " "), "?")
}

func isOneGroup(parts []string) bool {
	depth := 0
	for i, part := range parts {
		switch part {
		case "(":
			depth++
		case ")":
			depth--
		}
		if depth == 0 {
			return i > 0 && i == len(parts)-1
		}
	}
	return false
}

// parseDefault reports whether the default is anything but NULL.
func parseDefault(p *parser) bool {
	isNull := p.at("null")
	skipDefaultValue(p)
	return !isNull
}
