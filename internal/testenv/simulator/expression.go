package simulator

import (
	"encoding/hex"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf16"

	"github.com/cockroachdb/apd/v3"
)

// expression gives nil for a condition that is unknown.
type expression func(row []value) value

func constant(v value) expression { return func([]value) value { return v } }

func (p *parser) expression() expression {
	return p.logic("OR", true, func() expression { return p.logic("AND", false, p.negation) })
}

func (p *parser) logic(word string, decisive bool, operand func() expression) expression {
	left := operand()
	if !p.take(word) {
		return left
	}
	right := p.logic(word, decisive, operand)
	return func(row []value) value {
		a := left(row)
		if a == decisive {
			return a
		}
		if b := right(row); b == decisive || a != nil {
			return b
		}
		return nil
	}
}

func negated(e expression) expression {
	return func(row []value) value {
		if v := e(row); v != nil {
			return v == false
		}
		return nil
	}
}

// comparisons says for each operator whether it holds for a left side that is lower, equal and higher.
var comparisons = map[string][3]bool{
	"<":  {true, false, false},
	"<=": {true, true, false},
	"=":  {false, true, false},
	">=": {false, true, true},
	">":  {false, false, true},
	"<>": {true, false, true},
}

func (p *parser) negation() expression {
	if p.take("NOT") {
		return negated(p.negation())
	}
	left := p.sum()
	switch {
	case p.take("IS NULL"):
		return func(row []value) value { return left(row) == nil }
	case p.take("IS NOT NULL"):
		return func(row []value) value { return left(row) != nil }
	case p.take("NOT IN"):
		return negated(p.membership(left))
	case p.take("IN"):
		return p.membership(left)
	}
	orders, compares := comparisons[p.peek()]
	if !compares {
		return left
	}
	p.next()
	right := p.sum()
	return func(row []value) value {
		if a, b := left(row), right(row); a != nil && b != nil {
			return orders[compare(a, b)+1]
		}
		return nil
	}
}

func (p *parser) membership(left expression) expression {
	var members []value
	p.expect("(")
	if p.peek() == "SELECT" {
		members = slices.Concat(p.selection().rows...)
	} else {
		p.list(func() { members = append(members, p.sum()(nil)) })
		if len(members) > 1000 {
			throw(1795, "maximum number of expressions in a list is 1000")
		}
	}
	p.expect(")")
	return func(row []value) value {
		if v := left(row); v != nil {
			return slices.ContainsFunc(members, func(member value) bool { return compare(v, member) == 0 })
		}
		return nil
	}
}

func (p *parser) sum() expression {
	e := p.primary()
	for p.peek() == "+" || p.peek() == "||" {
		left := e
		adds := p.next() == "+"
		right := p.primary()
		e = func(row []value) value {
			if !adds {
				return textOrNull(p.text(left(row)) + p.text(right(row)))
			}
			total := new(apd.Decimal)
			_, _ = arithmetic.Add(total, toNumber(left(row)), toNumber(right(row))) // the precision is ample
			return total
		}
	}
	return e
}

func (p *parser) primary() expression {
	switch token := p.next(); {
	case token == "(":
		defer p.expect(")")
		return p.expression()
	case token == "-":
		return constant(toNumber("-" + p.next()))
	case token[0] >= '0' && token[0] <= '9':
		return constant(toNumber(token))
	case token[0] == '\'':
		return constant(textOrNull(strings.ReplaceAll(token[1:len(token)-1], "''", "'")))
	case token[0] == ':':
		n, _ := strconv.Atoi(token[1:])
		if argument := p.arguments[n-1]; argument.Kind == 'n' {
			return constant(toNumber(argument.Text))
		}
		return constant(p.arguments[n-1].Text)
	case token == "NULL":
		return constant(nil)
	case token == "USER":
		return constant(User)
	case token == "SYSTIMESTAMP":
		return constant(moment{time.Now().In(serverZone), zoned})
	case p.take(". GETLENGTH"), p.peek() == "(":
		return p.function(token)
	default:
		at := slices.Index(p.columns, strings.Trim(token, `"`))
		if at < 0 {
			throw(904, "%s: invalid identifier", token)
		}
		return func(row []value) value { return row[at] }
	}
}

func (p *parser) function(name string) expression {
	var arguments []expression
	p.bracketed(func() {
		p.take("CONTENT")
		arguments = append(arguments, p.expression())
		p.take("AS CLOB")
	})
	return func(row []value) value {
		values := make([]value, max(3, len(arguments)))
		for i, argument := range arguments {
			values[i] = argument(row)
		}
		switch {
		case name == "EMPTY_CLOB":
			return ""
		case name == "EMPTY_BLOB":
			return raw("")
		case values[0] == nil && name == "NVL":
			return values[1]
		case values[0] == nil:
			return nil
		}
		return p.apply(name, values[0], values[1:])
	}
}

func (p *parser) apply(name string, v value, more []value) value {
	switch name {
	case "TO_DATE":
		return parseMoment(p.text(v), date)
	case "TO_TIMESTAMP":
		return parseMoment(p.text(v), timestamp)
	case "TO_TIMESTAMP_TZ":
		return parseMoment(p.text(v), zoned)
	case "NVL", "TO_CLOB", "XMLTYPE", "XMLSERIALIZE", "TO_BINARY_DOUBLE", "TO_BINARY_FLOAT":
		return v
	case "SYS_CONTEXT":
		return p.container()
	case "TO_NUMBER":
		return toNumber(v)
	case "TO_CHAR", "RAWTOHEX":
		if more[0] != nil {
			return v.(moment).format(p.text(more[0]))
		}
		return p.text(v)
	case "SYS_EXTRACT_UTC":
		return moment{v.(moment).UTC(), timestamp}
	case "TO_YMINTERVAL", "TO_DSINTERVAL":
		return parseInterval(p.text(v), name == "TO_YMINTERVAL")
	case "HEXTORAW":
		data, _ := hex.DecodeString(p.text(v))
		return raw(data)
	case "UNISTR":
		return unescape(p.text(v))
	case "TRIM":
		return strings.Trim(p.text(v), " ")
	case "RPAD":
		size := int(toInt(more[0]))
		return string([]rune(p.text(v) + strings.Repeat(p.text(more[1]), size))[:size])
	case "DBMS_LOB":
		return number(int64(len(pieces(v, 1))))
	}
	throw(904, "%s: invalid identifier", name)
	return nil
}

func unescape(text string) string {
	var units []uint16
	for i := 0; i < len(text); i++ {
		unit := uint64(text[i])
		if unit == '\\' {
			unit, _ = strconv.ParseUint(text[i+1:i+5], 16, 16)
			i += 4
		}
		units = append(units, uint16(unit))
	}
	return string(utf16.Decode(units))
}
