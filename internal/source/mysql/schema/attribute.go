package schema

import (
	"cmp"
	"strings"
)

// columnAttribute reads one attribute whole, so that no part of it can be taken for the next.
func (p *parser) columnAttribute(d *columnDefinition, database string) {
	if !p.valueAttribute(d) && !p.keyAttribute(d, database) && !p.placement(d) && !p.passiveAttribute() {
		p.unknownWord()
	}
}

// valueAttribute reads what decides the column's values.
func (p *parser) valueAttribute(d *columnDefinition) bool {
	if charset, found := p.charsetClause(); found {
		d.Charset = cmp.Or(charset, d.Charset)
		return true
	}
	switch {
	case p.accept("unsigned"):
		d.Unsigned = true
	case p.accept("zerofill"):
		d.Unsigned, d.declared.zerofill = true, true
	case p.accept("not", "null", "enable"), p.accept("not", "null"):
		d.NotNull = true
	case p.accept("auto_increment"):
		d.NotNull = d.NotNull || !p.described // the server spells NOT NULL out
	case p.accept("null"):
		d.NotNull, d.saysNull = false, true
	case p.accept("ascii"):
		d.Charset = "latin1"
	case p.accept("unicode"):
		d.Charset = "ucs2"
	case p.accept("byte"):
		d.Charset = Binary
	case p.accept("comment"):
		d.Comment = strings.ToValidUTF8(p.value(), "?")
	case p.accept("generated", "always", "as"), p.accept("as"):
		d.generated = true
		if !p.accept("row", "start") && !p.accept("row", "end") {
			p.group()
		}
	case p.accept("with", "system", "versioning"):
		d.versioned = true
	default:
		return false
	}
	return true
}

// keyAttribute reads the keys and checks that may be written on a column.
func (p *parser) keyAttribute(d *columnDefinition, database string) bool {
	var constraint string
	isNamed := p.accept("constraint")
	if isNamed && !p.at("check", "references") {
		constraint = p.identifier()
	}
	switch {
	case p.accept("serial", "default", "value"):
		d.NotNull = true
		d.unique = true
	case p.accept("primary", "key"), p.accept("key"):
		d.primary = true
	case p.accept("unique", "key"), p.accept("unique"):
		d.unique = true
	case p.accept("check"):
		d.HoldsJSON = p.MariaDB && p.atJSONCheck(d.Name)
		p.group()
	case p.at("references"):
		key := p.references(database, ForeignKey{Name: constraint, Columns: []string{d.Name}})
		// Before version 9, MySQL ignores a reference that is written on the column.
		if p.MariaDB || p.Version >= 90000 {
			d.foreignKeys = append(d.foreignKeys, key)
		}
	case isNamed:
		p.unknownWord()
	default:
		return false
	}
	return true
}

// atJSONCheck reports whether the check that makes MariaDB's JSON comes next.
func (p *parser) atJSONCheck(column string) bool {
	ahead := *p
	return ahead.accept("(", "json_valid", "(") && strings.EqualFold(ahead.advance().text, column) &&
		ahead.accept(")", ")")
}

func (p *parser) placement(d *columnDefinition) bool {
	switch {
	case p.accept("first"):
		d.first = true
	case p.accept("after"):
		d.after = p.identifier()
	default:
		return false
	}
	return true
}

// passiveAttribute passes what no row image depends on.
func (p *parser) passiveAttribute() bool {
	switch {
	case p.accept("default"), p.accept("on", "update"):
		p.defaultValue()
	case p.acceptAny("column_format", "storage", "srid", "ref_system_id", "engine_attribute",
		"secondary_engine_attribute"):
		p.optionValue()
	case p.accept("compressed"):
		if p.at("=") {
			p.optionValue()
		}
	case p.acceptAny("signed", "binary", "visible", "invisible", "virtual", "stored", "persistent", "enforced"):
	case p.accept("not", "enforced"), p.accept("not", "secondary"), p.accept("without", "system", "versioning"):
	default:
		return false
	}
	return true
}

// defaultValue passes a literal, a call, a name or an expression in parentheses.
func (p *parser) defaultValue() {
	p.skipAll("+", "-", "@", ".")
	switch {
	case p.at("("):
		p.group()
	case p.accept("case"):
		p.skipCase()
	case p.accept("next", "value", "for"), p.accept("previous", "value", "for"):
		p.tableName()
	case p.atString():
		p.skipStrings()
	default:
		p.columnName()
		if p.at("(") {
			p.group()
		}
		p.skipStrings() // after DATE, or the name of a character set
	}
}

func (p *parser) skipStrings() {
	for p.atString() {
		p.advance()
	}
}

func (p *parser) skipCase() {
	for !p.done() && !p.accept("end") {
		if p.accept("case") {
			p.skipCase()
		} else {
			p.skip()
		}
	}
}
