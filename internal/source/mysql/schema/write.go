package schema

import "fmt"

// parseXAID reads the X'..',X'..',n in which the log spells an XA id.
func parseXAID(p *parser) string {
	global := p.advance().text
	p.accept(",")
	branch := p.advance().text
	p.accept(",")
	return fmt.Sprintf("x'%x',x'%x',%s", global, branch, p.advance().text)
}

// parseWrite finds the tables that a statement-logged write may change.
func (s *Statement) parseWrite(p *parser) bool {
	if p.accept("analyze", "format") {
		p.optionValue()
	}
	p.accept("analyze") // MariaDB runs the statement that it analyses
	s.body = *p
	if p.accept("with") {
		for !p.done() && !p.at("update", "delete") {
			p.skip()
		}
		s.Kind = Write
	}
	switch {
	case p.acceptAny("insert", "replace"):
		p.skipAll("low_priority", "delayed", "high_priority", "ignore", "into")
		s.Tables = []Name{p.tableName()}
		s.body = *p
	case p.accept("load") && p.at("data", "xml"):
		for !p.done() && !p.accept("into", "table") {
			p.advance()
		}
		s.Tables = []Name{p.tableName()}
		s.body = *p
	case p.accept("update"):
		p.skipAll("low_priority", "ignore")
		s.Tables = parseTableReferences(p, true)
	case p.accept("delete"):
		s.DeletesAll = s.Kind != Write && atLoneTable(*p)
		p.skipAll("low_priority", "quick", "ignore")
		s.Tables = parseTableReferences(p, false)
	case p.at("select", "do", "call"):
		// The server logs a stored function that writes as a SELECT of it.
	default:
		return s.Kind == Write
	}
	s.Kind = Write
	if p.err != nil {
		s.Tables = nil
	}
	return true
}

// atLoneTable reports whether only FROM and a table's name are left.
func atLoneTable(p parser) bool {
	if !p.accept("from") {
		return false
	}
	p.tableName()
	p.accept(";")
	return p.done() && p.err == nil
}

// parseTableReferences lists every table in a join, since any of them may be the one that is written.
func parseTableReferences(p *parser, expectsTable bool) (tables []Name) {
	for !p.done() && !p.at("set", "where", "order", "limit") {
		switch {
		case p.accept("using", "("):
			for !p.done() && !p.accept(")") {
				p.advance()
			}
		case p.acceptAny("from", "join", "straight_join", "using"), len(tables) > 0 && p.accept(","):
			expectsTable = true
		case expectsTable && p.at("("):
			p.fail("nested tables")
			return nil
		case expectsTable:
			tables, expectsTable = append(tables, p.tableName()), false
		default:
			p.skip()
		}
	}
	return tables
}
