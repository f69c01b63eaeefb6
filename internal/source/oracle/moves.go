package oracle

import (
	"bytes"
	"maps"
	"slices"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/source/oracle/row"
)

// moves holds back the create of each changed key. Oracle checks a key only at the end of a statement, so
// SET id = id + 1 gives a row its new key while another still has it, and that one's delete must come first.
type moves struct {
	held map[movedKey]move
	// count orders the moves, and size is their bytes.
	count, size int
}

type movedKey struct {
	table name
	key   string
}

type move struct {
	change *rowChange
	number int
}

func (m *moves) hold(key movedKey, c *rowChange) {
	if m.held == nil {
		m.held = map[movedKey]move{}
	}
	m.held[key] = move{c, m.count}
	m.count++
	m.size += c.size()
}

// take returns nil if nothing waits for the key.
func (m *moves) take(key movedKey) *rowChange {
	c := m.held[key].change
	if c != nil {
		delete(m.held, key)
		m.size -= c.size()
	}
	return c
}

const mostMovedBytes = 16 << 20

func (c *rowChange) identify(cells []change.Value) movedKey {
	var key []byte
	for _, i := range c.layout.Table.Key {
		key = row.Pack(key, cells[i:i+1])
	}
	return movedKey{c.table, string(key)}
}

func (c *rowChange) size() int { return 400 + 80*len(c.after) + len(c.row.SQL) }

// continues reports whether c changes the row that an earlier change left, rather than another with the same key.
func (c *rowChange) continues(earlier *rowChange) bool {
	if a, b := c.row.RealRowID(), earlier.row.RealRowID(); a != "" && b != "" {
		return a == b
	}
	return c.layout != earlier.layout || slices.EqualFunc(c.before, earlier.after, func(a, b change.Value) bool {
		return isMissing(a) || isMissing(b) || bytes.Equal(a.Bytes, b.Bytes)
	})
}

func (d *delivery) writeKeyed(c *rowChange) error {
	from := c.identify(c.before)
	waiting, waits := d.moves.held[from]
	if waits && c.continues(waiting.change) {
		if err := d.release(from); err != nil {
			return err
		}
	}
	if c.op == change.Update && c.identify(c.after) == from {
		return d.add(c, change.Update, c.after)
	}
	if err := d.add(c, change.Delete, c.before); err != nil {
		return err
	}
	if err := d.release(from); err != nil {
		return err
	}
	if c.op == change.Delete {
		return nil
	}
	return d.holdMove(c)
}

// holdMove keeps the create of a row with a new key, until that key is sure to be free.
func (d *delivery) holdMove(c *rowChange) error {
	c.doubtUnwritten()
	to := c.identify(c.after)
	if err := d.release(to); err != nil {
		return err
	}
	d.moves.hold(to, c)
	if d.moves.size <= mostMovedBytes {
		return nil
	}
	d.options.Log.Warn("one transaction changes more keys than can wait in memory, so the table is read again",
		"table", c.table.String())
	d.tables.restartSnapshot(c.table, d.end.SCN)
	for key := range d.moves.held {
		if key.table == c.table {
			d.moves.take(key)
		}
	}
	return nil
}

// release writes the create that waits for a key, if one does.
func (d *delivery) release(key movedKey) error {
	c := d.moves.take(key)
	if c == nil {
		return nil
	}
	return blame(c.table, c.row, d.add(c, change.Create, c.after))
}

func (d *delivery) releaseMoves() error {
	held := d.moves.held
	oldestFirst := func(a, b movedKey) int { return held[a].number - held[b].number }
	for _, key := range slices.SortedFunc(maps.Keys(held), oldestFirst) {
		if err := d.release(key); err != nil {
			return err
		}
	}
	return nil
}
