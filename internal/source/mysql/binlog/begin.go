package binlog

import (
	"math/bits"

	"github.com/plainrow/plainrow/internal/base/cursor"
	"github.com/plainrow/plainrow/internal/source/mysql/gtid"
)

// Begin is the event that opens a transaction or a lone statement.
type Begin struct {
	ID       gtid.ID
	Millis   int64
	ServerID uint32
	// Open says that the events up to a commit follow with no BEGIN.
	Open bool
	// XA says that MariaDB will prepare the transaction.
	XA bool
	// NoEffect marks the logged start or rollback of MariaDB's two-phase ALTER.
	NoEffect bool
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
	copy(b.ID.Source[:], c.Bytes(16))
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
			for i := range b.ID.Source {
				b.ID.Source[i] = byte(varint(c))
			}
		case number:
			b.ID.Number = varint(c) >> 1
		case tag:
			b.ID.Tag = string(c.Bytes(int(varint(c))))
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
	b.ID = gtid.ID{MariaDB: true, Server: b.ServerID, Number: c.Little(8), Domain: uint32(c.Little(4))}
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
