package gtid

import (
	"encoding/binary"
	"errors"
	"slices"
	"strings"

	"github.com/plainrow/plainrow/internal/base/cursor"
)

// MySQL's binary form of a set is a count of series, and for each its source, its count of intervals, and
// each interval's first number and the one after its last. Counts and numbers have eight bytes.
//
// If any series has a tag, the first count is cut to six bytes between two marks, and each source is followed
// by twice the length of its tag, and the tag.
const (
	taggedMark      = 1
	taggedCountMask = 1<<48 - 1
)

// Encode gives a MySQL set in the form that a request for the log takes.
func (s *Set) Encode() []byte {
	sorted := s.sortedSeries()
	tagged := slices.ContainsFunc(sorted, func(key series) bool { return key.tag != "" })
	header := uint64(len(sorted))
	if tagged {
		header = taggedMark<<56 | header<<8 | taggedMark
	}
	data := binary.LittleEndian.AppendUint64(nil, header)
	for _, key := range sorted {
		data = append(data, key.source[:]...)
		if tagged {
			data = append(data, byte(2*len(key.tag)))
			data = append(data, key.tag...)
		}
		data = binary.LittleEndian.AppendUint64(data, uint64(len(s.intervals[key])))
		for _, numbers := range s.intervals[key] {
			data = binary.LittleEndian.AppendUint64(data, numbers.first)
			data = binary.LittleEndian.AppendUint64(data, numbers.last+1)
		}
	}
	return data
}

var errDamaged = errors.New("cannot read a file's previous GTIDs")

// AddEncoded adds a set in the form of Encode, with which each file of MySQL's log begins.
func (s *Set) AddEncoded(data []byte) error {
	c := cursor.New(data)
	count := c.Little(8)
	tagged := count>>56 == taggedMark
	if tagged {
		count = count >> 8 & taggedCountMask
	}
	for range count {
		if !s.addEncodedSeries(&c, tagged) {
			return errDamaged
		}
	}
	if c.Err() != nil || c.Len() > 0 {
		return errDamaged
	}
	return nil
}

func (s *Set) addEncodedSeries(c *cursor.Cursor, tagged bool) (ok bool) {
	var key series
	copy(key.source[:], c.Bytes(len(key.source)))
	if tagged {
		tag := string(c.Bytes(int(c.Byte() / 2)))
		if tag != "" && !validTag.MatchString(tag) {
			return false
		}
		key.tag = strings.ToLower(tag)
	}
	for range c.Little(8) {
		numbers := interval{first: c.Little(8), last: c.Little(8) - 1}
		if c.Err() != nil || !numbers.valid() {
			return false
		}
		s.add(key, numbers)
	}
	return c.Err() == nil
}
