package binlog

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"testing"
)

type packets [][]byte

func (p *packets) ReadEvent() (data []byte, more bool, err error) {
	if len(*p) == 0 {
		return nil, false, io.EOF
	}
	data, *p = (*p)[0], (*p)[1:]
	return data, false, nil
}

func (p *packets) ReadFragment() ([]byte, bool, error) { return p.ReadEvent() }

func (*packets) Buffered() bool { return true }

func event(t Type, end uint32, body ...byte) []byte {
	data := binary.LittleEndian.AppendUint32([]byte{1, 0, 0, 0, byte(t), 1, 0, 0, 0}, uint32(headerSize+len(body)))
	return append(append(binary.LittleEndian.AppendUint32(data, end), 0, 0), body...)
}

func summed(data []byte) []byte {
	return binary.LittleEndian.AppendUint32(data, crc32.ChecksumIEEE(data))
}

func TestOffsetPastFourGigabytes(t *testing.T) {
	s := NewStream(&packets{event(XID, 4_000_000_000), event(XID, 100), event(XID, 0), event(XID, 200)})
	for _, want := range []uint64{4_000_000_000, 1<<32 + 100, 1<<32 + 100 + headerSize, 1<<32 + 200} {
		if _, err := s.Next(); err != nil || s.Offset != want {
			t.Fatalf("at %d, want %d: %v", s.Offset, want, err)
		}
	}
}

func TestBadEventsStop(t *testing.T) {
	flipped := summed(event(XID, 300, 7))
	flipped[headerSize]++
	for name, bad := range map[string][]byte{"checksum": flipped, "unknown type": summed(event(99, 300)), "short": {1, 2, 3}} {
		s := NewStream(&packets{summed(event(formatDescription, 100, 1)), summed(event(XID, 200)), bad})
		_, first := s.Next()
		_, second := s.Next()
		if _, err := s.Next(); errors.Join(first, second) != nil || err == nil || s.Offset != 200 {
			t.Errorf("%s: at %d with %v, %v, %v", name, s.Offset, first, second, err)
		}
	}
}

func FuzzEvents(f *testing.F) {
	f.Add(event(Query, 1, append(make([]byte, 14), "BEGIN"...)...))
	f.Add(event(TaggedGTID, 1, bytes.Repeat([]byte{2}, 40)...))
	f.Add(event(MariaDBGTID, 1, bytes.Repeat([]byte{66}, 40)...))
	f.Add(event(transactionPayload, 1, append([]byte{1, 1, headerSize, 2, 3, 0xfc, 255, 0, 0}, event(XID, 0)...)...))
	f.Add(event(TableMapEvent, 1, append(make([]byte, 8), "\x01d\x00\x01t\x00\x02\x03\xfe\x02\xf7\x01\x00\x01\x01\x80\x06\x03\x01\x01a"...)...))
	f.Fuzz(func(t *testing.T, data []byte) {
		s := NewStream(&packets{data})
		defer s.Close()
		for e, err := s.Next(); err == nil; e, err = s.Next() {
			_, _ = ParseQuery(e)
			_, _ = ParseBegin(e)
			_, _, _ = ParseXAPrepare(e)
			_, _ = ParseRows(e.Type, e.Body)
			_ = Weigh(e.Type, e.Body)
			_, content, _ := SplitTableMap(e)
			if m, err := ParseTableMap(content, false); err == nil && len(m.Fields) == 0 {
				t.Error("a table map has no columns")
			}
		}
	})
}
