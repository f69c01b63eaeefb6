package oracle

import (
	"bytes"
	"maps"
	"slices"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/source/oracle/row"
)

// moves holds back the c of each changed key. Oracle checks a key only at the end of a statement, so
// SET id = id + 1 gives a row its new key while another still has it, and that one's d must come first.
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
	*rowChange
	number int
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
	if waits && c.continues(waiting.rowChange) {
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
	if err := d.release(from); err != nil || c.op == change.Delete {
		return err
	}
	c.doubtUnwritten()
	if d.moves.held == nil {
		d.moves.held = map[movedKey]move{}
	}
	to := c.identify(c.after)
	if err := d.release(to); err != nil {
		return err
	}
	d.moves.held[to], d.moves.count = move{c, d.moves.count}, d.moves.count+1
	if d.moves.size += c.size(); d.moves.size > mostMovedBytes {
		d.options.Log.Warn("one transaction changes more keys than can wait in memory, so the table is read again", "table", c.table.String())
		d.restartSnapshot(c.table, d.end.SCN)
		for key := range d.moves.held {
			if key.table == c.table {
				_ = d.release(key) // it writes nothing now
			}
		}
	}
	return nil
}

func (d *delivery) release(key movedKey) error {
	m, waits := d.moves.held[key]
	if !waits {
		return nil
	}
	delete(d.moves.held, key)
	d.moves.size -= m.size()
	return blame(m.table, m.row, d.add(m.rowChange, change.Create, m.after))
}

func (d *delivery) releaseMoves() error {
	held := d.moves.held
	for _, key := range slices.SortedFunc(maps.Keys(held), func(a, b movedKey) int { return held[a].number - held[b].number }) {
		if err := d.release(key); err != nil {
			return err
		}
	}
	return nil
}
