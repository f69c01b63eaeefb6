package mysql

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"slices"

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
	dir     string
	file    *os.File
	spilled int64
	memory  []byte
}

func (s *spool) size() int64 { return s.spilled + int64(len(s.memory)) }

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
func (s *spool) spill(more []byte) (err error) {
	if s.file == nil {
		if s.file, err = os.CreateTemp(s.dir, ".plainrow-spill-"); err != nil {
			return spillError(err)
		}
		_ = os.Remove(s.file.Name()) // where an open file can lose its name, a crash leaves nothing behind
	}
	for _, data := range [][]byte{s.memory, more} {
		if _, err := s.file.WriteAt(data, s.spilled); err != nil {
			return spillError(err)
		}
		s.spilled += int64(len(data))
	}
	s.memory = s.memory[:0]
	return nil
}

func spillError(cause error) error {
	return fmt.Errorf("cannot hold a large transaction on disk: %w; make room, or choose another --spill-dir", cause)
}

func (s *spool) truncate(size int64) {
	s.spilled = min(s.spilled, size)
	s.memory = s.memory[:size-s.spilled]
}

func (s *spool) reset() {
	if s.file != nil {
		_, _ = s.file.Close(), os.Remove(s.file.Name()) // its content is no longer needed
	}
	s.file, s.spilled, s.memory = nil, 0, s.memory[:0]
}

// each lends every event to visit, in order.
func (s *spool) each(visit func(t binlog.Type, table int, body []byte) error) error {
	if s.spilled > 0 {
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
	return binlog.Type(header[0]), int(binary.LittleEndian.Uint32(header[1:])), int(binary.LittleEndian.Uint32(header[5:]))
}

func (s *spool) eachSpilled(visit func(t binlog.Type, table int, body []byte) error) error {
	all := bufio.NewReaderSize(io.MultiReader(io.NewSectionReader(s.file, 0, s.spilled), bytes.NewReader(s.memory)), 256<<10)
	header, body := make([]byte, spoolHeader), []byte(nil)
	for read := int64(0); read < s.size(); read += spoolHeader + int64(len(body)) {
		if _, err := io.ReadFull(all, header); err != nil {
			return spillError(err)
		}
		t, table, size := parseSpoolHeader(header)
		body = slices.Grow(body[:0], size)[:size]
		if _, err := io.ReadFull(all, body); err != nil {
			return spillError(err)
		}
		if err := visit(t, table, body); err != nil {
			return err
		}
	}
	return nil
}
