package index

import (
	"bytes"
	"errors"

	"github.com/cockroachdb/pebble/v2"
)

// Cursor sees the index as it was when Read was called. It is fastest for keys that ascend.
type Cursor struct {
	store  *Store
	number uint32
	// iterator is nil for an empty index. It answers at once if the key lies between the last one that was sought
	// and the one that was found, or past the end.
	iterator *pebble.Iterator
	sought   []byte
}

// Read flushes first. The index may be changed while the cursor is open.
func (x *Index) Read() (*Cursor, error) {
	if err := x.Flush(); err != nil {
		return nil, err
	}
	c := &Cursor{store: x.store, number: x.number}
	if x.isEmpty {
		return c, nil
	}
	start := appendKey(nil, x.number, nil)
	iterator, err := x.store.db.NewIter(&pebble.IterOptions{LowerBound: start, UpperBound: prefixEnd(start)})
	if err != nil {
		return nil, x.store.unreadable(err)
	}
	c.iterator = iterator
	return c, nil
}

// Find looks up one key.
func (c *Cursor) Find(key []byte) (_ Location, found bool, _ error) {
	if c.iterator == nil || c.store.failure != nil {
		return Location{}, false, c.store.failure
	}
	if !c.seek(key) || !bytes.Equal(c.iterator.Key(), c.sought) {
		return Location{}, false, c.err()
	}
	location, err := c.location()
	return location, err == nil, err
}

// Scan lends each key with a prefix, until visit returns false. visit must not use the cursor.
func (c *Cursor) Scan(prefix []byte, visit func(key []byte, location Location) bool) error {
	if c.iterator == nil || c.store.failure != nil {
		return c.store.failure
	}
	for valid := c.seek(prefix); valid; valid = c.iterator.Next() {
		key := c.iterator.Key()
		if !bytes.HasPrefix(key, c.sought) {
			return nil
		}
		location, err := c.location()
		if err != nil {
			return err
		}
		if !visit(key[numberSize:], location) {
			return nil
		}
	}
	return c.err()
}

func (c *Cursor) seek(key []byte) bool {
	c.sought = appendKey(c.sought[:0], c.number, key)
	return c.iterator.SeekGE(c.sought)
}

func (c *Cursor) location() (Location, error) {
	value, err := c.iterator.ValueAndErr()
	if err != nil {
		return Location{}, c.store.unreadable(err)
	}
	if len(value) != locationSize {
		return Location{}, c.store.unreadable(errors.New("a value is damaged"))
	}
	return parseLocation(value), nil
}

func (c *Cursor) err() error {
	if err := c.iterator.Error(); err != nil {
		return c.store.unreadable(err)
	}
	return nil
}

// Close must come before that of the store.
func (c *Cursor) Close() {
	if c.iterator != nil && c.store.watch.Err() == nil {
		_ = c.iterator.Close() // Find and Scan have reported its errors
	}
	c.iterator = nil
}
