package table

import (
	"bytes"
	"hash/maphash"
	"slices"

	"github.com/plainrow/plainrow/change"
)

// Entry is all that a stretch of changes does to one key. Its bytes are packed, and borrowed from the records.
type Entry struct {
	// Key is the whole row in a table with no key.
	Key []byte
	// Row is the last state. A deleted row has one only if deleted rows are kept.
	Row []byte
	// IsPartial says that Row has Missing values, which stay as the stored row has them.
	IsPartial bool
	IsDeleted bool
	// IsNew says that the first change was an insert. The key may be stored all the same, as after a refresh.
	IsNew bool
	// IsReplaced says that the stored row was deleted, and Row is another.
	IsReplaced bool
	// From, if set, is the key under which the stored row is.
	From []byte
	// HasMoved says that this key is another entry's From.
	HasMoved bool

	// These count equal rows, in a table with no key.
	Inserts, Deletes int

	hash uint32
	// earlier is the number, from 1, of the entry before it in its chain.
	earlier int32
}

// Changes collapses the changes of one layout to each key's last state. The entries have no order among them, but
// that rows move first. Its zero value needs Reset.
type Changes struct {
	Layout  *Layout
	Entries []Entry

	keepsDeleted bool
	seed         maphash.Seed
	// chains is a hash table, with the number, from 1, of each chain's latest entry. Its length is a power of two.
	chains []int32

	// These are for rows that are merged.
	merged []byte
	batch  change.Batch
}

// Reset forgets all entries, and keeps the memory.
func (c *Changes) Reset(layout *Layout, keepsDeleted bool) {
	if c.chains == nil {
		c.seed = maphash.MakeSeed()
	}
	clear(c.Entries)
	c.Layout, c.keepsDeleted = layout, keepsDeleted
	c.Entries, c.merged = c.Entries[:0], c.merged[:0]
	c.rehash(fewestChains)
}

// mostMerged bounds the memory that many small updates of one large row take.
const mostMerged = 8 << 20

// Add takes the Records of a Run, which must stay as they are until Reset. It returns those that it cannot take
// until the entries are applied, as when they rest on a row that moves.
func (c *Changes) Add(records []byte) (rest []byte) {
	for len(records) > 0 {
		r, after := cutRecord(records)
		taken := true
		switch {
		case len(c.Layout.Key) == 0:
			c.count(r)
		case r.action == leave:
			var arrival record
			arrival, after = cutRecord(after)
			taken = c.move(r, arrival)
		default:
			taken = c.take(r)
		}
		if !taken {
			return records
		}
		records = after
		if len(c.merged) > mostMerged {
			return records
		}
	}
	return nil
}

// CutChange parts some records after their first change.
func CutChange(records []byte) (first, rest []byte) {
	r, rest := cutRecord(records)
	if r.action == leave {
		_, rest = cutRecord(rest)
	}
	return records[:len(records)-len(rest)], rest
}

const fewestChains = 64

func (c *Changes) rehash(chains int) {
	c.chains = slices.Grow(c.chains[:0], chains)[:chains]
	clear(c.chains)
	for i := range c.Entries {
		c.link(i)
	}
}

func (c *Changes) chain(hash uint32) *int32 { return &c.chains[int(hash)&(len(c.chains)-1)] }

func (c *Changes) link(i int) {
	chain := c.chain(c.Entries[i].hash)
	c.Entries[i].earlier = *chain
	*chain = int32(i + 1)
}

func (c *Changes) find(key []byte) (found *Entry, hash uint32) {
	hash = uint32(maphash.Bytes(c.seed, key))
	for n := *c.chain(hash); n != 0; n = c.Entries[n-1].earlier {
		e := &c.Entries[n-1]
		if e.hash == hash && bytes.Equal(e.Key, key) {
			return e, hash
		}
	}
	return nil, hash
}

// entry makes one if there is none. The pointer holds until the next call.
func (c *Changes) entry(key []byte) (_ *Entry, isFirst bool) {
	found, hash := c.find(key)
	if found != nil {
		return found, false
	}
	// Most chains are empty, so a new key seldom has to look at another entry.
	if len(c.Entries) >= len(c.chains)/2 {
		c.rehash(4 * len(c.chains))
	}
	c.Entries = append(c.Entries, Entry{Key: key, hash: hash})
	c.link(len(c.Entries) - 1)
	return &c.Entries[len(c.Entries)-1], true
}

func (c *Changes) count(r record) {
	e, _ := c.entry(r.row)
	e.Row = r.row
	switch {
	case r.action == insert:
		e.Inserts++
	case e.Inserts > 0 && !c.keepsDeleted:
		e.Inserts--
	default:
		e.Deletes++
	}
}

func (e *Entry) isInMove() bool { return e != nil && (e.From != nil || e.HasMoved) }

func (c *Changes) take(r record) bool {
	e, isFirst := c.entry(r.key)
	if e.isInMove() {
		return false
	}
	if isFirst {
		e.IsNew = r.action == insert
	}
	isDelete := r.action == remove
	isAnotherRow := e.IsDeleted && !isDelete
	e.IsReplaced = e.IsReplaced || isAnotherRow
	e.IsDeleted = isDelete

	switch {
	case isDelete && !c.keepsDeleted:
		e.Row, e.IsPartial = nil, false
	case r.isPartial && !isFirst && !isAnotherRow:
		e.Row, e.IsPartial = c.merge(r.row, e.Row)
	default:
		e.Row, e.IsPartial = r.row, r.isPartial
	}
	return true
}

// move takes a change of key whose new row lacks values.
func (c *Changes) move(departure, arrival record) bool {
	old, _ := c.find(departure.key)
	taken, _ := c.find(arrival.key)
	if old.isInMove() || taken != nil {
		return false
	}
	known := departure.row
	if old != nil && !old.IsDeleted {
		known, _ = c.merge(known, old.Row)
	}
	arrival.row, arrival.isPartial = c.merge(arrival.row, known)
	if bytes.Equal(departure.key, arrival.key) {
		arrival.action = update
		return c.take(arrival)
	}
	if arrival.isPartial && old != nil && (old.IsDeleted || old.IsReplaced) {
		return false // the stored row is not the one that moves
	}

	departure.action = remove
	c.take(departure)
	c.take(arrival)
	if arrival.isPartial {
		left, _ := c.find(departure.key)
		left.HasMoved = true
		arrived, _ := c.find(arrival.key)
		arrived.From, arrived.IsNew = departure.key, false
	}
	return true
}

// merge returns a row with the values of an older one in place of its missing ones.
func (c *Changes) merge(newer, older []byte) (row []byte, isPartial bool) {
	c.batch.Reset()
	now := c.batch.NewRow(len(c.Layout.Columns))
	old := c.batch.NewRow(len(c.Layout.Columns))
	c.Layout.UnpackRow(now, &c.batch, newer)
	c.Layout.UnpackRow(old, &c.batch, older)
	change.FillMissing(now, old)

	start := len(c.merged)
	c.merged = c.Layout.AppendRow(c.merged, &c.batch, now)
	return c.merged[start:len(c.merged):len(c.merged)], hasMissing(now)
}
