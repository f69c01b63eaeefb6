package row

import (
	"encoding/hex"
	"fmt"
	"math/bits"
	"net/netip"
	"strconv"
	"strings"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/cursor"
	"github.com/plainrow/plainrow/internal/source/mysql/binlog"
	"github.com/plainrow/plainrow/internal/source/mysql/packed"
	"github.com/plainrow/plainrow/internal/source/mysql/schema"
)

func (l *Layout) imageDecoder(i int, f binlog.Field, size int) decoder {
	switch c := l.Definition.Columns[i]; c.Type {
	case schema.Decimal:
		return func(b *change.Batch, v *change.Value) error {
			grown, err := packed.AppendDecimal(b.Scratch, v.Bytes, c.Length, c.Scale)
			v.Bytes = b.Keep(grown)
			return err
		}
	case schema.Year, schema.Date, schema.DateTime, schema.Timestamp, schema.Time:
		return temporalDecoder(f)
	case schema.JSON:
		return l.binaryJSONDecoder()
	case schema.Enum, schema.Set:
		return l.labelDecoder(i, f)
	case schema.UUID, schema.Inet4, schema.Inet6:
		return addressDecoder(c.Type)
	default:
	}
	decode := l.sharedDecoder(i, size)
	if !isCompressed(f) {
		return decode
	}
	return func(b *change.Batch, v *change.Value) error {
		if err := inflate(v); err != nil {
			return err
		}
		return decode(b, v)
	}
}

func isCompressed(f binlog.Field) bool {
	return f.Type == binlog.TypeBlobCompressed || f.Type == binlog.TypeVarcharCompressed
}

// inflate takes a cell of one of MariaDB's compressed columns.
func inflate(v *change.Value) (err error) {
	switch {
	case len(v.Bytes) == 0:
	case v.Bytes[0] == 0:
		v.Bytes = v.Bytes[1:]
	default:
		v.Bytes, err = binlog.Inflate(v.Bytes)
	}
	return err
}

func (l *Layout) binaryJSONDecoder() decoder {
	style := l.server.JSONStyle()
	return func(b *change.Batch, v *change.Value) error {
		if v.Int == editedJSON {
			setDocument(b, v, v.Bytes)
			return nil
		}
		grown, err := style.Append(b.Scratch, v.Bytes)
		setDocument(b, v, b.Keep(grown))
		return err
	}
}

// labelDecoder serves ENUM and SET, which the log holds as numbers.
func (l *Layout) labelDecoder(i int, f binlog.Field) decoder {
	c := l.Definition.Columns[i]
	labels, doubtful := make([][]byte, len(c.Labels)), make([]bool, len(c.Labels))
	for n, label := range c.Labels {
		labels[n], doubtful[n] = []byte(label), c.LossyLabels && strings.Contains(label, "?")
		if len(f.Labels) == len(labels) {
			if logged, ok := l.charsets[i].Decode(new([]byte), f.Labels[n]); ok {
				labels[n], doubtful[n] = logged, false
			}
		}
	}
	decodeStored := l.sharedDecoder(i, 0)
	ask := func(b *change.Batch, v *change.Value) (err error) {
		if v.Bytes, err = l.server.Labels(l.Name, c, cursor.Little(v.Bytes)); err != nil {
			return err
		}
		return decodeStored(b, v)
	}
	if c.Type == schema.Set {
		return setDecoder(labels[:min(64, len(labels))], doubtful, ask)
	}
	return func(b *change.Batch, v *change.Value) error {
		switch n := cursor.Little(v.Bytes); {
		case n == 0:
			v.Bytes = nil
		case n > uint64(len(labels)):
			return fmt.Errorf("the log has label number %d, but the definition has %d", n, len(labels))
		case doubtful[n-1]:
			return ask(b, v)
		default:
			v.Bytes = labels[n-1]
		}
		return nil
	}
}

func setDecoder(labels [][]byte, doubtful []bool, ask decoder) decoder {
	var doubtfulBits uint64
	for n := range labels {
		if doubtful[n] {
			doubtfulBits |= 1 << n
		}
	}
	return func(b *change.Batch, v *change.Value) error {
		members := cursor.Little(v.Bytes)
		if highest := bits.Len64(members); highest > len(labels) {
			return fmt.Errorf("the log has label number %d, but the definition has %d", highest, len(labels))
		}
		if members&doubtfulBits != 0 {
			return ask(b, v)
		}
		list, items := b.NewList(bits.OnesCount64(members))
		for n := range items {
			items[n].Bytes = labels[bits.TrailingZeros64(members)]
			members &= members - 1
		}
		*v = list
		return nil
	}
}

func addressDecoder(t schema.Type) decoder {
	size, spell := addressSizes[t], appendInet
	if t == schema.UUID {
		spell = appendUUID
	}
	return func(b *change.Batch, v *change.Value) error {
		pad(b, v, size)
		v.Bytes = b.Keep(spell(b.Scratch, v.Bytes[:size]))
		return nil
	}
}

func appendUUID(dst, id []byte) []byte {
	for _, size := range [...]int{4, 2, 2, 2} {
		dst, id = append(hex.AppendEncode(dst, id[:size]), '-'), id[size:]
	}
	return hex.AppendEncode(dst, id)
}

// appendInet follows MariaDB, which unlike package netip shortens even one zero group.
func appendInet(dst, address []byte) []byte {
	if len(address) == 4 {
		return netip.AddrFrom4([4]byte(address)).AppendTo(dst)
	}
	group := func(i int) uint64 { return cursor.Big(address[2*i : 2*i+2]) }
	gapStart, gapLength := -1, 0
	for i, run := 0, 0; i < 8; i++ {
		run++
		if group(i) != 0 {
			run = 0
		} else if run > gapLength {
			gapStart, gapLength = i-run+1, run
		}
	}
	for i := 0; i < 8; i++ {
		switch {
		case i == gapStart:
			dst, i = append(dst, "::"...), i+gapLength-1
			continue
		case i > 0 && i != gapStart+gapLength:
			dst = append(dst, ':')
		}
		if i == 6 && gapStart == 0 && (gapLength == 6 || gapLength == 5 && group(5) == 0xffff) {
			return appendInet(dst, address[12:])
		}
		dst = strconv.AppendUint(dst, group(i), 16)
	}
	return dst
}
