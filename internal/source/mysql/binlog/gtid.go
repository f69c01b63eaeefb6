package binlog

import (
	"errors"
	"fmt"
	"maps"
	"math/bits"
	"slices"
	"strconv"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/google/uuid"

	"github.com/plainrow/plainrow/internal/base/cursor"
)

// Begin is the event that opens a transaction or a lone statement.
type Begin struct {
	ID       ID
	Millis   int64
	ServerID uint32
	// Open says that the events up to a commit follow with no BEGIN.
	Open bool
	// XA says that MariaDB will prepare the transaction.
	XA bool
	// NoEffect marks the logged start or rollback of MariaDB's two-phase ALTER.
	NoEffect bool
}

// ID is a GTID. Its Number is 0 if the transaction has none.
type ID struct {
	Number uint64
	// MySQL's.
	source uuid.UUID
	tag    string
	// MariaDB's.
	mariaDB        bool
	domain, server uint32
}

func (id ID) String() string {
	switch {
	case id.mariaDB:
		return fmt.Sprintf("%d-%d-%d", id.domain, id.server, id.Number)
	case id.tag != "":
		return fmt.Sprintf("%s:%s:%d", id.source, id.tag, id.Number)
	}
	return id.source.String() + ":" + strconv.FormatUint(id.Number, 10)
}

// ParseBegin reads any of the GTID events.
func ParseBegin(e *Event) (Begin, error) {
	b := Begin{Millis: int64(e.Seconds) * 1000, ServerID: e.ServerID}
	c := cursor.New(e.Body)
	switch e.Type {
	case MariaDBGTID:
		b.parseMariaDB(&c)
	case TaggedGTID:
		b.parseTagged(&c)
	default:
		b.parseUntagged(&c)
	}
	return b, c.Err()
}

func (b *Begin) parseUntagged(c *cursor.Cursor) {
	const logicalClock, hasOriginal = 17, 1 << 55
	c.Byte()
	copy(b.ID.source[:], c.Bytes(16))
	b.ID.Number = c.Little(8)
	if c.Len() < logicalClock+7 {
		return // 5.7 logs no commit time
	}
	c.Bytes(logicalClock)
	micros := c.Little(7)
	if micros&hasOriginal != 0 {
		if original := c.Little(7); original != 0 {
			micros = original
		}
	}
	b.Millis = int64(micros&^hasOriginal) / 1000
}

// varint reads the serialisation format's integer, whose low one-bits count its further bytes.
func varint(c *cursor.Cursor) uint64 {
	first := c.Byte()
	further := bits.TrailingZeros8(^first)
	if further == 8 {
		return c.Little(8)
	}
	return (c.Little(further)<<8 | uint64(first)) >> (further + 1)
}

func (b *Begin) parseTagged(c *cursor.Cursor) {
	const source, number, tag, commitTime, originalCommitTime = 1, 2, 3, 6, 7
	for range 3 {
		varint(c) // version, size, last field that must be understood
	}
	for c.Len() > 0 {
		switch field := varint(c); field {
		case source:
			for i := range b.ID.source {
				b.ID.source[i] = byte(varint(c))
			}
		case number:
			b.ID.Number = varint(c) >> 1
		case tag:
			b.ID.tag = string(c.Bytes(int(varint(c))))
		case commitTime, originalCommitTime:
			if micros := varint(c); micros != 0 {
				b.Millis = int64(micros / 1000)
			}
		default:
			if field > originalCommitTime {
				return
			}
			varint(c)
		}
	}
}

func (b *Begin) parseMariaDB(c *cursor.Cursor) {
	const standalone, groupCommit, xa, startsAlter, rollsBackAlter = 1, 2, 64 | 128, 2, 8
	b.ID = ID{mariaDB: true, server: b.ServerID, Number: c.Little(8), domain: uint32(c.Little(4))}
	flags := c.Byte()
	b.Open, b.XA = flags&standalone == 0, flags&xa != 0
	if flags&groupCommit != 0 {
		c.Bytes(8)
	}
	if flags&xa != 0 {
		c.Bytes(4)
		c.Bytes(int(c.Byte()) + int(c.Byte()))
	}
	b.NoEffect = c.Len() > 0 && c.Byte()&(startsAlter|rollsBackAlter) != 0
}

// Set is all the GTIDs up to a point of the log.
type Set struct {
	mysql   *mysql.MysqlGTIDSet
	domains map[uint32]ID
}

// ParseSet reads a set as the server prints it.
func ParseSet(text string, mariaDB bool) (*Set, error) {
	if !mariaDB {
		parsed, err := mysql.ParseMysqlGTIDSet(text)
		set, _ := parsed.(*mysql.MysqlGTIDSet)
		return &Set{mysql: set}, err
	}
	s := &Set{domains: map[uint32]ID{}}
	for part := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' }) {
		id := ID{mariaDB: true}
		if _, err := fmt.Sscanf(part, "%d-%d-%d", &id.domain, &id.server, &id.Number); err != nil {
			return nil, fmt.Errorf("GTID %q: %w", part, err)
		}
		s.domains[id.domain] = id
	}
	return s, nil
}

// Add records a transaction.
func (s *Set) Add(id ID) {
	if s.mysql == nil {
		s.domains[id.domain] = id
		return
	}
	tag, number := mysql.NewTag(id.tag), int64(id.Number)
	if ranges := (*s.mysql)[id.source][tag]; len(ranges) > 0 && ranges[len(ranges)-1].Stop == number {
		ranges[len(ranges)-1].Stop++
		return
	}
	s.mysql.AddGTIDWithTag(id.source, tag, number)
}

// AddPrevious adds the set with which a MySQL log file begins.
func (s *Set) AddPrevious(e *Event) error {
	previous, err := mysql.DecodeMysqlGTIDSet(e.Body)
	if err != nil || s.mysql == nil {
		return errors.Join(errors.New("cannot read a file's previous GTIDs"), err)
	}
	return s.mysql.Update(previous.String())
}

// Contains reports whether s has reached all of other.
func (s *Set) Contains(other *Set) bool {
	for domain, id := range other.domains {
		if s.domains[domain].Number < id.Number {
			return false
		}
	}
	return s.mysql == nil || s.mysql.Contain(other.mysql)
}

// Encode gives a MySQL set in the form that a request for the log takes.
func (s *Set) Encode() []byte { return s.mysql.Encode() }

func (s *Set) String() string {
	if s.mysql != nil {
		return s.mysql.String()
	}
	var parts []string
	for _, domain := range slices.Sorted(maps.Keys(s.domains)) {
		parts = append(parts, s.domains[domain].String())
	}
	return strings.Join(parts, ",")
}

// Has reports whether the transaction is in the set.
func (s *Set) Has(id ID) bool {
	single, err := ParseSet(id.String(), id.mariaDB)
	return err == nil && s.Contains(single)
}
