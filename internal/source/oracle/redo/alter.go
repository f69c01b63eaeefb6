package redo

import (
	"slices"
	"strings"
)

// Alter is what an ALTER TABLE says that a comparison of definitions may not show. The catalog is read
// some time after the statement, and later statements may have hidden its traces by then.
type Alter struct {
	// Filled names the columns that were added in a form that may give existing rows a value.
	Filled []string
	// Dropped names the columns that were dropped or set unused.
	Dropped []string
	// Retyped holds the columns that were given a type.
	Retyped []Retyping
	// From and To are the names of a renamed column.
	From, To string
	// Constraints names those that were added, dropped, enabled or modified.
	// NamesKey says that one of them was called PRIMARY KEY.
	Constraints []string
	NamesKey    bool
}

// Retyping is a column and the first word of its type, as the catalog spells that.
type Retyping struct{ Column, Type string }

// catalogTypes has the first word of each built-in type, and that of the type which the catalog shows for it.
var catalogTypes = map[string]string{
	"NUMBER": "NUMBER", "NUMERIC": "NUMBER", "DECIMAL": "NUMBER", "DEC": "NUMBER",
	"INTEGER": "NUMBER", "INT": "NUMBER", "SMALLINT": "NUMBER",
	"FLOAT": "FLOAT", "REAL": "FLOAT", "DOUBLE": "FLOAT",
	"BINARY_FLOAT": "BINARY_FLOAT", "BINARY_DOUBLE": "BINARY_DOUBLE",
	"CHAR": "CHAR", "CHARACTER": "CHAR", "NCHAR": "NCHAR", "NATIONAL": "NCHAR",
	"VARCHAR2": "VARCHAR2", "VARCHAR": "VARCHAR2", "NVARCHAR2": "NVARCHAR2",
	"DATE": "DATE", "TIMESTAMP": "TIMESTAMP", "INTERVAL": "INTERVAL",
	"RAW": "RAW", "LONG": "LONG", "ROWID": "ROWID",
	"CLOB": "CLOB", "NCLOB": "NCLOB", "BLOB": "BLOB", "XMLTYPE": "XMLTYPE",
}

var (
	// verbs begin the clauses of a statement. They are reserved words.
	verbs = strings.Fields("ADD MODIFY DROP RENAME SET")
	// otherAdditions begin what ADD takes besides columns.
	otherAdditions = strings.Fields("CONSTRAINT PRIMARY UNIQUE FOREIGN CHECK SUPPLEMENTAL PARTITION SUBPARTITION " +
		"OVERFLOW PERIOD SCOPE REF CLUSTERING POLICY VALUES")
	// fillingWords give an added column a value, or demand one.
	fillingWords = strings.Fields("DEFAULT GENERATED AS DOMAIN NOT PRIMARY")
)

// ParseAlter finds nothing in other statements.
func ParseAlter(text []byte) (a Alter) {
	words, isAlter := phrase(tokens(text)).cut("ALTER", "TABLE")
	if !isAlter {
		return a
	}
	words = slices.DeleteFunc(words, func(word string) bool { return word == ";" })
	for _, clause := range words.split(verbs...) {
		a.readClause(clause)
	}
	return a
}

func (a *Alter) readClause(clause phrase) {
	if rest, found := clause.cut("RENAME", "COLUMN"); found {
		a.From = rest.name(0)
		a.To = rest.name(2)
		return
	}
	rest := clause[1:]
	switch clause[0] {
	case "RENAME":
		return
	case "ADD":
		a.readAdditions(rest)
	case "MODIFY":
		a.readModifications(rest)
	case "DROP":
		a.readDrops(rest)
	case "SET":
		if columns, found := rest.cut("UNUSED"); found {
			a.readDrops(columns)
		}
	}
	if clause.word(1) != "SUPPLEMENTAL" { // that may name the primary key too
		a.readConstraints(clause)
	}
}

func (a *Alter) readAdditions(list phrase) {
	for _, item := range list.items() {
		_, hasType := catalogTypes[item.word(1)]
		if !hasType && slices.Contains(otherAdditions, item.word(0)) {
			continue
		}
		// A type that is not built in may be a domain, which may have a default.
		if !hasType || mayFill(item[2:]) {
			a.Filled = append(a.Filled, item.name(0))
		}
	}
}

// mayFill takes what follows the first word of a column's type.
func mayFill(properties phrase) bool {
	last := len(properties) - 1
	if properties.word(last-1) == "DEFAULT" && properties.word(last) == "NULL" {
		properties = properties[:last-1]
	}
	return slices.ContainsFunc(properties, func(word string) bool { return slices.Contains(fillingWords, word) })
}

func (a *Alter) readModifications(list phrase) {
	for _, item := range list.items() {
		if typeName, hasType := catalogTypes[item.word(1)]; hasType {
			a.Retyped = append(a.Retyped, Retyping{item.name(0), typeName})
		}
	}
}

func (a *Alter) readDrops(list phrase) {
	list, isOne := list.cut("COLUMN")
	if !isOne && list.word(0) != "(" {
		return
	}
	for _, item := range list.items() {
		a.Dropped = append(a.Dropped, item.name(0))
	}
}

func (a *Alter) readConstraints(clause phrase) {
	for i, word := range clause {
		if word == "CONSTRAINT" {
			a.Constraints = append(a.Constraints, clause.name(i+1))
		}
		if word == "PRIMARY" && clause.word(i+1) == "KEY" {
			a.NamesKey = true
		}
	}
}

// phrase is tokens in a row.
type phrase []string

// word returns "" for a place that the phrase lacks.
func (p phrase) word(i int) string {
	if i < 0 || i >= len(p) {
		return ""
	}
	return p[i]
}

func (p phrase) name(i int) string { return strings.TrimPrefix(p.word(i), `"`) }

// cut returns what follows some first words, or else the whole phrase.
func (p phrase) cut(first ...string) (rest phrase, found bool) {
	if len(p) < len(first) || !slices.Equal(p[:len(first)], first) {
		return p, false
	}
	return p[len(first):], true
}

// split begins a part at each of some words outside parentheses. It ends at a parenthesis that it did not open.
func (p phrase) split(at ...string) (parts []phrase) {
	depth := 0
	for i, word := range p {
		switch word {
		case "(":
			depth++
		case ")":
			depth--
		}
		if depth < 0 {
			break
		}
		if i == 0 || depth == 0 && slices.Contains(at, word) {
			parts = append(parts, nil)
		}
		parts[len(parts)-1] = append(parts[len(parts)-1], word)
	}
	return parts
}

// items returns those of a list in parentheses, or else the phrase as the only one.
func (p phrase) items() []phrase {
	inside, isList := p.cut("(")
	if !isList {
		return []phrase{p}
	}
	items := inside.split(",")
	for i := range items {
		items[i], _ = items[i].cut(",")
	}
	return items
}
