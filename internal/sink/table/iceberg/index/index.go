package index

import (
	"encoding/binary"
	"slices"

	"github.com/cockroachdb/pebble/v2"
)

// maxGathered bounds the memory for the changes of all indexes together.
const maxGathered = 16 << 20

// Index is that of one table. Keys are ordered by their bytes.
type Index struct {
	store *Store
	// number comes before each of the index's keys in the store.
	number uint32
	// isEmpty says that nothing has been written under the number.
	isEmpty bool
	stamp   []byte
	changes changes
}

const numberSize = 4

func appendKey(dst []byte, number uint32, key []byte) []byte {
	return append(binary.BigEndian.AppendUint32(dst, number), key...)
}

// Location is where a row is.
type Location struct{ File, Row uint32 }

const locationSize = 8

func (l Location) append(dst []byte) []byte {
	return binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32(dst, l.File), l.Row)
}

func parseLocation(value []byte) Location {
	return Location{File: binary.LittleEndian.Uint32(value), Row: binary.LittleEndian.Uint32(value[4:])}
}

// startEmpty moves the index to a new number, so that no read has to pass over its old keys.
func (x *Index) startEmpty() {
	x.store.lastNumber++
	x.number = x.store.lastNumber
	x.isEmpty = true
}

// Stamp is the user's note of what the index holds. It is nil after any change, and then the content is unknown
// to a later process.
func (x *Index) Stamp() []byte {
	if x.store.failure != nil {
		return nil
	}
	return x.stamp
}

// SetStamp comes after Flush.
func (x *Index) SetStamp(stamp []byte) { x.stamp = slices.Clone(stamp) }

// Put copies the key. Changes gather, in any order, and are written when they are many. The last for a key wins.
func (x *Index) Put(key []byte, location Location) error { return x.gather(key, location, false) }

// Delete is like Put.
func (x *Index) Delete(key []byte) error { return x.gather(key, Location{}, true) }

func (x *Index) gather(key []byte, location Location, isDelete bool) error {
	s := x.store
	if s.failure != nil {
		return s.failure
	}
	x.stamp = nil
	if s.gathered+x.changes.growthFor(key) > maxGathered {
		if err := s.flushAll(); err != nil {
			return err
		}
	}
	s.gathered += x.changes.growthFor(key)
	x.changes.add(x.number, key, location, isDelete)
	return nil
}

// takeChanges leaves the index with none.
func (x *Index) takeChanges() changes {
	taken := x.changes
	x.changes = changes{}
	x.store.gathered -= taken.memory()
	return taken
}

// Flush writes the changes that have gathered.
func (x *Index) Flush() error {
	s := x.store
	if len(x.changes.entries) == 0 {
		return s.failure
	}
	taken := x.takeChanges()
	x.isEmpty = false
	if taken.isLarge() {
		return s.write(func() error { return s.ingest(&taken) })
	}
	return s.write(func() error { return s.apply(&taken) })
}

// Clear removes all keys with a prefix, which may be empty.
func (x *Index) Clear(prefix []byte) error {
	s := x.store
	x.stamp = nil
	if len(prefix) == 0 {
		x.takeChanges()
	}
	if err := x.Flush(); err != nil || x.isEmpty {
		return err
	}
	start := appendKey(nil, x.number, prefix)
	if len(prefix) == 0 {
		x.startEmpty()
	}
	return s.write(func() error { return s.db.DeleteRange(start, prefixEnd(start), pebble.NoSync) })
}

// prefixEnd is the first key past all that have a prefix. That must have a byte below 0xff, as every number does.
func prefixEnd(prefix []byte) []byte {
	end := slices.Clone(prefix)
	for end[len(end)-1] == 0xff {
		end = end[:len(end)-1]
	}
	end[len(end)-1]++
	return end
}
