package parquetfile

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"
)

const (
	mostDictionaryEntries = 1024
	mostDictionaryBytes   = 64 << 10
	// leastRepeats is how often the average value must occur in the first page for a dictionary to pay.
	leastRepeats = 4
)

// dictionary numbers the distinct byte arrays of a chunk, as long as they are few.
type dictionary struct {
	// values is in the PLAIN encoding, and starts has the offset of each.
	values []byte
	starts []int32
	// slots is a hash table with linear probing. A slot holds an entry's number plus 1.
	slots []uint16
	seed  maphash.Seed
}

func (d *dictionary) size() int { return len(d.starts) }

func (d *dictionary) entry(number int) []byte {
	value, _ := nextBytes(d.values[d.starts[number]:])
	return value
}

// index appends the number of each of count PLAIN values. It reports false if they are too varied, and then
// the dictionary takes no more.
func (d *dictionary) index(numbers []int32, values []byte, count int) ([]int32, bool) {
	if count == 0 {
		return numbers, d.size() > 0
	}
	entriesBefore, bytesBefore := d.size(), len(d.values)
	limit := mostDictionaryEntries
	if entriesBefore == 0 {
		limit = min(limit, count/leastRepeats)
		d.seed = maphash.MakeSeed()
		d.slots = make([]uint16, 64)
	}
	for len(values) > 0 {
		var value []byte
		value, values = nextBytes(values)
		slot := d.find(value)
		if *slot != 0 {
			numbers = append(numbers, int32(*slot-1))
			continue
		}
		if d.size() >= limit || len(d.values)+len(value) > mostDictionaryBytes {
			*d = dictionary{values: bytes.Clone(d.values[:bytesBefore]), starts: d.starts[:entriesBefore]}
			return numbers, false
		}
		numbers = append(numbers, int32(d.size()))
		d.insert(slot, value)
	}
	return numbers, true
}

// find returns the slot of a value, or the empty one where it belongs.
func (d *dictionary) find(value []byte) *uint16 {
	for i := maphash.Bytes(d.seed, value); ; i++ {
		slot := &d.slots[i&uint64(len(d.slots)-1)]
		if *slot == 0 || bytes.Equal(d.entry(int(*slot-1)), value) {
			return slot
		}
	}
}

func (d *dictionary) insert(slot *uint16, value []byte) {
	d.starts = append(d.starts, int32(len(d.values)))
	d.values = append(binary.LittleEndian.AppendUint32(d.values, uint32(len(value))), value...)
	*slot = uint16(d.size())
	if 4*d.size() <= len(d.slots) {
		return
	}
	d.slots = make([]uint16, 4*len(d.slots))
	for number := range d.size() {
		*d.find(d.entry(number)) = uint16(number + 1)
	}
}

// bounds returns the least and the greatest of some entries, or nil for none.
func (d *dictionary) bounds(numbers []int32) (least, greatest []byte) {
	var used [mostDictionaryEntries]bool
	for _, number := range numbers {
		used[number] = true
	}
	for number := range d.size() {
		if !used[number] {
			continue
		}
		value := d.entry(number)
		if least == nil || bytes.Compare(value, least) < 0 {
			least = value
		}
		if greatest == nil || bytes.Compare(value, greatest) > 0 {
			greatest = value
		}
	}
	return least, greatest
}
