package verify

import (
	"context"
	"strings"
)

// judge goes through all keys. reads counts those of the database.
func (c *comparison) judge(ctx context.Context, reads int) (result Table, err error) {
	// A row's old key may come after its new one, so it takes a pass of its own to find the rows that moved.
	if len(c.moved) > 0 {
		if err := c.eachHistory(ctx, func(*history) {}); err != nil {
			return Table{}, err
		}
	}
	err = c.eachHistory(ctx, func(h *history) { c.judgeKey(&result, h, reads) })
	return result, err
}

func (c *comparison) eachHistory(ctx context.Context, visit func(*history)) error {
	keys := map[identity]*history{}
	return c.ledger.each(func(e *entry) {
		isRecord := e.index > 0
		if isRecord && e.index <= c.streams[e.stream].voided {
			return
		}
		h := keys[e.id]
		if h == nil {
			h = &history{label: strings.TrimSuffix(string(e.label), ", ")}
			keys[e.id] = h
		}
		h.add(e, c.keyed(), c.moved)
	}, func() error {
		for _, h := range keys {
			visit(h)
		}
		clear(keys)
		return ctx.Err()
	})
}

func (c *comparison) judgeKey(result *Table, h *history, reads int) {
	result.Rows += h.first.count
	same, different := h.out.agrees(h.first)
	excess := max(h.out.count, 0) - h.first.count
	switch {
	case same, h.met:
	case reads > 1 && h.changed():
		result.InFlight++
	case excess < 0:
		result.Missing -= excess
		result.note(Difference{Kind: Missing, Key: h.label})
	case excess > 0:
		result.Extra += excess
		result.note(Difference{Kind: Extra, Key: h.label})
	default:
		d := Difference{Kind: Different, Key: h.label}
		for _, i := range different {
			d.Columns = append(d.Columns, c.layout.Columns[i].Name)
		}
		result.Different++
		result.note(d)
	}
}
