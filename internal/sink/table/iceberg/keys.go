package iceberg

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"math"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/sink/table"
	"github.com/plainrow/plainrow/internal/sink/table/iceberg/index"
	"github.com/plainrow/plainrow/internal/sink/table/iceberg/schema"
)

// An index key is made of a row's stored values, so that it can be made again from the files:
//
//	the shard's hash, or a 0    whether the row is marked as deleted    plain or hashed    the values, or their hash
//
// No such key begins with another. Where rows may share one, as marked rows and those of a table with no key may,
// the row's location follows. Keys of integers and of text are in the order of their values, so a snapshot only
// appends to the index. Pending commits hold these keys, so their form is part of the ledger's format.
const (
	plainKey byte = iota
	hashedKey

	unmarkedRow byte = 0
	markedRow   byte = 1

	hashSize = 20
	// longestPlainKey is the bytes of the values above which they are hashed.
	longestPlainKey = 80
)

func shardPrefix(shard string) []byte {
	if shard == "" {
		return []byte{0}
	}
	const size = 12
	sum := sha256.Sum256([]byte(shard))
	return append([]byte{1}, sum[:size]...)
}

// keyMaker makes the keys of one replica's rows.
type keyMaker struct {
	form      *rowForm
	prefix    []byte
	isKeyless bool
	// places has the identity's fields.
	places []int
}

func newKeyMaker(form *rowForm, replica *schema.Replica) *keyMaker {
	m := &keyMaker{form: form, prefix: shardPrefix(replica.Shard()), isKeyless: len(replica.Layout.Key) == 0}
	for _, id := range replica.Identity() {
		m.places = append(m.places, form.places[id])
	}
	return m
}

// appendKey appends that of a row which is not marked, with no location.
func (m *keyMaker) appendKey(dst []byte, batch *change.Batch, row []change.Value) []byte {
	dst = append(append(dst, m.prefix...), unmarkedRow, plainKey)
	start := len(dst)
	for _, place := range m.places {
		field, v := &m.form.fields[place], &row[place]
		if m.isKeyless {
			// A column that is added must leave the keys of the stored rows as they are.
			if v.State == change.Null || v.State == change.Missing {
				continue
			}
			dst = binary.AppendUvarint(dst, uint64(field.ID))
		}
		dst = appendOrdered(dst, &field.Type, batch, v)
	}
	if !m.isKeyless && len(dst)-start <= longestPlainKey {
		return dst
	}
	sum := sha256.Sum256(dst[start:])
	dst[start-1] = hashedKey
	return append(dst[:start], sum[:hashSize]...)
}

// mark makes a key that of a marked row.
func (m *keyMaker) mark(key []byte) { key[len(m.prefix)] = markedRow }

// appendOrdered gives the same bytes for a value after its field has been promoted.
func appendOrdered(dst []byte, t *change.Type, batch *change.Batch, v *change.Value) []byte {
	dst = append(dst, byte(v.State))
	switch {
	case v.State == change.Null || v.State == change.Missing:
		return dst
	case v.State == change.List:
		items := batch.Items(v)
		dst = binary.AppendUvarint(dst, uint64(len(items)))
		for i := range items {
			dst = appendOrdered(dst, table.ItemType(t), batch, &items[i])
		}
		return dst
	case v.State == change.Raw, t.Kind == change.Text, t.Kind == change.Binary:
		return appendTerminated(dst, v.Bytes)
	case t.Kind == change.Decimal:
		return appendDecimal(dst, v.Bytes)
	case (t.Kind == change.Float32 || t.Kind == change.Float64) && math.IsNaN(v.Float()):
		return binary.BigEndian.AppendUint64(dst, math.Float64bits(math.NaN())^(1<<63))
	}
	dst = binary.BigEndian.AppendUint64(dst, uint64(v.Int)^(1<<63))
	if t.Kind == change.DateTime || t.Kind == change.Instant {
		dst = binary.BigEndian.AppendUint32(dst, uint32(v.Nanos))
	}
	return dst
}

// appendDecimal goes by the digits that count, since a file keeps no more: it has no -0.
func appendDecimal(dst, digits []byte) []byte {
	significant := bytes.TrimLeft(digits, "-0.")
	isNegative := byte(0)
	if digits[0] == '-' && len(significant) > 0 {
		isNegative = 1
	}
	return append(append(dst, isNegative, byte(len(significant))), significant...)
}

// appendTerminated ends the bytes with two zeros, and writes a zero among them as a zero and a one.
func appendTerminated(dst, data []byte) []byte {
	for {
		before, after, hasZero := bytes.Cut(data, []byte{0})
		dst = append(dst, before...)
		if !hasZero {
			return append(dst, 0, 0)
		}
		dst, data = append(dst, 0, 1), after
	}
}

// rowKeys makes the keys of rows of any replica.
type rowKeys struct {
	form    *rowForm
	byShard map[string]*keyMaker
	// last is the maker of the last row, which most often suits the next.
	last      *keyMaker
	lastShard string
	key       []byte
}

func newRowKeys(form *rowForm) *rowKeys { return &rowKeys{form: form, byShard: map[string]*keyMaker{}} }

// maker returns nil for a shard that the pipeline does not have.
func (k *rowKeys) maker(shard []byte) *keyMaker {
	if k.last != nil && k.lastShard == string(shard) {
		return k.last
	}
	k.lastShard = string(shard)
	k.last = k.byShard[k.lastShard]
	if k.last != nil {
		return k.last
	}
	if replica := k.form.schema.ReplicaOf(k.lastShard); replica != nil {
		k.last = newKeyMaker(k.form, replica)
		k.byShard[k.lastShard] = k.last
	}
	return k.last
}

// put adds a stored row to an index.
func (k *rowKeys) put(into *index.Index, batch *change.Batch, row []change.Value, at index.Location) error {
	if key, _ := k.keyOf(batch, row, at); key != nil {
		return into.Put(key, at)
	}
	return nil
}

// forget is for a row that is about to be put at another location.
func (k *rowKeys) forget(from *index.Index, batch *change.Batch, row []change.Value, at index.Location) error {
	if key, hasLocation := k.keyOf(batch, row, at); hasLocation {
		return from.Delete(key)
	}
	return nil // the new entry replaces the old
}

// keyOf lends the key of a row's entry. It returns nil for a row that gets none.
func (k *rowKeys) keyOf(batch *change.Batch, row []change.Value, at index.Location) (_ []byte, hasLocation bool) {
	maker := k.maker(k.form.shardOf(row))
	if maker == nil {
		return nil, false
	}
	k.key = maker.appendKey(k.key[:0], batch, row)
	if k.form.isMarked(row) {
		maker.mark(k.key)
	} else if !maker.isKeyless {
		return k.key, false
	}
	k.key = binary.BigEndian.AppendUint32(k.key, at.File)
	k.key = binary.BigEndian.AppendUint32(k.key, at.Row)
	return k.key, true
}
