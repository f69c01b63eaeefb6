package mysql

import (
	"bytes"
	"encoding/binary"
	"io"
	"slices"

	"github.com/plainrow/plainrow/internal/base/spill"
	"github.com/plainrow/plainrow/internal/source/mysql/binlog"
)

const (
	spoolMemory = 4 << 20
	// spoolHeader is an event's type, its table's number and its length.
	spoolHeader = 9
)

// spool holds a transaction's row events until its outcome is known: the first
// bytes in a file, if there are many, and the rest in memory.
type spool struct {
	file   spill.File
	memory []byte
}

func (s *spool) size() int64 { return s.file.Size() + int64(len(s.memory)) }

func (s *spool) add(t binlog.Type, table int, body []byte) error {
	s.memory = binary.LittleEndian.AppendUint32(append(s.memory, byte(t)), uint32(table))
	s.memory = binary.LittleEndian.AppendUint32(s.memory, uint32(len(body)))
	if len(s.memory)+len(body) > spoolMemory {
		return s.spill(body)
	}
	s.memory = append(s.memory, body...)
	return nil
}

// spill moves the memory, and then more, to the file.
func (s *spool) spill(more []byte) error {
	if err := s.file.Append(s.memory); err != nil {
		return err
	}
	s.memory = s.memory[:0]
	return s.file.Append(more)
}

func (s *spool) truncate(size int64) {
	s.file.Truncate(size)
	s.memory = s.memory[:size-s.file.Size()]
}

func (s *spool) reset() {
	s.file.Reset()
	s.memory = s.memory[:0]
}

// each lends every event to visit, in order.
func (s *spool) each(visit func(t binlog.Type, table int, body []byte) error) error {
	if s.file.Size() > 0 {
		return s.eachSpilled(visit)
	}
	for rest := s.memory; len(rest) > 0; {
		t, table, size := parseSpoolHeader(rest)
		if err := visit(t, table, rest[spoolHeader:spoolHeader+size]); err != nil {
			return err
		}
		rest = rest[spoolHeader+size:]
	}
	return nil
}

func parseSpoolHeader(header []byte) (t binlog.Type, table, size int) {
	table = int(binary.LittleEndian.Uint32(header[1:]))
	size = int(binary.LittleEndian.Uint32(header[5:]))
	return binlog.Type(header[0]), table, size
}

func (s *spool) eachSpilled(visit func(t binlog.Type, table int, body []byte) error) error {
	all := io.MultiReader(s.file.Reader(), bytes.NewReader(s.memory))
	header, body := make([]byte, spoolHeader), []byte(nil)
	for read := int64(0); read < s.size(); read += spoolHeader + int64(len(body)) {
		if _, err := io.ReadFull(all, header); err != nil {
			return err
		}
		t, table, size := parseSpoolHeader(header)
		body = slices.Grow(body[:0], size)[:size]
		if _, err := io.ReadFull(all, body); err != nil {
			return err
		}
		if err := visit(t, table, body); err != nil {
			return err
		}
	}
	return nil
}
