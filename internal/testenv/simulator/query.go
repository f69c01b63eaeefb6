package simulator

import (
	"slices"
	"strings"

	"github.com/cockroachdb/apd/v3"
)

// relation is a table, a view or a result.
type relation struct {
	columns []string
	rows    [][]value
	// failure ends the fetch halfway.
	failure oraError
}

func (p *parser) query() response {
	result := p.selection()
	answer := response{Columns: result.columns, Code: result.failure.code, Message: result.failure.message}
	if answer.Code != 0 {
		result.rows = result.rows[:p.rng.IntN(len(result.rows)+1)]
	}
	for _, row := range result.rows {
		cells := make([]cell, len(row))
		for i := range row {
			cells[i] = export(row[i])
		}
		answer.Rows = append(answer.Rows, cells)
	}
	return answer
}

func (p *parser) selection() relation {
	outer := p.columns
	defer func() { p.columns = outer }()
	p.expect("SELECT")
	items := p.at
	for !p.take("FROM") {
		p.next()
	}
	from := p.source()
	p.columns = from.columns
	rows := p.window(p.order(p.filter(from.rows)))
	end := p.at

	result := relation{failure: from.failure}
	var outputs []expression
	var extremes []int
	p.at = items
	p.list(func() {
		result.columns = append(result.columns, strings.Trim(p.peek(), `"`))
		if p.peek() == "MIN" || p.peek() == "MAX" {
			extremes = append(extremes, map[string]int{"MIN": -1, "MAX": 1}[p.next()])
		}
		outputs = append(outputs, p.expression())
	})
	p.expect("FROM")
	p.at = end
	for _, row := range rows {
		out := make([]value, len(outputs))
		for i := range out {
			out[i] = outputs[i](row)
		}
		result.rows = append(result.rows, out)
	}
	if extremes != nil {
		result.rows = [][]value{aggregate(result.rows, extremes)}
	}
	return result
}

func aggregate(rows [][]value, signs []int) []value {
	best := make([]value, len(signs))
	for _, row := range rows {
		for i, v := range row {
			if n, is := v.(*apd.Decimal); is && (best[i] == nil || compare(n, best[i]) == signs[i]) {
				best[i] = v
			}
		}
	}
	return best
}

func (p *parser) condition() expression {
	if p.take("WHERE") {
		return p.expression()
	}
	return constant(true)
}

func (p *parser) filter(rows [][]value) [][]value {
	holds := p.condition()
	return slices.DeleteFunc(rows, func(row []value) bool { return holds(row) != true })
}

func (p *parser) order(rows [][]value) [][]value {
	if !p.take("ORDER BY") {
		return rows
	}
	var keys []expression
	var signs []int
	p.list(func() {
		keys = append(keys, p.expression())
		sign := 1
		if p.take("DESC") {
			sign = -1
		}
		signs = append(signs, sign)
	})
	linguistic := p.parameters["NLS_SORT"] != "BINARY"
	slices.SortFunc(rows, func(x, y []value) int {
		for i, key := range keys {
			a, b := key(x), key(y)
			if text, is := a.(string); is && linguistic {
				a, b = strings.ToLower(text), strings.ToLower(p.text(b))
			}
			if a != nil && b != nil && compare(a, b) != 0 {
				return signs[i] * compare(a, b)
			}
		}
		return 0
	})
	return rows
}

func (p *parser) window(rows [][]value) [][]value {
	if p.take("OFFSET") {
		rows = rows[min(len(rows), int(toInt(p.next()))):]
		p.expect("ROWS")
	}
	if p.take("FETCH NEXT") {
		rows = rows[:min(len(rows), int(toInt(p.next())))]
		p.expect("ROWS ONLY")
	}
	return rows
}

func (p *parser) source() relation {
	if p.take("(") {
		defer p.expect(")")
		return p.selection()
	}
	p.take("RDSADMIN .")
	if view, exists := p.view(p.peek()); exists {
		if name := p.next(); slices.Contains(p.settings.Lacks, name) {
			throw(942, "table or view does not exist")
		}
		return view
	}
	t, scn := p.table(), p.scn
	result := relation{columns: t.names()}
	if p.take("AS OF SCN") {
		scn = toInt(p.primary()(nil))
		switch {
		case slices.Contains(p.settings.Lacks, "FLASHBACK"):
			throw(1031, "insufficient privileges")
		case scn > p.scn:
			throw(8181, "specified number is not a valid system change number")
		case scn < t.definedAt:
			throw(1466, "unable to read data - table definition has changed")
		case p.happens("snapshot too old", p.settings.FailureRate/4):
			result.failure = oraError{1555, "snapshot too old"}
		}
	}
	for _, r := range t.rows {
		if values := r.asOf(scn); values != nil {
			result.rows = append(result.rows, t.project(values))
		}
	}
	return result
}
