package cascade

import (
	"crypto/rand"
	"encoding/binary"
	"errors"
	"slices"

	"github.com/cockroachdb/pebble/v2"

	"github.com/plainrow/plainrow/change"
)

// A generation has two kinds of key. Both begin with a digest, which spreads them evenly.
//
//	row id            → the digests of the row's references, and its kept cells, encrypted
//	reference, row id → present
//
// A row's id is the digest of its key. A row with no key gets a random id, and a reference made of all its cells.

// present is the value of a key that needs none.
var present = []byte{1}

// Digests of links start from the link's place among the table's parents. These two are for whole rows.
const (
	keyDomain     = -1
	contentDomain = -2
)

var errDamaged = errors.New("a row is damaged")

// storedRow is a row of the index.
type storedRow struct {
	id         digest
	references []digest
	cells      Row
	sealed     []byte
}

func rowKey(dst []byte, generation uint32, id digest) []byte {
	return append(generationKey(dst, generation), id[:]...)
}

func referenceKey(dst []byte, generation uint32, reference, id digest) []byte {
	return append(rowKey(dst, generation, reference), id[:]...)
}

func appendField(dst, field []byte) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(field))), field...)
}

// cutField returns a nil field if data is damaged.
func cutField(data []byte) (field, rest []byte) {
	size, n := binary.Uvarint(data)
	if n <= 0 || size > uint64(len(data)-n) {
		return nil, nil
	}
	return data[n : n+int(size)], data[n+int(size):]
}

func splitFields(data []byte) (fields [][]byte, err error) {
	for len(data) > 0 {
		var field []byte
		field, data = cutField(data)
		if field == nil {
			return nil, errDamaged
		}
		fields = append(fields, field)
	}
	return fields, nil
}

func appendCells(dst []byte, row Row, columns []int) []byte {
	for _, column := range columns {
		if column == Unused {
			dst = append(dst, byte(change.Missing))
			continue
		}
		cell := &row[column]
		dst = append(dst, byte(cell.State))
		if cell.State == change.Present {
			dst = appendField(dst, cell.Bytes)
		}
	}
	return dst
}

// rowStore reads and writes the rows of an index.
type rowStore struct {
	index *Index
	// These are only room to work in.
	plain, weights, key []byte
	fresh               storedRow
}

func (s *rowStore) digestOf(domain int, row Row, columns []int) digest {
	s.plain = appendCells(binary.AppendVarint(s.plain[:0], int64(domain)), row, columns)
	return s.index.cipher.digest(s.plain)
}

// content stands for a row with no key. NULLs at its end do not count, so that a slot can be added.
func (s *rowStore) content(t *Table, row Row) digest {
	slots := t.Slots
	for len(slots) > 0 && row[slots[len(slots)-1]].State == change.Null {
		slots = slots[:len(slots)-1]
	}
	return s.digestOf(contentDomain, row, slots)
}

// reference takes a row of the link's parent or of its child, with that side's columns. They must all be present.
func (s *rowStore) reference(link *Link, row Row, columns []int) (_ digest, err error) {
	s.plain = binary.AppendVarint(s.plain[:0], int64(slices.Index(link.Child.Parents, link)))
	for n, column := range columns {
		value := row[column].Bytes
		if link.Collations != nil && link.Collations[n] != nil {
			s.weights, err = link.Collations[n].AppendWeights(s.weights[:0], value)
			if err != nil {
				return digest{}, err
			}
			value = s.weights
		}
		s.plain = appendField(s.plain, value)
	}
	return s.index.cipher.digest(s.plain), nil
}

// canHold reports whether a row has the cells by which it is found.
func canHold(t *Table, row Row) bool {
	lacksLink := func(link *Link) bool { return anyIs(change.Missing, row, link.Columns) }
	return !anyIs(change.Missing, row, t.identity()) && !slices.ContainsFunc(t.Parents, lacksLink)
}

// identity is the columns that tell a row from others.
func (t *Table) identity() []int {
	if len(t.Key) == 0 {
		return t.Kept
	}
	return t.Key
}

// seal makes the stored form of a row, which is valid until the next call.
func (s *rowStore) seal(t *Table, row Row) (*storedRow, error) {
	r := &s.fresh
	r.references = r.references[:0]
	if len(t.Key) > 0 {
		r.id = s.digestOf(keyDomain, row, t.Key)
	} else {
		_, _ = rand.Read(r.id[:]) // it never fails
		r.references = append(r.references, s.content(t, row))
	}
	for _, link := range t.Parents {
		if anyIs(change.Null, row, link.Columns) {
			continue
		}
		reference, err := s.reference(link, row, link.Columns)
		if err != nil {
			return nil, err
		}
		r.references = append(r.references, reference)
	}

	s.plain = binary.AppendUvarint(s.plain[:0], uint64(len(r.references)*digestSize))
	for i := range r.references {
		s.plain = append(s.plain, r.references[i][:]...)
	}
	s.plain = appendCells(s.plain, row, t.Slots)
	r.sealed = s.index.cipher.Seal(r.sealed[:0], nil, s.plain, r.id[:])
	return r, nil
}

// add is for a row that the index does not have.
func (s *rowStore) add(t *Table, row Row) error {
	r, err := s.seal(t, row)
	if err != nil {
		return err
	}
	s.key = rowKey(s.key[:0], t.Generation, r.id)
	s.index.replace(s.key, nil, r.sealed)
	for _, reference := range r.references {
		s.key = referenceKey(s.key[:0], t.Generation, reference, r.id)
		s.index.replace(s.key, nil, present)
	}
	return s.index.commitIfFull()
}

func (s *rowStore) remove(t *Table, r *storedRow) error {
	s.key = rowKey(s.key[:0], t.Generation, r.id)
	s.index.replace(s.key, r.sealed, nil)
	for _, reference := range r.references {
		s.key = referenceKey(s.key[:0], t.Generation, reference, r.id)
		s.index.replace(s.key, present, nil)
	}
	return s.index.commitIfFull()
}

// find returns the stored row that row stands for, or nil.
func (s *rowStore) find(t *Table, row Row) (*storedRow, error) {
	if len(t.Key) > 0 {
		return s.byID(t, s.digestOf(keyDomain, row, t.Key))
	}
	ids, err := s.referrers(t, s.content(t, row), nil, 1)
	if len(ids) == 0 {
		return nil, err
	}
	return s.byID(t, ids[0])
}

// byID returns nil if there is no such row.
func (s *rowStore) byID(t *Table, id digest) (*storedRow, error) {
	s.key = rowKey(s.key[:0], t.Generation, id)
	sealed, err := s.index.get(s.key)
	if sealed == nil || err != nil {
		return nil, err
	}
	r := &storedRow{id: id, sealed: sealed}
	plain, err := s.index.cipher.Open(nil, nil, sealed, r.id[:])
	if err != nil || !r.parse(t, plain) {
		return nil, s.index.unreadable(errDamaged)
	}
	return r, nil
}

func (r *storedRow) parse(t *Table, plain []byte) (ok bool) {
	references, rest := cutField(plain)
	for ; len(references) >= digestSize; references = references[digestSize:] {
		r.references = append(r.references, digest(references))
	}
	r.cells = slices.Repeat(Row{{State: change.Missing}}, t.Width)
	for _, column := range t.Slots {
		cell := change.Value{State: change.Null}
		if len(rest) > 0 {
			cell.State, rest = change.State(rest[0]), rest[1:]
		}
		if cell.State == change.Present {
			cell.Bytes, rest = cutField(rest)
			if cell.Bytes == nil {
				return false
			}
		}
		if column != Unused {
			r.cells[column] = cell
		}
	}
	return len(rest) == 0
}

// referrers returns the first ids of the rows that have a reference. If after is set, they are above it.
func (s *rowStore) referrers(t *Table, reference digest, after *digest, most int) (ids []digest, err error) {
	prefix := rowKey(nil, t.Generation, reference)
	lower := append(slices.Clip(prefix), 0)
	if after != nil {
		lower = append(referenceKey(nil, t.Generation, reference, *after), 0)
	}
	upper := append(slices.Clip(prefix), slices.Repeat([]byte{0xff}, digestSize+1)...)
	keys, err := s.index.batch.NewIter(&pebble.IterOptions{LowerBound: lower, UpperBound: upper})
	if err != nil {
		return nil, s.index.unreadable(err)
	}
	for valid := keys.First(); valid; valid = keys.Next() {
		ids = append(ids, digest(keys.Key()[len(prefix):]))
		if len(ids) == most {
			break
		}
	}
	if err := keys.Close(); err != nil {
		return nil, s.index.unreadable(err)
	}
	return ids, nil
}
