package syntax

import (
	"errors"
	"slices"
	"strings"
)

// Statement is one statement of a script. If Err is nil, at most one of Table, Setting, Query and Dropped is set.
type Statement struct {
	// Source has no semicolon at its end.
	Source  string
	Line    int
	Table   *Table
	Setting *Option
	Query   *Query
	// Dropped is the table of a DROP TABLE IF EXISTS.
	Dropped string
	// Used is the database of a USE.
	Used string
	// Err is kept here, since a statement that goes to Flink as it is need not be understood.
	Err error
}

// Option is a 'key' = 'value'.
type Option struct {
	Key, Value string
	Line       int
}

// Query is a SELECT from one table, and perhaps the INSERT INTO before it.
type Query struct {
	Into        string
	IntoColumns []string
	Items       []Item
	From, Alias string
	// Where may be nil.
	Where *Node
}

// Item is one entry of a select list. Value is nil for *.
type Item struct {
	Value *Node
	Alias string
}

// statementParser reads queries, tables and settings.
type statementParser struct{ expressionParser }

func newStatementParser(source string, tokens []token) *statementParser {
	return &statementParser{expressionParser{tokenReader{source: source, tokens: tokens}}}
}

// ParseScript fails only if it cannot tell where statements end.
func ParseScript(text string) (statements []Statement, err error) {
	// Windows' copy ends the files that it joins with a Ctrl-Z.
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.TrimSuffix(text, "\x1a"))
	tokens, err := lex(text)
	for len(tokens) > 0 {
		end := slices.IndexFunc(tokens, func(t token) bool { return t.is(";") })
		if end < 0 {
			end = len(tokens)
		}
		if end > 0 {
			p := newStatementParser(text, tokens[:end])
			s := p.statement()
			s.Source = text[tokens[0].start:tokens[end-1].end]
			s.Line = tokens[0].line
			s.Err = p.finish()
			statements = append(statements, s)
		}
		tokens = tokens[min(end+1, len(tokens)):]
	}
	return statements, err
}

// ParseItems parses a text that is a select list.
func ParseItems(text string) ([]Item, error) {
	tokens, err := lex(text)
	if err != nil {
		return nil, err
	}
	p := newStatementParser(text, tokens)
	items := p.items()
	return items, p.finish()
}

// NeedsFlink reports whether err is about something that Flink may well run.
func NeedsFlink(err error) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.NeedsFlink
}

func (p *statementParser) statement() (s Statement) {
	p.skipStatementSet()
	switch t := p.peek(); {
	case t.kind == endToken:
	case p.accept("CREATE", "TABLE"), p.accept("CREATE", "TEMPORARY", "TABLE"):
		s.Table = p.table()
	case p.accept("DROP", "TABLE", "IF", "EXISTS"), p.accept("DROP", "TEMPORARY", "TABLE", "IF", "EXISTS"):
		s.Dropped = p.tableName()
	// These only prepare Flink's session. Tables are known by their last names here.
	case p.accept("CREATE", "DATABASE"):
		p.accept("IF", "NOT", "EXISTS")
		p.tableName()
		p.comment()
	case p.accept("ADD", "JAR"):
		p.text()
	case !p.peekAt(1).is("MODULES") && p.accept("USE"):
		isCatalog := p.accept("CATALOG")
		name := p.tableName()
		if !isCatalog {
			s.Used = name
		}
	case p.accept("SET"):
		s.Setting = p.setting()
	case p.accept("INSERT", "INTO"):
		into := p.tableName()
		var columns []string
		if p.peek().is("(") && !p.peekAt(1).is("SELECT") {
			columns = p.names()
		}
		s.Query = p.query()
		s.Query.Into, s.Query.IntoColumns = into, columns
	case t.is("SELECT"):
		s.Query = p.query()
	case slices.ContainsFunc(strings.Fields("CREATE WITH INSERT USE ADD LOAD DROP ALTER RESET EXPLAIN"), t.is):
		p.needsFlink("this kind of " + strings.ToUpper(t.text))
	default:
		p.expected("CREATE TABLE, SELECT, INSERT INTO or SET")
	}
	return s
}

// skipStatementSet passes over the start or the end of one, since all queries of a script run together anyway.
func (p *statementParser) skipStatementSet() {
	if !p.accept("EXECUTE", "STATEMENT", "SET", "BEGIN") && !p.accept("BEGIN", "STATEMENT", "SET") {
		p.accept("END")
	}
}

// setting also takes the old form without quotes.
func (p *statementParser) setting() *Option {
	if p.peek().kind == stringToken {
		return new(p.option())
	}
	o := &Option{Line: p.peek().line}
	for p.peek().kind != endToken && !p.peek().is("=") {
		o.Key += p.next().text
	}
	p.expect("=")
	for p.peek().kind != endToken {
		o.Value += p.next().text
	}
	return o
}

func (p *statementParser) option() Option {
	o := Option{Line: p.peek().line, Key: p.text()}
	p.expect("=")
	o.Value = p.text()
	return o
}

// stateful maps the words that may follow a table or a condition to what they begin.
var stateful = map[string]string{
	",": "a join", "JOIN": "a join", "INNER": "a join", "LEFT": "a join", "RIGHT": "a join",
	"FULL": "a join", "CROSS": "a join", "NATURAL": "a join", "FOR": "a join",
	"GROUP": "an aggregate", "HAVING": "an aggregate",
	"WINDOW": "a window", "QUALIFY": "a window", "MATCH_RECOGNIZE": "a pattern",
	"ORDER": "ORDER BY", "LIMIT": "LIMIT", "FETCH": "LIMIT", "OFFSET": "LIMIT",
	"UNION": "UNION", "EXCEPT": "EXCEPT", "INTERSECT": "INTERSECT",
}

func (p *statementParser) query() *Query {
	q := &Query{}
	if t := p.peek(); t.is("(") || t.is("WITH") || t.is("VALUES") || t.is("PARTITION") {
		p.needsFlink("this kind of INSERT")
	}
	p.expect("SELECT")
	if p.peek().is("DISTINCT") {
		p.needsFlink("DISTINCT")
	}
	p.accept("ALL")
	q.Items = p.items()
	p.expect("FROM")
	if p.peek().is("(") {
		p.needsFlink("a subquery")
	}
	q.From = p.tableName()
	if p.peek().is("(") {
		p.needsFlink("a window")
	}
	q.Alias = p.alias()
	if p.accept("WHERE") {
		q.Where = p.expression()
	}
	if t := p.peek(); t.kind != stringToken && stateful[strings.ToUpper(t.text)] != "" {
		p.needsFlink(stateful[strings.ToUpper(t.text)])
	}
	return q
}

func (p *statementParser) items() (items []Item) {
	p.list(func() {
		if p.peekAt(1).is(".") && p.peekAt(2).is("*") {
			p.at += 2
		}
		if p.accept("*") {
			items = append(items, Item{})
		} else {
			items = append(items, Item{p.expression(), p.alias()})
		}
	})
	return items
}

func (p *statementParser) alias() string {
	if p.accept("AS") || p.peek().isName() {
		return p.name()
	}
	return ""
}
