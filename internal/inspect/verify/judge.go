package verify

import (
	"context"
	"strings"
)

// judge goes through all keys. reads counts those of the database.
func (c *comparison) judge(ctx context.Context, reads int) (result Table, err error) {
	keys := map[identity]*history{}
	err = c.ledger.each(func(e *entry) {
		if isRecord := e.index > 0; isRecord && !c.streams[e.stream].admit(e) {
			return
		}
		h := keys[e.id]
		if h == nil {
			h = &history{label: strings.TrimSuffix(string(e.label), ", ")}
			keys[e.id] = h
		}
		h.add(e, c.keyed())
	}, func() error {
		for _, h := range keys {
			c.judgeKey(&result, h, reads)
		}
		clear(keys)
		return ctx.Err()
	})
	return result, err
}

func (c *comparison) judgeKey(result *Table, h *history, reads int) {
	result.Rows += h.first.count
	same, different, skipped := h.out.agrees(h.first)
	excess := max(h.out.count, 0) - h.first.count
	switch {
	case same:
		for _, i := range skipped {
			result.skip(c.layout.Columns[i].Name, 1)
		}
	case h.met:
	case h.movedOn, reads > 1 && h.changed():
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
