package simulator

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

var tokenPattern = regexp.MustCompile(`(?s)/\*.*?\*/` + // a comment
	`|'[^']*(?:''[^']*)*'|"[^"]*"|[A-Za-z][\w$#]*` + // a string, a quoted name or a word
	`|[0-9]+\.?[0-9]*(?:E[-+]?[0-9]+)?|:[0-9]+` + // a number or a variable
	`|<=|>=|<>|=>|\|\||\S`)

// parser runs one statement as it reads it.
type parser struct {
	*session
	sql       string
	tokens    []string
	at        int
	arguments []cell
	// columns are the names that expressions may use.
	columns []string
}

func (c *session) newParser(sql string, arguments []cell) *parser {
	p := &parser{session: c, sql: sql, arguments: arguments}
	bound := 0
	for _, token := range tokenPattern.FindAllString(sql, -1) {
		if token[0] != '\'' && token[0] != '"' {
			token = strings.ToUpper(token)
		}
		// Oracle binds by position, whatever the names.
		if token[0] == ':' && len(token) > 1 {
			bound++
			token = fmt.Sprint(":", bound)
		}
		if !strings.HasPrefix(token, "/*") {
			p.tokens = append(p.tokens, token)
		}
	}
	if bound != len(arguments) {
		throw(1008, "not all variables bound")
	}
	return p
}

func (p *parser) peek() string {
	if p.at >= len(p.tokens) {
		return ""
	}
	return p.tokens[p.at]
}

func (p *parser) next() string {
	token := p.peek()
	p.at++
	if token == "" {
		throw(921, "unexpected end of SQL command")
	}
	return token
}

// take consumes a phrase if it comes next.
func (p *parser) take(phrase string) bool {
	words := strings.Fields(phrase)
	if !slices.Equal(p.tokens[p.at:min(p.at+len(words), len(p.tokens))], words) {
		return false
	}
	p.at += len(words)
	return true
}

func (p *parser) expect(phrase string) {
	if !p.take(phrase) {
		throw(933, "%s expected before %s", phrase, p.peek())
	}
}

func (p *parser) name() string { return strings.Trim(p.next(), `"`) }

// list reads items between commas.
func (p *parser) list(item func()) {
	item()
	for p.take(",") {
		item()
	}
}

// bracketed reads a list in parentheses.
func (p *parser) bracketed(item func()) {
	p.expect("(")
	if !p.take(")") {
		p.list(item)
		p.expect(")")
	}
}

func (c *session) run(sql string, arguments []cell) (answer response) {
	p := c.newParser(sql, arguments)
	switch {
	case p.peek() == "SELECT":
		answer = p.query()
	case p.take("ALTER SESSION SET"):
		p.alterSession()
	case p.take("BEGIN"):
		p.call()
	case p.take("ALTER SYSTEM ARCHIVE LOG CURRENT"):
		for _, t := range p.threads {
			p.switchLog(t, 0)
		}
	case p.take("SET TRANSACTION READ WRITE"):
		c.explicit = true
	case p.take("COMMIT"):
		c.commit(p.take("WRITE BATCH NOWAIT"))
	case p.take("SAVEPOINT"):
		c.begin().savepoints[p.name()] = len(c.tx.changes)
	case p.take("ROLLBACK TO"):
		c.undo(c.begin().savepoints[p.name()])
	case p.take("ROLLBACK"):
		c.rollback()
	case p.peek() == "INSERT", p.peek() == "UPDATE", p.peek() == "DELETE":
		p.write()
	default:
		p.define()
	}
	if p.peek() != "" {
		throw(933, "SQL command not properly ended at %s", p.peek())
	}
	return answer
}

func (p *parser) alterSession() {
	for p.peek() != "" {
		name := p.name()
		p.expect("=")
		setting := strings.Trim(p.next(), `'"`)
		switch {
		case name != "CONTAINER":
			p.parameters[name] = setting
		case !p.settings.CDB || setting != PDB:
			throw(65011, "Pluggable database does not exist")
		default:
			p.inRoot = false
		}
	}
}
